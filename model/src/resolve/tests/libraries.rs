//! Which builds of cuDNN and NCCL a CUDA release and the hardware get.

use itertools::Itertools;

use super::Index;

const SERIES: [&str; 6] = ["11.0", "11.8", "12.1", "12.4", "12.8", "12.9"];
/// NVIDIA goes on building for older minor releases.
const NCCL: [&str; 9] = [
    "2.15.5-1+cuda11.8",
    "2.16.5-1+cuda11.8",
    "2.19.3-1+cuda11.0",
    "2.21.5-1+cuda12.2",
    "2.21.5-1+cuda12.4",
    "2.26.2-1+cuda12.8",
    "2.27.7-1+cuda12.4",
    "2.27.7-1+cuda12.9",
    "2.28.3-1+cuda12.9",
];
const CUDNN_8: [&str; 2] = ["8.5.0.96-1+cuda11.7", "8.9.7.29-1+cuda12.2"];
const CUDNN_9: [&str; 3] = ["9.5.1.17-1", "9.10.2.21-1", "9.14.0.64-1"];

fn index() -> Index {
    let toolkits = SERIES.map(|series| {
        let suffix = series.replace('.', "-");
        format!("cuda-cudart-{suffix} {series}.9-1\ncuda-libraries-{suffix} {series}.0-1")
    });
    let nccl = NCCL.map(|build| format!("libnccl2 {build}\nlibnccl-dev {build}"));
    let cudnn_8 = CUDNN_8.map(|build| format!("libcudnn8 {build}\nlibcudnn8-dev {build}"));
    let cudnn_9 = CUDNN_9.map(|build| format!("libcudnn9-cuda-12 {build}\nlibcudnn9-dev-cuda-12 {build}"));
    Index::of_debs(&toolkits.iter().chain(&nccl).chain(&cudnn_8).chain(&cudnn_9).join("\n"))
}

/// The library's build, then any warnings; or the refusal. Semicolons part the recipe's lines.
fn build(recipe: &str) -> String {
    match index().resolve(&recipe.replace("; ", "\n")) {
        Ok(outcome) => {
            let (_, build) = outcome.packages.last().unwrap().split_once(' ').unwrap();
            [build.to_owned()].into_iter().chain(outcome.warnings).join("; ")
        }
        Err(refusal) => refusal,
    }
}

#[test]
fn the_build_for_the_nearest_release_comes_before_a_newer_one() {
    assert_eq!(build("cuda: 12.8; nccl: latest"), "2.26.2-1+cuda12.8");
    assert_eq!(build("cuda: 11.8; nccl: 2"), "2.16.5-1+cuda11.8");
    assert_eq!(build("cuda: 12.4; nccl: latest"), "2.27.7-1+cuda12.4");
    assert_eq!(build("cuda: 12.8; nccl: 2.27"), "2.27.7-1+cuda12.4");
    assert_eq!(build("cuda: 12.8; nccl: 2.21"), "2.21.5-1+cuda12.4");
    assert_eq!(build("cuda: 12.4; cudnn: latest"), "9.14.0.64-1");
}

#[test]
fn a_build_for_a_later_release_is_a_warning_unless_the_driver_settles_it() {
    assert_eq!(
        build("cuda: 12.1; nccl: 2"),
        "2.21.5-1+cuda12.2; nccl 2.21.5 is built for CUDA 12.2, as no build for 12.1 or earlier fits; \
         it may need a newer driver than 12.1 does"
    );
    assert_eq!(build("cuda: 12.1; nccl: 2; driver: 535"), "2.21.5-1+cuda12.2");
    assert_eq!(
        build("cuda: 12.4; nccl: 2.26; driver: 550"),
        "nccl 2.26.2 is built for CUDA 12.8, which is newer than driver 550. \
         Versions of nccl that would do: 2.21.5, 2.27.7"
    );
    assert!(
        build("cuda: 12.1; cudnn: 8; driver: 530")
            .starts_with("8.9.7.29-1+cuda12.2; cudnn 8.9.7.29 is built for")
    );
}

#[test]
fn gpus_rule_out_builds_without_their_code() {
    assert_eq!(build("cuda: 12.8; nccl: latest; gpus: [sm_100]"), "2.26.2-1+cuda12.8");
    assert!(
        build("cuda: 12.8; nccl: 2.27; gpus: [sm_100]")
            .starts_with("2.27.7-1+cuda12.9; nccl 2.27.7 is built")
    );
    assert_eq!(
        build("cuda: 11.8; nccl: 2.19; gpus: [sm_90]"),
        "sm_90 needs nccl built for CUDA 11.8 or later, and 2.19.3 is built for 11.0. \
         Versions of nccl that would do: 2.15.5, 2.16.5"
    );
    assert_eq!(build("cuda: 11.8; nccl: 2.19; gpus: [sm_89]"), "2.19.3-1+cuda11.0", "it runs code for sm_80");
    assert_eq!(build("cuda: 12.9; nccl: latest; gpus: [sm_52]"), "2.27.7-1+cuda12.9");
}

#[test]
fn gpus_rule_out_versions_that_dropped_them_or_came_before_them() {
    assert_eq!(build("cuda: 12.8; cudnn: 9; gpus: [sm_70]"), "9.10.2.21-1");
    assert_eq!(build("cuda: 12.8; cudnn: 9; gpus: [sm_75]"), "9.14.0.64-1");
    assert_eq!(
        build("cuda: 12.8; cudnn: 9.14; gpus: [sm_70]"),
        "sm_70 needs cudnn older than 9.11, not 9.14.0.64. \
         Versions of cudnn that would do: 8.9.7.29, 9.5.1.17, 9.10.2.21"
    );
    assert_eq!(
        build("cuda: 12.8; cudnn: 9.5; gpus: [sm_70, sm_120]"),
        "sm_120 needs cudnn 9.7 or later, not 9.5.1.17. Versions of cudnn that would do: 9.10.2.21"
    );
}
