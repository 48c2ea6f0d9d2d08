//! A wrong recipe stops early, and says where and what would work.

use anyhow::Result;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

#[test]
fn mistakes_stop_the_build_before_any_package_is_downloaded() -> Result<()> {
    let lab = Lab::start(ImageStore::Containerd, Tier::Quick)?;
    let cases: [(&str, &str, &[&str]); 11] = [
        ("amd64", "cuda: 12.4\ncudn: 8", &["unknown key `cudn`; did you mean `cudnn`?"]),
        (
            "amd64",
            "nccl: 2\ncuda: 12.7",
            &["cuda 12.7 does not exist on linux/amd64", "12.4.0, 12.4.1, 12.5.1"],
        ),
        (
            "amd64,ppc64le",
            "nccl: 2\ncuda: 12.5",
            &["cuda 12.5 does not exist on linux/ppc64le", "12.4.0, 12.4.1"],
        ),
        (
            "ppc64le",
            "cuda: 12.4\ncudnn: 9.1",
            &["cudnn 9.1 does not exist for CUDA 12.4.1 on linux/ppc64le", "8.9.7.29, 9.0.0.312"],
        ),
        (
            "amd64",
            "cuda: 12.4\nrdma-core: 56.9",
            &["rdma-core 56.9 does not exist at https://github.com/", "54.2, 56.1, 57.1"],
        ),
        ("amd64", "cuda: 12.4\nucx: 2", &["ucx 2 does not exist", "1.18.0, 1.18.1"]),
        ("amd64", "flavor: base\ncudnn: 8", &["the recipe needs `cuda` too"]),
        ("amd64", "cuda: 12.4\ndriver: 470.82", &["CUDA 12.4.1 needs driver 525.60.13 or later, not 470.82"]),
        ("amd64", "cuda: 12.4\ngpus: [sm_70, sm_100]", &["sm_100 needs CUDA 12.8 or later, not 12.4.1"]),
        (
            "amd64",
            "cuda: 12.4\npackages: [cuda-runtime-12-4]",
            &["would install cuda-drivers, part of NVIDIA's driver"],
        ),
        (
            "amd64",
            "cuda: 12.4\npackages: [libnccl=1.0-1]",
            &["NVIDIA has no libnccl 1.0-1", "2.21.5-1+cuda12.4"],
        ),
    ];
    for (platforms, lines, expected) in cases {
        let project = Project::new(&lab, &format!("base: almalinux:8\n{lines}"))?;
        let log = project.failure(&[
            "--platform",
            &platforms.replace("amd64", "linux/amd64").replace("ppc", "linux/ppc"),
        ])?;
        let last_line = lines.lines().last().unwrap_or_default();
        assert_has(&log, &[expected, &[&format!("4 | >>> {last_line}"), "gpufile.yaml:4: "]].concat());
    }
    let is_package = |url: &str| [".rpm", ".deb", ".tar.gz"].iter().any(|ending| url.ends_with(ending));
    let downloaded: Vec<_> =
        lab.requests()?.into_iter().filter(|r| is_package(&r.url) && r.status == 200).collect();
    assert_eq!(downloaded, []);
    Ok(())
}

#[test]
fn a_package_that_the_distro_lacks_is_shown_on_its_line() -> Result<()> {
    for (base, package) in
        [("ubuntu:20.04", "no-such-thing"), ("almalinux:8", "no-such-thing"), ("ubuntu:20.04", "make=0.1")]
    {
        let log = Project::new(shared_lab(), &format!("base: {base}\npackages:\n- jq\n- {package}"))?
            .failure(&[])?;
        assert_has(
            &log,
            &[&format!("5 | >>> - {package}"), "on linux/amd64, ", "cannot provide the recipe's packages"],
        );
    }
    Ok(())
}

#[test]
fn other_faults_name_their_line_too() -> Result<()> {
    for (recipe, expected) in [
        ("base: ubuntu:1.0", ["2 | >>> base", "ubuntu:1.0: not found"]),
        ("base: ubuntu:20.04\nenv: {A: $NOWHERE}", ["3 | >>> env", "`NOWHERE` is neither an argument"]),
        ("base: registry.lab.test/gpufile", ["2 | >>> base", "neither a dpkg nor an rpm database"]),
    ] {
        assert_has(&Project::new(shared_lab(), recipe)?.failure(&[])?, &expected);
    }
    Ok(())
}
