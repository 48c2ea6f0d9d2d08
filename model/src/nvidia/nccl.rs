//! NCCL.

use gpufile_oci::ImageConfig;

use super::cuda::Release;
use super::repository;
use super::repository::Offer;
use crate::package::Family;
use crate::version::Version;

pub fn offers(cuda: &Release) -> Vec<Offer> {
    let (runtime, devel) = match cuda.repository.family {
        Family::Deb => ("libnccl2", "libnccl-dev"),
        Family::Rpm => ("libnccl", "libnccl-devel"),
    };
    repository::offers(cuda.repository, runtime, devel, &cuda.version)
}

pub fn configure(config: &mut ImageConfig, version: &Version) {
    config.set_env("NCCL_VERSION", &version.to_string());
}
