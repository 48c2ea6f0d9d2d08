//! Plans are made here from the released lock, whose entries have every kind of step between them.

mod changes;
mod examples;
mod graph;
mod outline;
mod product;
mod scripts;
#[path = "../../../../tests/shared/shellcheck.rs"]
mod shellcheck;

use std::collections::BTreeMap;
use std::sync::Arc;

use gpufile_llb::docker::Options;
use gpufile_llb::gateway::Inputs;
use gpufile_llb::llb::{Image, Step};
use gpufile_llb::{SourceFile, pb};
use gpufile_model::arch::Arch;
use gpufile_model::lock::Lock;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::protocol::ToolchainJob;
use gpufile_model::recipe::Recipe;
use gpufile_model::request_error::RequestError;
use gpufile_model::resolution::Resolved;
use gpufile_oci::ImageConfig;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const LOCK: &str = include_str!("../../../../model/src/lock/format-1.lock");

/// Starts from text each time, so that no two plans share a hash table.
fn planned(recipe: &str, entry: usize, can_merge: bool) -> Result<(pb::Definition, String), RequestError> {
    let plan = planned_on(&ImageConfig::default(), recipe, entry, can_merge, |_| {})?;
    Ok((plan.filesystem.definition(), serde_json::to_string(&plan.config).unwrap()))
}

fn planned_on(
    base: &ImageConfig,
    recipe: &str,
    entry: usize,
    can_merge: bool,
    change: impl Fn(&mut Resolved),
) -> Result<Plan, RequestError> {
    let (platform, lock) = (Arch::Amd64.platform(), Lock::parse("a.lock", LOCK.as_bytes()).unwrap());
    let mut resolved = lock.resolved(&lock.entries[entry].pins, &platform).unwrap().unwrap();
    change(&mut resolved);
    let (request, lines) = Recipe::parse(recipe.as_bytes()).unwrap().request(None, &BTreeMap::new()).unwrap();
    let options = [("add-hosts", "a=10.0.0.1,b=10.0.0.2"), ("build-arg:https_proxy", "http://proxy")];
    let options = Options::parse(options.map(|(key, value)| (key.into(), value.into())).into()).unwrap();
    let own_image = Image::new("docker.io/library/gpufile:latest", &platform).state(Step::named("own"));
    let (daemon, inputs) = (Daemon { platform, can_merge, can_choose_cache_keys: true }, Inputs::default());
    let file = Arc::new(SourceFile { name: "gpufile.yaml".into(), data: recipe.into() });
    let planner = Planner::new(daemon, own_image, &options, &inputs);
    image(&planner.with_source_map(SourceMap::new(&file, lines)), &request, &resolved, base)
}

#[test]
fn only_a_deep_base_makes_our_layers_fewer() {
    let with_huge_packages = |resolved: &mut Resolved| {
        let mut package = resolved.selection.nvidia[0].clone();
        package.file.download.size = Some(1 << 30);
        for number in 0..16 {
            package.file.name = format!("huge-{number}");
            resolved.selection.nvidia.push(package.clone());
        }
    };
    let ours = |layers: usize, can_merge| {
        let base = serde_json::json!({ "rootfs": { "diff_ids": vec!["a"; layers] } });
        let base = serde_json::from_value(base).unwrap();
        let plan = planned_on(&base, "base: a\npackages: [jq]", 0, can_merge, with_huge_packages)?;
        let described = serde_json::json!(plan.config)["history"].as_array().unwrap().len();
        assert_eq!(plan.filesystem.layers(), Some(described));
        Ok::<_, RequestError>(described - layers)
    };
    let on_any = ours(1, true).unwrap();
    assert!(on_any > 32);
    assert_eq!(ours(60, true).unwrap(), on_any);
    for can_merge in [true, false] {
        assert!((20..=30).contains(&ours(80, can_merge).unwrap()));
        assert!(ours(119, can_merge).unwrap() <= 6);
    }
    assert!(ours(124, true).is_ok());
    assert!(ours(124, false).unwrap_err().message.contains("the base has 124 layers"));
}

#[test]
fn variables_cannot_grow_without_limit_by_reading_each_other() {
    let refusal = |lines: String| planned(&format!("base: a\nenv:\n  V0: x\n{lines}"), 0, true).unwrap_err();
    let doubling = |times| (0..times).map(|n| format!("  V{}: $V{n}$V{n}\n", n + 1)).join("");
    assert_eq!(refusal(doubling(20)).message, "`V17` is longer than 64 KiB");
    let copies = (0..20).map(|n| format!("  W{n}: $V16\n")).join("");
    assert_eq!(refusal(doubling(16) + &copies).message, "`W14` makes all values together longer than 1 MiB");
}

fn recipe_lines() -> impl Strategy<Value = Vec<String>> {
    let map =
        || prop::collection::btree_map("[A-Z]{1,3}", "[a-z ]{0,6}", 0..6).prop_map(|map| format!("{map:?}"));
    let choices = ["cudnn: 8", "nccl: 2", "ucx: 1.18", "packages: [jq, git]", "driver: 535", "flavor: devel"];
    let optional = prop::sample::subsequence(choices.map(String::from).to_vec(), 0..=choices.len());
    (map(), map(), any::<bool>(), optional).prop_map(|(env, labels, keeps_static, mut lines)| {
        lines.extend([
            "base: ubuntu:20.04".to_owned(),
            format!("cuda: {{version: 12.4, static: {keeps_static}}}"),
            format!("env: {env}"),
            format!("labels: {labels}"),
        ]);
        lines
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn the_same_request_gives_the_same_bytes(
        (lines, shuffled) in recipe_lines().prop_flat_map(|lines| (Just(lines.clone()), Just(lines).prop_shuffle())),
        entry in 0..4usize,
        can_merge: bool,
    ) {
        let plan = |lines: &[String]| planned(&lines.join("\n"), entry, can_merge).unwrap();
        let (definition, config) = plan(&lines);
        prop_assert!(definition.def.len() > 10);
        prop_assert_eq!(&plan(&lines).0, &definition);
        // Line numbers are only in the metadata, which is no part of a cache key.
        let (moved, moved_config) = plan(&shuffled);
        prop_assert_eq!((moved.def, moved_config), (definition.def, config));
    }
}

#[test]
fn a_listing_that_ignores_the_cache_does_not_empty_the_downloads() {
    let (platform, inputs) = (Arch::Amd64.platform(), Inputs::default());
    let options = Options::parse(Default::default()).unwrap();
    let own_image = Image::new("docker.io/library/gpufile:latest", &platform).state(Step::named("own"));
    let daemon = Daemon { platform, can_merge: true, can_choose_cache_keys: true };
    let planner = Planner::new(daemon, own_image, &options, &inputs);
    let image = PinnedImage { name: "debian:12-slim".parse().unwrap(), digest: None };
    let job = ToolchainJob { platform: Arch::Amd64, image };
    let mounts_downloads = |planner: &Planner| {
        let operations = resolving::list_toolchain(planner, &job).definition().def.concat();
        String::from_utf8_lossy(&operations).contains("gpufile/downloads")
    };
    assert!(mounts_downloads(&planner));
    assert!(!mounts_downloads(&planner.ignoring_cache()));
}
