//! Which steps a change alters. An altered step may still be found in the cache by its inputs' contents.

use gpufile_llb::{Digest, pb};
use itertools::Itertools;
use serde_json::{Value, json};

use super::graph::{Graph, Step};
use super::product::{Case, OWN_IMAGE};

/// The steps that follow any change to a component's layer.
const FINISHING: [&str; 4] =
    ["prepare the registration", "] register ", "install the recipe's packages (script)", "check the image"];

/// The titles of the steps that the whole stack's plan does not have.
fn altered_by(case: &Case) -> Vec<String> {
    let before = Case::whole_stack().plan().graph;
    let is_new = |step: &&Step| before.steps.iter().all(|old| old.cache_key != step.cache_key);
    let after = case.plan().graph;
    after.steps.iter().filter(is_new).filter(|step| step.lone_file().is_none()).map(Step::title).collect()
}

/// Each of `expected` is part of the title of one or more steps.
#[track_caller]
fn assert_alters_only(case: &Case, expected: &[&[&str]]) {
    let (altered, expected) = (altered_by(case), expected.concat());
    let surplus = altered.iter().filter(|title| !expected.iter().any(|part| title.contains(part)));
    let missing = expected.iter().filter(|part| !altered.iter().any(|title| title.contains(**part)));
    let (surplus, missing) = (surplus.collect_vec(), missing.collect_vec());
    assert!(
        surplus.is_empty() && missing.is_empty(),
        "also altered: {surplus:#?}\nnot altered: {missing:#?}"
    );
}

fn pins(case: &mut Case) -> &mut Value {
    &mut case.lock["entries"][0]["pins"]
}

/// The whole stack with the component's next patch release, in the recipe too if that names it.
fn with_next_release(component: &str) -> Case {
    let mut case = Case::whole_stack();
    let old = pins(&mut case)["stack"]["versions"][component].as_str().unwrap().to_owned();
    let (series, patch) = old.rsplit_once('.').unwrap();
    let new = format!("{series}.{}", patch.parse::<u32>().unwrap() + 1);
    case.recipe = case.recipe.replace(&old, &new);
    case.lock["entries"] = case.lock["entries"].to_string().replace(&old, &new).parse().unwrap();
    case
}

fn compiles(graph: &Graph) -> Vec<&Step> {
    let is_compile = |step: &&Step| step.exec().is_some() && step.name.contains("] compile ");
    graph.steps.iter().filter(is_compile).collect()
}

#[test]
fn a_new_base_unpacks_and_compiles_nothing_again() {
    let mut case = Case::whole_stack();
    pins(&mut case)["base"]["digest"] = json!(Digest::of("another base"));
    assert_alters_only(
        &case,
        &[&["ubuntu:20.04 (source)", "install the distro's packages (script)"], &FINISHING],
    );
}

#[test]
fn a_new_cudnn_leaves_the_other_components_alone() {
    assert_alters_only(&with_next_release("cudnn"), &[&["unpack libcudnn8 "], &FINISHING]);
}

#[test]
fn a_new_nccl_leaves_the_other_components_alone() {
    assert_alters_only(&with_next_release("nccl"), &[&["unpack libnccl2 "], &FINISHING]);
}

#[test]
fn a_package_with_another_checksum_is_unpacked_again() {
    let mut case = Case::whole_stack();
    let packages = pins(&mut case)["stack"]["vendor"].as_array_mut().unwrap();
    let nccl = packages.iter_mut().find(|package| package["name"] == "libnccl2").unwrap();
    nccl["sha256"] = json!(Digest::of("another file"));
    assert_alters_only(&case, &[&["unpack libnccl2 "], &FINISHING]);
}

#[test]
fn a_new_ucx_leaves_rdma_core_and_the_sysroot_alone() {
    let ucx = ["download ucx", "compile ucx", "package ucx"];
    assert_alters_only(&with_next_release("ucx"), &[&ucx, &FINISHING]);
}

#[test]
fn a_new_rdma_core_reaches_ucx_through_its_sysroot() {
    let rdma_core = [
        "download rdma-core",
        "compile the interface of rdma-core",
        "compile rdma-core",
        "package rdma-core",
    ];
    let ucx = ["assemble the sysroot of ucx", "compile ucx", "package ucx"];
    assert_alters_only(&with_next_release("rdma-core"), &[&rdma_core, &ucx, &FINISHING]);
}

