//! rdma-core and UCX from source. All but one of these tests share a lab, and one compile for each platform.

use anyhow::Result;
use xtask::lab::{FILES_HOST, ImageStore, Lab, Tier};
use xtask::process::Run;
use xtask::project::{PROBE, Project, log_of};

use super::{COMPILED, SHARED_MEMORY_TEST, UCX_MODULES};
use crate::support::{assert_has, shared_full_lab};

const STACK: &str = "base: ubuntu:20.04\ncuda: {version: 11.8.0, libraries: []}\nrdma-core: 56.1\n";
const TCP_TEST: &str = r#"server=$(docker run --detach --env=UCX_TLS=tcp "$@" ucx_perftest)
    until docker exec "$server" grep -q ':3419 0*:0000 0A' /proc/net/tcp; do docker top "$server"; sleep 0.1; done
    address=$(docker inspect --format '{{.NetworkSettings.IPAddress}}' "$server")
    docker run --rm --env=UCX_TLS=tcp --env=UCX_LOG_LEVEL=info "$@" ucx_perftest "$address" -t tag_bw -s 65536 -n 200 -w 10
    exit "$(docker wait "$server")""#;

#[test]
#[ignore = "compiles rdma-core and UCX for two platforms"]
fn the_spark_example_moves_data_and_loads_its_modules_on_both_platforms() -> Result<()> {
    let project = Project::example(shared_full_lab(), "spark-ucx")?;
    let versions = ["--build-arg=RDMA_CORE_VERSION=56.1", "--build-arg=UCX_VER=1.18.1"];
    project.build(&[&versions[..], &["--platform=linux/amd64,linux/ppc64le"]].concat())?;
    project.write("shared-memory.sh", SHARED_MEMORY_TEST)?;
    let mut providers = Vec::new();
    for architecture in ["amd64", "ppc64le"] {
        assert_eq!(project.run(architecture, UCX_MODULES)?, "cma cuda ib ib_mlx5 rdmacm\n");
        let unwanted = "for program in cc python3 systemctl pandoc; do command -v $program || true; done
            ucx_info -b | grep -E 'OPT_CFLAGS.*(-march|-mcpu|-mavx|-msse)' || true";
        assert_eq!(project.run(architecture, unwanted)?, "");
        providers.push(project.run(architecture, "ls /etc/libibverbs.d")?);
        let in_one = r#"docker run --rm --interactive "$@" sh -e <shared-memory.sh"#;
        assert_has(&with_containers(&project, architecture, in_one)?, &["Final:"]);
        assert_has(&with_containers(&project, architecture, TCP_TEST)?, &["tcp/eth0", "Final:"]);

        let cuda = "/libuct_cuda.so.0\n";
        assert!(!loaded(&project, architecture, "/none")?.contains(cuda), "it has no driver");
        copy_stub_driver(&project, architecture)?;
        let expected = [cuda, "/libuct_ib.so.0\n", "/libuct_ib_mlx5.so.0\n", "/libuct_rdmacm.so.0\n"];
        assert_has(&loaded(&project, architecture, "/project")?, &expected);
    }
    assert_has(&providers[0], &["efa.driver", "mlx4.driver", "mlx5.driver", "rxe.driver"]);
    assert_eq!(providers[0], providers[1]);
    Ok(())
}

/// UCX says nothing when a module fails to load, so the loader is asked.
fn loaded(project: &Project, architecture: &str, driver_folder: &str) -> Result<String> {
    let trace =
        format!("LD_LIBRARY_PATH={driver_folder} LD_DEBUG=files ucx_info -d 2>&1 | grep 'calling init'");
    project.run(architecture, &trace)
}

fn copy_stub_driver(into: &Project, architecture: &str) -> Result<()> {
    let recipe = "base: ubuntu:20.04\nflavor: base\ncuda: 11.8.0\npackages: [cuda-driver-dev-11-8, cuda-nvml-dev-11-8]";
    let stubs = Project::new(into.lab, recipe)?;
    stubs.build(&[&format!("--platform=linux/{architecture}")])?;
    stubs.run(architecture, "cp /usr/local/cuda/lib64/stubs/* /project")?;
    for name in ["libcuda.so", "libnvidia-ml.so"] {
        std::fs::copy(stubs.folder.join(name), into.folder.join(format!("{name}.1")))?;
    }
    Ok(())
}

