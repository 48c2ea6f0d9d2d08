//! Targets of one build, each with an index of its own platform or day.

use std::collections::BTreeMap;

use gpufile_oci::Digest;
use itertools::{Itertools, izip};

use super::{ARCH, Index, requirements};
use crate::arch::Arch;
use crate::component::{Component, Versions};
use crate::download::Download;
use crate::package::{Family, PackageFile};
use crate::request::Requirements;
use crate::resolution::DistroFiles;
use crate::resolve::consensus::{Party, Possibilities};
use crate::resolve::start::BaseState;
use crate::resolve::{choice, consensus};
use crate::version::VersionReq;

const FAMILIES: [Family; 2] = [Family::Deb, Family::Rpm];

/// The recipe, with semicolons between lines; the index's CUDA releases and NCCL builds; what the base holds.
type Target = [&'static str; 3];

fn index(family: Family, candidates: &str) -> Index {
    let (runtime, devel) =
        if family == Family::Deb { ("libnccl2", "libnccl-dev") } else { ("libnccl", "libnccl-devel") };
    let lines = |candidate: &str| match candidate.split_once('+') {
        Some((nccl, cuda)) => format!("{runtime} {nccl}-1+cuda{cuda}\n{devel} {nccl}-1+cuda{cuda}"),
        None => format!("cuda-libraries-{} {candidate}-1", candidate.split('.').take(2).join("-")),
    };
    Index::new(family, &candidates.split(' ').map(lines).join("\n"))
}

fn start(holds: &str) -> BaseState {
    let versions = holds.split_whitespace().map(|version| version.parse().unwrap());
    BaseState {
        holds: izip!([Component::CUDA, "nccl".parse::<Component>().unwrap()], versions).collect(),
        ..BaseState::default()
    }
}

fn propose(
    family: Family,
    [_, candidates, holds]: Target,
    requirements: &Requirements,
) -> (Versions, Possibilities) {
    let (index, base_states) = (index(family, candidates), BTreeMap::from([(ARCH, start(holds))]));
    let choice = choice::choose(requirements, &base_states, &index.0).unwrap();
    let mut versions = base_states[&ARCH].holds.clone();
    versions.extend(choice.versions.clone());
    (versions, consensus::possibilities(requirements, &base_states, &choice))
}

/// Each target's versions, or the refusal.
fn versions(family: Family, targets: &[Target]) -> String {
    let asked = targets.iter().map(|[recipe, ..]| requirements(&recipe.replace("; ", "\n"))).collect_vec();
    let mut proposals = izip!(targets, &asked).map(|(it, asked)| propose(family, *it, asked)).collect_vec();
    for components in &consensus::rounds() {
        let parties = izip!(["a", "b", "c"], &asked, &proposals)
            .map(|(name, requirements, (_, possible))| Party { name, requirements, possible });
        let concessions = match consensus::settle(components, &parties.collect_vec()) {
            Ok(concessions) => concessions,
            Err(disagreement) => return disagreement.problem.message,
        };
        for (target, proposal, concession) in izip!(targets, &mut proposals, concessions) {
            concession
                .into_iter()
                .for_each(|requirements| *proposal = propose(family, *target, &requirements));
        }
    }
    proposals.iter().map(|(versions, _)| versions.values().join(" ")).join(", ")
}

#[track_caller]
fn assert_versions(targets: &[Target], expected: &str) {
    for family in FAMILIES {
        assert_eq!(versions(family, targets), expected, "{family:?}");
    }
}

#[test]
fn the_same_words_get_the_newest_version_that_all_can_have() {
    let [first, second] =
        [["cuda: 12", "12.2.2 12.3.2 12.6.3", ""], ["cuda: 12", "12.1.1 12.2.2 12.4.1", ""]];
    assert_versions(&[first, second], "12.2.2, 12.2.2");
    assert_versions(&[second, ["cuda: 12.6", first[1], ""]], "12.4.1, 12.6.3");
    let on_any_driver = ["cuda: latest", "12.9.1 13.0.2", ""];
    assert_versions(&[on_any_driver, ["cuda: latest; driver: 535", "12.9.1 13.0.2", ""]], "12.9.1, 12.9.1");
}

#[test]
fn a_library_is_settled_for_the_agreed_cuda() {
    let later = ["cuda: 12; nccl: 2", "12.4.1 12.6.3 2.20.5+12.4 2.21.5+12.4 2.23.4+12.6", ""];
    let earlier = ["cuda: 12; nccl: 2", "12.4.1 2.19.3+12.2 2.20.5+12.4", ""];
    assert_versions(&[later, earlier], "12.4.1 2.20.5, 12.4.1 2.20.5");
    let other_cuda = ["cuda: 12.6; nccl: 2", later[1], ""];
    assert_versions(&[other_cuda, earlier], "12.6.3 2.23.4, 12.4.1 2.20.5");
}

#[test]
fn giving_way_on_a_library_keeps_a_later_index_from_moving_cuda() {
    let asked = requirements("cuda: 12\nnccl: 2");
    let possible = ["12.4.1 2.20.5+12.4 2.21.5+12.4", "12.4.1 2.20.5+12.4"]
        .map(|candidates| propose(Family::Rpm, ["", candidates, ""], &asked).1);
    let parties = possible.each_ref().map(|possible| Party { name: "", requirements: &asked, possible });
    let concessions = consensus::settle(&consensus::rounds()[1], &parties).unwrap();
    assert_eq!(concessions, [Some(requirements("cuda: 12.4.1\nnccl: 2.20.5")), None]);
}

#[test]
fn what_a_base_holds_decides_for_the_others() {
    let candidates = "12.2.2 12.4.1 12.6.3 2.18.5+12.2 2.19.3+12.2";
    let free = ["cuda: 12; nccl: 2", candidates, ""];
    assert_versions(&[free, ["cuda: 12; nccl: 2", candidates, "12.2.2 2.18"]], "12.2.2 2.18.5, 12.2.2 2.18");
    let on = |holds| ["cuda: 12", candidates, holds];
    assert_versions(&[on("12.2.2"), on("12.4.1"), on("")], "12.2.2, 12.4.1, 12.4.1");
}

#[test]
fn targets_without_a_common_version_are_refused() {
    assert_versions(
        &[["cuda: 12", "12.5.1 12.6.3", ""], ["cuda: 12", "12.4.1", "12.4.1"]],
        "no one version of cuda 12 suits all targets of this build: a can have 12.5.1, 12.6.3; \
         the base of b has 12.4.1. If they are meant to differ, give each its own version",
    );
}

#[test]
fn a_library_that_one_platforms_base_holds_decides_for_the_other() {
    let nccl = |on_arm64| {
        let base_states = BTreeMap::from([(ARCH, start("12.4.1 2.20.5")), (Arch::Arm64, start(on_arm64))]);
        consensus::following_bases(&requirements("nccl: latest"), &base_states).components
            [&"nccl".parse::<Component>().unwrap()]
            .clone()
    };
    assert_eq!(nccl("12.4.1").version, VersionReq::Prefix("2.20.5".parse().unwrap()));
    assert_eq!(nccl("12.4.1 2.21.5").version, VersionReq::Latest);
}

#[test]
fn the_distros_rdma_core_differs_by_its_own_version_and_not_by_a_rebuild() {
    for (family, name) in [(Family::Deb, "libibverbs1"), (Family::Rpm, "libibverbs")] {
        let listing = |version: &str| {
            let download = Download::new("", Digest::of(""), None);
            let file = PackageFile { name: name.into(), version: version.into(), download, signed_by: None };
            DistroFiles { dependencies: vec![file], ..DistroFiles::default() }
        };
        let differs = |other| {
            consensus::differs_in_distro(
                "rdma-core".parse().unwrap(),
                [(family, &listing("48.0-1")), (family, &listing(other))],
            )
        };
        assert_eq!([differs("51.0-1"), differs("48.0-2")], [true, false]);
    }
}
