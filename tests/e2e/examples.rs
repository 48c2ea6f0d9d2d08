//! Every example, through every client, on both image stores.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use serde_json::json;
use xtask::host::checkout;
use xtask::lab::{FRONTEND_IMAGE, ImageStore, Lab, Tier, current_buildx};
use xtask::process::Run;
use xtask::project::{PROBE, Project, RECIPE};

use crate::support::{assert_has, shared_full_lab};

#[derive(Clone, Copy)]
struct Example {
    folder: &'static str,
    file: &'static str,
    target: &'static str,
    /// The base and the versions that the lab has.
    arguments: &'static [(&'static str, &'static str)],
    script: &'static str,
    prints: &'static str,
}

const fn recipe(folder: &'static str, script: &'static str, prints: &'static str) -> Example {
    Example { folder, file: RECIPE, target: "", arguments: &[], script, prints }
}

const fn dockerfile(folder: &'static str, script: &'static str, prints: &'static str) -> Example {
    Example { file: "Dockerfile", arguments: &[("BASE", "ubuntu:20.04")], ..recipe(folder, script, prints) }
}

const fn variant(target: &'static str, prints: &'static str) -> Example {
    Example { target, ..recipe("matrix", "ldconfig -p", prints) }
}

const EXAMPLES: [Example; 11] = [
    dockerfile("app", "runtime-version", "CUDA runtime 12.4"),
    dockerfile("openmpi", "mpirun --oversubscribe -n 2 exchange", "add up to 499999500000"),
    recipe("cudnn7", "ldconfig -p", "libcudnn.so.7"),
    recipe("hpc", "ucx_info -d", "Transport: tcp"),
    Example {
        arguments: &[("RDMA_CORE_VERSION", "56.1"), ("UCX_VER", "1.18.1")],
        ..recipe("spark-ucx", "ucx_info -d", "Transport: tcp")
    },
    variant("cpu", "libc.so.6"),
    variant("cu100", "libcudart.so.10.0"),
    variant("cu101", "libcudart.so.10.1"),
    variant("cu102", "libcudart.so.10.2"),
    variant("cu110", "libcudnn.so.8"),
    variant("cu112", "libcudnn.so.8"),
];

#[test]
fn no_example_is_left_out() -> Result<()> {
    let names = fs::read_dir(checkout().join("examples"))?.map(|entry| Ok(entry?.file_name()));
    let listed = EXAMPLES.iter().map(|example| example.folder.into()).collect();
    assert_eq!(names.collect::<Result<BTreeSet<_>>>()?, listed);
    Ok(())
}

#[test]
#[ignore = "builds every example"]
fn every_client_builds_them_alike_on_the_containerd_store() -> Result<()> {
    EXAMPLES.iter().try_for_each(|example| build_with_each_client(shared_full_lab(), "image", example))
}

#[test]
#[ignore = "builds every example in a lab of its own"]
fn every_client_builds_them_alike_on_the_classic_store() -> Result<()> {
    let lab = Lab::start(ImageStore::Classic, Tier::Full)?;
    EXAMPLES.iter().try_for_each(|example| build_with_each_client(&lab, "moby", example))
}

