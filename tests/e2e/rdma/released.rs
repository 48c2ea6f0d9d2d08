//! UCX from its release packages.

use anyhow::Result;
use xtask::project::Project;

use super::{SHARED_MEMORY_TEST, UCX_MODULES};
use crate::support::{assert_has, shared_lab, shell};

const SMALL_CUDA: &str = "libraries: [], compat: false";
const NO_DRIVER: &str =
    "du -a /usr >/files; if grep -E '/lib(cuda|nvidia-ml).so' /files >&2; then exit 1; fi";

#[test]
fn a_release_brings_no_driver_and_stands_in_for_the_distros_ucx() -> Result<()> {
    let recipe = format!("base: ubuntu:20.04\ncuda: {{version: 12.4, {SMALL_CUDA}}}\nucx: 1.16");
    let project = Project::new(shared_lab(), &recipe)?;
    let log = project.build(&[])?;
    assert!(!log.contains("compile ucx"), "{log}");
    let script = format!(
        "apt-get check; dpkg --verify ucx ucx-cuda; {NO_DRIVER}; {UCX_MODULES}; test ! -e /usr/include/ucp
        ldd /usr/lib/ucx/libuct_cuda.so.0; ibstat --version; dpkg-query --show ucx libnuma1
        apt-get update >/dev/null; apt-get install --simulate libopenmpi3; {SHARED_MEMORY_TEST}"
    );
    let report = project.run("amd64", &script)?;
    let expected = [
        "\ncma cuda ib rdmacm\n",
        "libcudart.so.12 => /",
        "ucx\t1.16.0-1gpufile",
        "Inst libopenmpi3",
        "Final:",
    ];
    assert_has(&report, &expected);
    assert!(!report.contains("libucx0") && !report.contains("Remv"), "{report}");
    Ok(())
}

#[test]
#[ignore = "installs the distro's UCX first"]
fn a_single_deb_takes_the_place_of_the_bases_ucx() -> Result<()> {
    let base = Project::new(shared_lab(), "base: ubuntu:20.04\npackages: [libucx-dev, ucx-utils]")?;
    base.build(&["--push"])?;
    let project =
        Project::new(base.lab, &format!("base: {}\nucx: {{version: 1.13.1, from: release}}", base.image))?;
    project.build(&[])?;
    let script =
        format!("{UCX_MODULES}; find /usr -name 'libucp.so*' -o -name ucp.h | sort; apt-get -qq check");
    assert_eq!(
        project.run("amd64", &script)?,
        "cma ib rdmacm\n/usr/include/ucp/api/ucp.h\n/usr/lib/libucp.so\n/usr/lib/libucp.so.0\n/usr/lib/libucp.so.0.0.0\n"
    );
    Ok(())
}

#[test]
fn a_release_that_is_asked_for_but_does_not_fit_is_refused() -> Result<()> {
    let old_rdma_core = format!("rdma-core: {{version: 25.0, sha256: {}}}", "a".repeat(64));
    for (platform, version, more, reason) in [
        ("ppc64le", "1.16.0", "", "its project makes none for ubuntu 20.04 on this platform"),
        ("amd64", "1.14.1", &old_rdma_core, "cuda12.tar.bz2 needs `rdma-core: 28.0` or later"),
    ] {
        let recipe = format!("base: ubuntu:20.04\nucx: {{version: {version}, from: release}}\n{more}");
        let log = Project::new(shared_lab(), &recipe)?.failure(&[&format!("--platform=linux/{platform}")])?;
        assert_has(&log, &["gpufile.yaml:3", reason, "Without `from`, it is compiled"]);
    }
    Ok(())
}

#[test]
#[ignore = "lists rpms"]
fn rpms_of_a_release_leave_rpm_consistent() -> Result<()> {
    let recipe = format!("base: centos:7\ncuda: {{version: 11.2, {SMALL_CUDA}}}\nucx: 1.11.2");
    let project = Project::new(shared_lab(), &recipe)?;
    project.build(&[])?;
    let script = format!(
        "{UCX_MODULES}; rpm -V $(rpm -qa 'ucx*'); yum check; {NO_DRIVER}; ucx_info; ls /usr/lib64/libucp*"
    );
    let libraries = "/usr/lib64/libucp.so.0\n/usr/lib64/libucp.so.0.0.0\n";
    assert_eq!(
        project.run("amd64", &script)?,
        format!("cma cuda ib rdmacm\n# Library version: 1.11.2\n{libraries}")
    );
    Ok(())
}

#[test]
#[ignore = "lists rpms"]
fn upstreams_own_rpms_in_a_base_are_replaced_with_all_that_is_tied_to_them() -> Result<()> {
    let base = Project::new(shared_lab(), "")?;
    let asset = "https://github.com/openucx/ucx/releases/download/v1.11.2/ucx-v1.11.2-centos7-mofed5.x-cuda11.2.tar.bz2";
    shell(&base.folder, &format!("curl --fail {asset} --output asset.tar.bz2"))?;
    let dockerfile =
        "FROM almalinux:8\nWORKDIR /rpms\nADD asset.tar.bz2 .\nRUN rpm -i ucx-1* ucx-static-* ucx-devel-*";
    base.build_dockerfile(dockerfile, &["--push"])?;
    let project = Project::new(base.lab, &format!("base: {}\nucx: 1.16.0", base.image))?;
    project.build(&[])?;
    let report = project.run("amd64", "dnf check; test ! -e /usr/lib64/libucp.a; rpm -qa 'ucx*' | sort")?;
    let expected =
        ["", "-cma", "-devel", "-ib", "-rdmacm"].map(|part| format!("ucx{part}-1.16.0-1.gpufile.x86_64\n"));
    assert_eq!(report, expected.concat());
    Ok(())
}
