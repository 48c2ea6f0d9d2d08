//! Unedited Dockerfiles and compose files whose bases are gone.

use anyhow::Result;
use xtask::lab::REGISTRY;

use crate::support::{assert_has, folder_with, shared_lab, shell};

const DELETED_TAG: &str = "12.4.1-base-ubuntu20.04";

#[test]
fn a_deleted_tag_is_supplied_wherever_it_is_named() -> Result<()> {
    let dockerfile = format!(
        "ARG TAG={DELETED_TAG}
         from docker.io/nvidia/cuda:$TAG as base-amd64
         FROM nvidia/cuda:0.0-never-built AS base-ppc64le
         FROM base-${{TARGETARCH}}
         COPY --from=nvidia/cuda:{DELETED_TAG} /usr/local/cuda-12.4/compat /copied
         RUN --mount=from={REGISTRY}/nvidia/cuda:{DELETED_TAG},target=/mounted \\
             ls /copied/libcuda.so.1 /mounted/usr/local/cuda-12.4 && test $CUDA_VERSION = 12.4.1
        "
    );
    let folder = folder_with(shared_lab(), &[("Dockerfile", &dockerfile)])?;
    let log =
        shell(&folder, "docker buildx build --progress=plain --build-arg BUILDKIT_SYNTAX=gpufile . 2>&1")?;
    assert_has(&log, &["2 warnings found", &format!("{DELETED_TAG} is not NVIDIA's own image")]);
    Ok(())
}

#[test]
fn a_compose_file_builds_unedited_with_compose_and_bake() -> Result<()> {
    let compose = format!(
        "services:
           cpu: {{image: matrix:cpu, build: {{context: ., args: {{BASE: 'centos:7', STEP: yum -y install wget}}}}}}
           gpu: {{image: matrix:gpu, build: {{context: ., args: {{BASE: 'nvidia/cuda:{DELETED_TAG}'}}}}}}
        "
    );
    let dockerfile = "ARG BASE\nFROM $BASE\nARG STEP\nRUN $STEP\n";
    let folder = folder_with(shared_lab(), &[("compose.yaml", &compose), ("Dockerfile", dockerfile)])?;
    for build in [
        "docker compose -p matrix build --build-arg BUILDKIT_SYNTAX=gpufile",
        "COMPOSE_PROJECT_NAME=matrix docker buildx bake --set '*.args.BUILDKIT_SYNTAX=gpufile'",
    ] {
        let script = format!(
            "{build} >&2
             docker run --rm matrix:cpu rpm -q --queryformat '%{{NAME}} ' wget
             docker run --rm matrix:gpu printenv CUDA_VERSION
             docker rmi matrix:cpu matrix:gpu >&2"
        );
        assert_eq!(shell(&folder, &script)?, "wget 12.4.1\n");
    }
    Ok(())
}
