//! rdma-core and UCX.

use anyhow::Result;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::project::{PROBE, Project, log_of};

use crate::support::{assert_has, shared_lab};

/// UCX loads its modules lazily and says nothing when one is missing, so each is loaded by name.
const LOADS_UCX_MODULES: &str = "ucx_info -d | grep Transport:
    for module in ib rdmacm cma cuda; do ldd /usr/lib*/ucx/libuct_$module.so.0 /usr/lib/*/ucx/libuct_$module.so.0 2>/dev/null || true; done";

#[test]
fn rdma_core_is_cross_compiled_and_takes_the_place_of_the_bases() -> Result<()> {
    let lab = shared_lab();
    let base = Project::new(lab, "base: almalinux:8\nrdma-core: distro\npackages: [perftest]")?;
    base.build(&["--platform=linux/ppc64le", "--push"])?;
    assert_has(
        &base.run("ppc64le", "rpm -q libibverbs librdmacm-utils; cat /etc/libibverbs.d/mlx5.driver")?,
        &["libibverbs-44.0"],
    );

    let project = Project::new(lab, &format!("base: {}\nrdma-core: 56", base.image))?;
    project.build(&["--platform=linux/ppc64le"])?;
    let with_user = Project::new(lab, "base: almalinux:8\nrdma-core: 56\npackages: [perftest]")?;
    assert!(
        !with_user.build(&["--platform=linux/ppc64le"])?.contains("ninja"),
        "another base compiles nothing"
    );
    assert_has(&with_user.run("ppc64le", "rpm -V perftest; rpm -q libibverbs")?, &["libibverbs-56.1"]);
    let script = "rpm -Va; rpm -q libibverbs librdmacm perftest; ldd /usr/bin/ib_write_bw /usr/lib64/libibverbs/libmlx5-*
        ls /usr/lib/*/ /usr/include; ibv_devices 2>&1 || true; command -v gcc || echo no compiler";
    let report = project.run("ppc64le", script)?;
    let ran = "Failed to get IB devices list";
    assert_has(
        &report,
        &["libibverbs-56.1-1.gpufile.ppc64le", "libibverbs.so.1 => /lib64/", ran, "no compiler"],
    );
    for unwanted in ["not found", "libibverbs.so.1.14.44", "infiniband"] {
        assert!(!report.contains(unwanted), "{unwanted} in {report}");
    }
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core and UCX for two platforms"]
fn the_hpc_example_runs_on_both_platforms() -> Result<()> {
    xtask::demo::run()
}

#[test]
#[ignore = "compiles rdma-core and UCX on each image store"]
fn the_whole_stack_builds_on_ubuntu_in_both_flavors_with_both_clients_and_stores() -> Result<()> {
    let recipe = "base: ubuntu:20.04\ncuda: 11.8.0\ncudnn: 8\nrdma-core: 56.1\nucx: 1.18.1\ntargets:\n  devel: {flavor: devel}";
    for store in [ImageStore::Containerd, ImageStore::Classic] {
        let lab = Lab::start(store, Tier::Full)?;
        let project = Project::new(&lab, recipe)?;
        let exporter = if store == ImageStore::Classic { "moby" } else { "image" };
        for target in ["", "devel"] {
            for by_buildctl in [false, true] {
                if by_buildctl {
                    xtask::process::Run::read(project.command("docker").args([
                        "image",
                        "rm",
                        &project.image,
                    ]))?;
                    let output = format!("--output=type={exporter},name={}", project.image);
                    log_of(&mut project.buildctl(&[&format!("--opt=target={target}"), &output]), true)?;
                } else {
                    let log = project.build(&["--target", target])?;
                    assert_eq!(
                        log.contains("ninja: Entering"),
                        target.is_empty(),
                        "one compile serves both flavors"
                    );
                }
                let report = project.run("amd64", &format!("{PROBE}; apt-get check; {LOADS_UCX_MODULES}"))?;
                assert_has(
                    &report,
                    &[
                        "cudart 11080",
                        "cudnn 8907",
                        "Transport: tcp",
                        "librdmacm.so.1 => /",
                        "libcudart.so.11.0 => /",
                    ],
                );
                let absent: Vec<_> =
                    report.lines().filter(|line| line.contains("not found")).map(str::trim).collect();
                assert_eq!(
                    absent,
                    ["libcuda.so.1 => not found", "libnvidia-ml.so.1 => not found"],
                    "only the driver may be"
                );
            }
        }
        let program = "#include <infiniband/verbs.h>\n#include <ucp/api/ucp.h>\n#include <stdio.h>\n__global__ void kernel() {}\n\
            int main() { puts(ucp_get_version_string()); return !ibv_wc_status_str(IBV_WC_SUCCESS); }";
        project.write("main.cu", program)?;
        assert_eq!(
            project.run("amd64", "nvcc /project/main.cu -o /main -lucp -libverbs; /main")?,
            "1.18.1\n"
        );
    }
    Ok(())
}
