//! What goes wrong for people who build CUDA images, where no other test has it as its subject.

use anyhow::{Context, Result};
use serde_json::Value;
use xtask::lab::PROXY;
use xtask::process::Run;
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

const SMALL_CUDA: &str = "flavor: base\ncuda: {version: 12.4.1, compat: false}";

#[test]
fn a_deleted_digest_is_never_rebuilt() -> Result<()> {
    let base = format!("nvidia/cuda:12.4.1-base-ubuntu20.04@sha256:{}", "0".repeat(64));
    let project = Project::new(shared_lab(), &format!("base: {base}"))?;
    project.write("Dockerfile", &format!("# syntax=gpufile\nFROM {base}"))?;
    for file in ["--file=gpufile.yaml", "--file=Dockerfile"] {
        let log = project.failure(&[file])?;
        assert!(log.contains("not found") && !log.contains("rebuilds it"), "{log}");
    }
    Ok(())
}

#[test]
fn nccl_without_rdma_core_is_said_to_use_tcp() -> Result<()> {
    let project = Project::new(shared_lab(), &format!("base: almalinux:8\n{SMALL_CUDA}\nnccl: 2"))?;
    project.build(&[])?;
    assert_has(&project.command("gpufile").args(["verify", &project.image]).read()?, &["NCCL uses TCP"]);
    Ok(())
}

#[test]
#[ignore = "runs yum under emulation"]
fn old_dockerfiles_install_by_the_tags_variables_after_the_customary_sed() -> Result<()> {
    let dockerfile = r"# syntax=gpufile
        FROM nvidia/cuda:10.0-cudnn7-runtime-centos7
        RUN sed -i -e 's/^mirrorlist/#mirrorlist/' \
                -e 's|#baseurl=http://mirror.centos.org|baseurl=http://vault.centos.org|' /etc/yum.repos.d/CentOS-* \
            && yum -y install make cuda-cudart-dev-10-0-$NV_CUDA_CUDART_VERSION libcudnn7-devel-$CUDNN_VERSION.cuda10.0";
    let project = Project::new(shared_lab(), "")?;
    project.build_dockerfile(dockerfile, &["--platform=linux/ppc64le"])?;
    let installed = project.run("ppc64le", "rpm -q make cuda-cudart-dev-10-0 libcudnn7-devel")?;
    assert_has(&installed, &["cuda-cudart-dev-10-0-10.0.130-1.ppc64le", "libcudnn7-devel-7.6.5.32"]);
    Ok(())
}

#[test]
fn a_proxy_reaches_neither_the_image_nor_a_cache_key() -> Result<()> {
    let project = Project::new(shared_lab(), &format!("base: ubuntu:20.04\n{SMALL_CUDA}"))?;
    let with_proxy = |proxy: &str| {
        let [plain, secure] = ["http", "https"].map(|scheme| format!("--build-arg={scheme}_proxy={proxy}"));
        project.pushed_digest(&[&plain, &secure])
    };
    // Nothing listens on a step's own loopback address, so only cached steps can pass with that one.
    assert_eq!(with_proxy(PROXY)?, with_proxy("http://127.0.0.1:3128")?);
    let config = project.pushed_config("amd64")?.to_string();
    assert!(!config.contains(PROXY) && !config.contains("127.0.0.1:3128"), "{config}");
    Ok(())
}

#[test]
fn no_layer_of_a_runtime_image_holds_what_only_building_needs() -> Result<()> {
    let project = Project::new(shared_lab(), "base: ubuntu:20.04\ncuda: 12.4.0\ncudnn: 8\nnccl: 2\n")?;
    project.build(&["--output=type=docker,dest=image.tar", "--provenance=false"])?;
    let files = project.run_script(
        "tar -xf image.tar; for layer in $(jq -r '.[0].Layers[]' manifest.json); do tar -tf $layer; done",
    )?;
    assert_has(&files, &["/libcudart.so.12", "/libcudnn.so.8", "bin/bash"]);
    let is_ballast = |file: &&str| {
        [".deb", ".a", "bin/nvcc", "bin/gcc", "_Packages"].iter().any(|ending| file.ends_with(ending))
            || file.contains("nsight")
    };
    assert_eq!(files.lines().filter(is_ballast).collect::<Vec<_>>(), [""; 0]);
    Ok(())
}

