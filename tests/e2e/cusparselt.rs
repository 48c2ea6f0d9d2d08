//! cuSPARSELt, whose packages leave it where neither the loader nor a compiler looks.

use anyhow::Result;
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

const STACK: &str = "cuda: {version: 12.4.1, libraries: []}\ncusparselt: 0.8";

#[test]
fn the_loader_finds_the_build_for_the_images_cuda() -> Result<()> {
    for base in ["ubuntu:20.04", "almalinux:8"] {
        let project = Project::new(shared_lab(), &format!("base: {base}\nflavor: base\n{STACK}"))?;
        project.build(&[])?;
        let script = "ldconfig -p | grep cusparseLt; echo $CUSPARSELT_VERSION; cat /etc/gpufile-report.json";
        let found = project.run("amd64", script)?;
        assert_has(
            &found,
            &["/libcusparseLt/12/libcusparseLt.so.0\n0.8.1.1\n", r#""cusparselt": "0.8.1.1""#],
        );
        assert!(!found.contains("/13/"), "{found}");
    }
    Ok(())
}

#[test]
fn a_base_that_has_the_builds_for_two_cudas_gets_the_right_one() -> Result<()> {
    let packages = "packages: [libcusparselt0-cuda-12, libcusparselt0-cuda-13]";
    let base =
        Project::new(shared_lab(), &format!("base: ubuntu:20.04\nflavor: base\ncuda: 12.4.1\n{packages}"))?;
    base.build(&["--push"])?;
    let project = Project::new(shared_lab(), &format!("base: {}\ncusparselt: 0.8", base.image))?;
    project.build(&[])?;
    assert_has(&project.run("amd64", "ldconfig -p")?, &["/libcusparseLt/12/libcusparseLt.so.0"]);
    Ok(())
}

#[test]
fn gpus_that_it_cannot_run_on_are_refused() -> Result<()> {
    let project = Project::new(shared_lab(), &format!("base: ubuntu:20.04\n{STACK}\ngpus: [sm_70]"))?;
    assert_has(&project.failure(&[])?, &["cusparselt needs sm_80 or later, not sm_70"]);
    Ok(())
}

#[test]
#[ignore = "installs a compiler on both families"]
fn a_program_compiles_against_it_with_no_flags() -> Result<()> {
    let script = r#"cd /tmp
        printf '%s\n' '#include <cusparseLt.h>' 'int main() { int minor; standInGetProperty(1, &minor); return minor != 8; }' >a.c
        gcc a.c -lcusparseLt && ./a.out && echo ran"#;
    for base in ["ubuntu:20.04", "almalinux:8"] {
        let project = Project::new(shared_lab(), &format!("base: {base}\nflavor: devel\n{STACK}"))?;
        project.build(&[])?;
        assert_has(&project.run("amd64", script)?, &["ran"]);
    }
    Ok(())
}