/// Runs a script outside the image, in which `docker run "$@"` starts it.
fn with_containers(project: &Project, architecture: &str, script: &str) -> Result<String> {
    let mut command = project.command("sh");
    command.args(["-ec", script, "sh", &format!("--platform=linux/{architecture}")]);
    if architecture == "ppc64le" {
        // UCX asks for the rate of the processor's timer, which the emulator does not state.
        project.write("cpuinfo", "timebase\t: 512000000\n")?;
        command.arg(format!("--volume={}/cpuinfo:/proc/cpuinfo", project.folder.display()));
    }
    command.arg(&project.image).read()
}

#[test]
#[ignore = "compiles rdma-core and UCX"]
fn the_distros_open_mpi_runs_two_ranks_over_our_ucx() -> Result<()> {
    let project = Project::example(shared_full_lab(), "openmpi")?;
    project.build(&["--file=Dockerfile", "--build-arg=BASE=ubuntu:20.04"])?;
    let output = project.command("docker").args(["run", "--rm", &project.image]).read()?;
    assert_has(&output, &["add up to 499999500000\n"]);
    let report = project.run("amd64", "mpirun --oversubscribe -n 2 --mca pml_ucx_verbose 9 exchange 2>&1")?;
    assert_has(&report, &["UCX version 1.18.1"]);
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core and UCX"]
fn another_flavor_client_or_cudnn_compiles_nothing() -> Result<()> {
    let recipe = format!("{STACK}ucx: 1.18.1\ntargets:\n  devel: {{flavor: devel, cudnn: 8}}");
    let project = Project::new(shared_full_lab(), &recipe)?;
    project.build(&[])?;
    project.command("docker").args(["image", "rm", &project.image]).read()?;
    let output = format!("--output=type=image,name={},push=true", project.image);
    let log = log_of(&mut project.buildctl(&["--opt=target=devel", &output]), true)?;
    assert!(!log.contains(COMPILED), "{log}");

    let program = "#include <infiniband/verbs.h>\n#include <ucp/api/ucp.h>\n#include <stdio.h>\n__global__ void kernel() {}\n\
        int main() { puts(ucp_get_version_string()); return !ibv_wc_status_str(IBV_WC_SUCCESS); }";
    project.write("main.cu", program)?;
    let script = format!(
        "apt-get check; {PROBE}; nvcc /project/main.cu -o /main -lucp -libverbs; /main
        ls /usr/lib/*/pkgconfig /usr/lib/*/cmake/ucx"
    );
    let expected =
        ["cudart 11080", "cudnn 8907", "\n1.18.1\n", "libibverbs.pc", "ucx.pc", "ucx-config.cmake"];
    assert_has(&project.run("amd64", &script)?, &expected);
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core and configures UCX"]
fn a_transport_that_configure_lacks_fails_the_build() -> Result<()> {
    for (flag, message) in [
        ("--with-xpmem", "configure has left out UCX's xpmem transport"),
        ("--with-xmpem=/opt", "this version's configure has no option --with-xmpem"),
        ("--with-soname-suffix=own", "--with-soname-suffix renames the libraries"),
    ] {
        let recipe = format!("{STACK}ucx: {{version: 1.18.1, configure: [{flag}]}}");
        let log = Project::new(shared_full_lab(), &recipe)?.failure(&[])?;
        // Clients repeat the end of a failed step's log under this heading.
        let summary = log.split_once(" > [linux/amd64] compile ucx 1.18.1:").unwrap_or_default().1;
        assert_has(summary, &[message, "gpufile.yaml:5", ">>> ucx"]);
    }
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core and UCX"]
fn a_new_rdma_core_reuses_most_objects_and_compiles_ucx_only_for_new_headers() -> Result<()> {
    let recipe = format!("{STACK}ucx: 1.18.1");
    let project = Project::new(shared_full_lab(), &recipe)?;
    project.build(&[])?;
    let build_patched = |version: &str, file: &str, edit: &str| {
        let patch = format!(
            r#"curl --fail https://github.com/linux-rdma/rdma-core/releases/download/v56.1/rdma-core-56.1.tar.gz | tar -xz
            sed -i 's/PACKAGE_VERSION "56.1"/PACKAGE_VERSION "{version}"/' rdma-core-56.1/CMakeLists.txt
            sed -i '{edit}' rdma-core-56.1/{file}
            tar --remove-files -czf archive rdma-core-56.1"#
        );
        project.command("sh").args(["-ec", &patch]).read()?;
        let url = format!("https://{FILES_HOST}/rdma-core-{version}.tar.gz");
        project.lab.serve(&url, std::fs::read(project.folder.join("archive"))?)?;
        let source = format!("{{version: {version}, url: '{url}'}}");
        let patched = Project::new(project.lab, &recipe.replace("56.1", &source))?;
        let log = patched.build(&[])?;
        let report = patched.run("amd64", "ls /usr/lib/*/libibverbs.so.*; ibstat --version 2>&1")?;
        assert_has(&report, &[&format!(".{version}\n"), &format!("BUILD VERSION: {version}")]);
        assert_has(
            &loaded(&patched, "amd64", "/none")?,
            &["/libuct_ib_mlx5.so.0\n", "/libuct_rdmacm.so.0\n"],
        );
        anyhow::Ok(log)
    };
    let declare = "$a extern int patched;";
    for (version, file, edit, compiles, reused_per_compiled) in [
        ("56.2", "libibverbs/device.c", declare, 1, 10),
        ("56.3", "librdmacm/rdma_cma.h", declare, 2, 5),
        // With this, one of configure's answers changes.
        ("56.4", "providers/mlx5/*.[ch]", "s/MASK_OOO_RECV_WRS/MASK_RENAMED/", 2, 3),
    ] {
        let log = build_patched(version, file, edit)?;
        let lines: Vec<_> = log.lines().filter(|line| line.contains(COMPILED)).collect();
        assert_eq!(lines.len(), compiles, "{log}");
        for line in lines {
            let counts: Vec<u32> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
            assert!(
                matches!(counts[..], [reused, compiled] if compiled > 0 && reused > reused_per_compiled * compiled),
                "{log}"
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core"]
fn ours_and_the_distros_rdma_core_replace_each_other() -> Result<()> {
    for (base, check) in [("ubuntu:20.04", "apt-get -qq check"), ("almalinux:8", "dnf check")] {
        let mut base = base.to_owned();
        for (version, library) in [("distro", ".44.0\n"), ("56.1", ".56.1\n"), ("distro", ".44.0\n")] {
            let project = Project::new(
                shared_full_lab(),
                &format!("base: {base}\nrdma-core: {version}\npackages: [perftest]"),
            )?;
            project.build(&["--push"])?;
            let script =
                format!("{check}; ibstat --version >&2; du -a /usr | grep -E '/lib(ibverbs|mlx5).so.1.'");
            let found = project.run("amd64", &script)?;
            assert_eq!((found.lines().count(), found.matches(library).count()), (2, 2), "{found}");
            base = project.image;
        }
    }
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core in a lab of its own"]
fn compiling_needs_no_merges() -> Result<()> {
    let lab = Lab::start(ImageStore::Classic, Tier::Quick)?;
    let project = Project::new(&lab, "base: ubuntu:20.04\nrdma-core: 56.1\nucx: 1.16.0")?;
    project.build(&[])?;
    let trace = loaded(&project, "amd64", "/none")?;
    assert_has(&trace, &["/libuct_ib.so.0\n", "/libuct_rdmacm.so.0\n"]);
    assert_has(&project.run("amd64", "apt-get check; dpkg-query --show libibverbs1")?, &["56.1-1gpufile"]);
    Ok(())
}