/// `exporter` is the daemon's name for its own store.
fn build_with_each_client(lab: &Lab, exporter: &str, example: &Example) -> Result<()> {
    let Example { folder, file, target, arguments, script, prints } = *example;
    let mut project = Project::example(lab, folder)?;
    project.image += ":by-each-client";
    let image = &project.image;
    let args = BTreeMap::from_iter(arguments.iter().copied());
    let build = json!({"context": ".", "dockerfile": file, "target": target, "args": args});
    project
        .write("compose.yaml", &json!({"services": {"it": {"image": image, "build": build}}}).to_string())?;
    let with =
        |flag: &str| args.iter().map(|(name, value)| format!(" {flag}{name}={value}")).collect::<String>();
    let flags = format!("--file={file} --target={target} --tag={image} {} .", with("--build-arg="));
    let current = current_buildx()?;
    let clients = [
        format!("docker buildx build {flags}"),
        format!("{} build {flags}", current.display()),
        "docker buildx bake --file=compose.yaml".to_owned(),
        format!("{} bake --file=compose.yaml", current.display()),
        "docker compose build".to_owned(),
        format!(
            "buildctl build --frontend=gateway.v0 --opt=source={FRONTEND_IMAGE} --opt=filename={file} --opt=target={target} \
             {} --local=dockerfile=. --local=context=. --output=type={exporter},name={image},unpack=true",
            with("--opt=build-arg:")
        ),
    ];
    let mut layers = BTreeSet::new();
    for client in clients {
        let inspect = format!("docker image inspect --format '{{{{.RootFS.Layers}}}}' {image}");
        layers.insert(project.run_script(&format!(
            "docker image rm --force --no-prune {image} >&2; {client} >&2; {inspect}"
        ))?);
    }
    assert_eq!(layers.len(), 1, "{folder} {target}: {layers:#?}");
    assert_has(&project.run("amd64", script)?, &[prints]);
    Ok(())
}

#[test]
#[ignore = "builds every example"]
fn current_buildx_bakes_the_matrix_and_asks_its_questions() -> Result<()> {
    let project = Project::example(shared_full_lab(), "matrix")?;
    let buildx =
        |arguments: &str| project.run_script(&format!("{} {arguments}", current_buildx()?.display()));
    // Its targets share one transfer of the folder, which belongs to another session.
    buildx("bake --set=*.output=type=cacheonly")?;
    assert_has(&buildx("build -f gpufile.yaml --call=targets .")?, &["cu100", "on nvidia/cuda:10.0"]);
    assert_has(&buildx("build -f gpufile.yaml --target=cpu --call=lock .")?, &["centos:7", "sha256:"]);

    project.write(RECIPE, "# syntax=gpufile\nargs: {CUDA: 12.4}\nbase: centos:7\ncudaa: $CUDA")?;
    assert_has(
        &buildx("build -f gpufile.yaml --check . || echo failed")?,
        &["`cudaa`", "gpufile.yaml:4", "failed"],
    );
    project.write(RECIPE, "# syntax=gpufile\nargs: {CUDA: 12.4}\nbase: centos:7\ncuda: $CUDA")?;
    assert_has(&buildx("build -f gpufile.yaml --call=outline .")?, &["CUDA", "12.4"]);
    assert_has(&buildx("build -f gpufile.yaml --check .")?, &["no warnings"]);
    Ok(())
}

#[test]
#[ignore = "compiles rdma-core and UCX for two platforms"]
fn a_lock_and_a_registry_cache_leave_an_empty_builder_nothing_to_do() -> Result<()> {
    let lab = shared_full_lab();
    let mut project = Project::example(lab, "hpc")?;
    project.image += "-cached";
    project.run_script("gpufile lock")?;
    let cache = format!("type=registry,ref={}:cache", project.image);
    let syntax = format!("--build-arg=BUILDKIT_SYNTAX={FRONTEND_IMAGE}");
    let common = [&syntax, "--platform=linux/amd64,linux/ppc64le"];
    let built = project.pushed_digest(&[&common[..], &["--cache-to", &cache]].concat())?;

    let node = format!("unix://{}", lab.add_node("empty")?);
    project.command("docker").args(["buildx", "create", "--name=empty", "--driver=remote", &node]).read()?;
    // Nothing listens on a step's own loopback address, so any download would fail.
    let dead_end =
        ["--build-arg=http_proxy=http://127.0.0.1:9", "--build-arg=https_proxy=http://127.0.0.1:9"];
    let again = [&common[..], &["--builder=empty", "--cache-from", &cache], &dead_end].concat();
    assert_eq!(project.pushed_digest(&again)?, built);

    // Whatever ran there would have left a cache mount or a layer of its own.
    let kept = project.run_script("docker buildx du --builder=empty --verbose")?;
    assert!(!kept.contains("exec.cachemount") && !kept.contains("from exec"), "{kept}");
    assert_has(&project.run("ppc64le", PROBE)?, &["cudart 11080"]);
    Ok(())
}