#[test]
#[ignore = "installs the distro's rdma-core"]
fn another_ucx_leaves_cudas_layer_alone() -> Result<()> {
    let cuda_layer = |ucx: &str| -> Result<Value> {
        let project = Project::new(shared_lab(), &format!("base: ubuntu:20.04\n{SMALL_CUDA}\nucx: {ucx}"))?;
        project.build(&["--push"])?;
        let config = project.pushed_config("amd64")?;
        let history = config["history"].as_array().context("no history")?;
        let is_cuda = |entry: &Value| entry["created_by"].as_str().is_some_and(|by| by.contains("cuda"));
        let layer = history.iter().position(is_cuda).with_context(|| format!("no CUDA in {history:?}"))?;
        Ok(config["rootfs"]["diff_ids"].get(layer).context("too few layers")?.clone())
    };
    assert_eq!(cuda_layer("1.14")?, cuda_layer("1.16")?);
    Ok(())
}

#[test]
fn only_the_bases_package_manager_is_emulated() -> Result<()> {
    let project =
        Project::new(shared_lab(), &format!("base: almalinux:8\n{SMALL_CUDA}\npackages: [libnl3]"))?;
    project.build(&["--platform=linux/ppc64le", "--push", "--provenance=mode=max"])?;
    let commands = project.run_script(&format!(
        r#"docker buildx imagetools inspect --format '{{{{json .Provenance}}}}' {} |
            jq -r '.. | .llbDefinition? // empty | .[].op | select(.Op.exec) | "\(.platform.Architecture) \(.Op.exec.meta.args | join(" "))"'"#,
        project.image
    ))?;
    assert_has(&commands, &["step unpack", "step fetch", "step verify"]);
    let mut emulated: Vec<_> = commands.lines().filter_map(|line| line.strip_prefix("ppc64le ")).collect();
    emulated.sort_unstable();
    assert_eq!(emulated, ["/bin/sh /.gpufile/script/install.sh", "/bin/sh /.gpufile/script/register.sh"]);
    Ok(())
}

#[test]
fn rpm_sees_a_small_limit_on_open_files() -> Result<()> {
    let base = Project::new(shared_lab(), "")?;
    base.write("rpm", "#!/bin/sh\nulimit -n >>/limits\nexec /usr/bin/rpm \"$@\"")?;
    base.build_dockerfile("FROM almalinux:8\nCOPY --chmod=755 rpm /usr/local/bin/", &["--push"])?;
    let project =
        Project::new(shared_lab(), &format!("base: {}\n{SMALL_CUDA}\npackages: [libnl3]", base.image))?;
    project.build(&["--ulimit=nofile=4096"])?;
    assert_eq!(project.run("amd64", "sort --unique /limits")?, "1024\n");
    Ok(())
}

#[test]
fn tzdata_asks_nothing() -> Result<()> {
    let project = Project::new(shared_lab(), "base: ubuntu:20.04\npackages: [tzdata]")?;
    project.build(&[])?;
    let report = project.run("amd64", "readlink /etc/localtime; echo ${DEBIAN_FRONTEND-unset}")?;
    assert_eq!(report, "/usr/share/zoneinfo/Etc/UTC\nunset\n");
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core"]
fn our_libibverbs_serves_programs_of_both_its_interfaces() -> Result<()> {
    let project = Project::new(shared_lab(), "base: almalinux:8\nrdma-core: 56")?;
    project.build(&["--platform=linux/ppc64le"])?;
    project.run("ppc64le", "cp /usr/lib64/libibverbs.so.1 /project")?;
    let library = project.folder.join("libibverbs.so.1");
    let symbols = std::process::Command::new("readelf").args(["--dyn-syms", "--wide"]).arg(library).read()?;
    assert_has(&symbols, &["ibv_get_device_list@IBVERBS_1.0", "ibv_get_device_list@@IBVERBS_1.1"]);
    Ok(())
}
