//! rdma-core and UCX.

mod compiled;
mod released;

use anyhow::Result;
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

/// Every compile ends with a line that has this.
const COMPILED: &str = " objects reused, ";
const UCX_MODULES: &str = r"echo $(ls /usr/lib*/ucx /usr/lib/*/ucx | sed -n 's/^libuct_\(.*\).so.0$/\1/p')";
/// Moves data between two processes, and prints the figures after `Final:`.
const SHARED_MEMORY_TEST: &str = "export UCX_TLS=posix,sysv,self; ucx_perftest >/dev/null &
    until grep -q ':3419 0*:0000 0A' /proc/net/tcp; do sleep 0.1; kill -0 $!; done
    ucx_perftest 127.0.0.1 -t tag_bw -s 65536 -n 200 -w 10; wait $!";

#[test]
fn rdma_core_is_cross_compiled_and_takes_the_place_of_the_bases() -> Result<()> {
    let lab = shared_lab();
    let base = Project::new(lab, "base: almalinux:8\nrdma-core: distro\npackages: [perftest]")?;
    base.build(&["--platform=linux/ppc64le", "--push"])?;
    assert_has(
        &base.run(
            "ppc64le",
            "rpm -q libibverbs librdmacm-utils infiniband-diags; cat /etc/libibverbs.d/mlx5.driver",
        )?,
        &["libibverbs-44.0"],
    );

    let project = Project::new(lab, &format!("base: {}\nrdma-core: 56", base.image))?;
    project.build(&["--platform=linux/ppc64le"])?;
    let with_user = Project::new(lab, "base: almalinux:8\nrdma-core: 56\npackages: [perftest]")?;
    assert!(
        !with_user.build(&["--platform=linux/ppc64le"])?.contains(COMPILED),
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