#[test]
fn ucx_waits_only_for_the_interface_of_rdma_core() {
    let graph = Case::whole_stack().plan().graph;
    let mut pending = compiles(&graph);
    pending.retain(|step| step.name.contains("compile ucx"));
    let mut ancestors = Vec::new();
    while let Some(step) = pending.pop() {
        ancestors.extend(step.exec().map(|_| step.name.as_str()));
        pending.extend(step.op.inputs.iter().map(|input| graph.source_of(input)));
    }
    assert!(ancestors.iter().any(|name| name.contains("compile the interface of rdma-core")));
    assert!(!ancestors.iter().any(|name| name.contains("compile rdma-core")));
}

#[test]
fn another_package_is_installed_on_the_same_stack() {
    let mut case = Case::whole_stack();
    case.recipe = case.recipe.replace("[jq]", "[jq, more]");
    case.lock["entries"][0]["request"]["contents"]["packages"] =
        json!([{ "name": "jq" }, { "name": "more" }]);
    let (url, sha256) = ("http://archive.ubuntu.com/ubuntu/more.deb", Digest::of("more"));
    let package = json!({ "name": "more", "version": "1", "url": url, "sha256": sha256 });
    pins(&mut case)["distro"]["after"].as_array_mut().unwrap().push(package);
    assert_alters_only(&case, &[&["install the recipe's packages", "check the image"]]);
}

#[test]
fn a_variable_alters_only_the_checks_and_a_label_no_step() {
    let edited = |old, new| {
        let case = Case::whole_stack();
        let edited = Case { recipe: case.recipe.replace(old, new), ..case.clone() };
        assert_ne!(edited.plan().config, case.plan().config);
        edited
    };
    assert_alters_only(&edited("/opt/app", "/opt/other"), &[&["check the image"]]);
    assert_alters_only(&edited("title: whole stack", "title: another"), &[]);
}

#[test]
fn comments_and_moved_lines_alter_only_what_a_failure_points_at() {
    let case = Case::whole_stack();
    let recipe = case.recipe.replace("cudnn: 8\n", "\n# A comment\n") + "cudnn: 8 # and another\n";
    let (before, after) = (case.plan(), Case { recipe, ..case.clone() }.plan());
    let lines = |graph: &Graph| graph.steps.iter().map(|step| step.line).collect_vec();
    assert_ne!(lines(&before.graph), lines(&after.graph));
    assert_eq!((before.graph.result, before.config), (after.graph.result, after.config));
}

#[test]
fn a_mirror_or_proxy_reaches_each_download_and_alters_no_step() {
    for (argument, value) in [
        ("build-arg:GPUFILE_MIRROR", "http://archive.ubuntu.com=https://elsewhere.test"),
        ("build-arg:https_proxy", "http://elsewhere.test"),
    ] {
        let case = Case::whole_stack().with_option(argument, value);
        assert_alters_only(&case, &[]);
        let graph = case.plan().graph;
        let online =
            graph.steps.iter().filter_map(Step::exec).filter(|exec| exec.network() != pb::NetMode::None);
        let proxies = online.map(|exec| format!("{:?}", exec.meta.as_ref().unwrap().proxy_env)).collect_vec();
        assert!(!proxies.is_empty() && proxies.iter().all(|proxy| proxy.contains("elsewhere.test")));
    }
}

/// Our binary unpacks their inputs, so their digests do change.
#[test]
fn a_new_gpufile_reaches_a_compile_only_through_inputs_that_count_by_contents() {
    let before = Case::whole_stack().plan().graph;
    let after = Case { own_image: "docker.io/library/gpufile:2", ..Case::whole_stack() }.plan().graph;
    assert_ne!(before.result, after.result);
    assert_eq!(compiles(&after).len(), 3);
    for (old, new) in compiles(&before).into_iter().zip_eq(compiles(&after)) {
        assert_eq!(old.exec(), new.exec());
        for mount in &new.exec().unwrap().mounts {
            let Some(input) = new.input(mount.input) else { continue };
            let source = after.source_of(input);
            assert_ne!(source.name, OWN_IMAGE);
            assert!(counts_by_contents(mount), "{} of {}", mount.dest, new.name);
            if source.lone_file().is_some() {
                assert_eq!(old.input(mount.input), Some(input));
            }
        }
    }
}

/// Left to itself, the daemon reads the contents of a mount that is neither the root nor an output.
fn counts_by_contents(mount: &pb::Mount) -> bool {
    match mount.content_cache() {
        pb::MountContentCache::On => true,
        pb::MountContentCache::Off => false,
        pb::MountContentCache::Default => mount.dest != "/" && mount.output < 0,
    }
}
