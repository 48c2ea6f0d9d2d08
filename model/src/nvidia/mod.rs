//! NVIDIA's repositories, and what CUDA and its libraries ask of an image and a host.

pub mod cuda;
pub mod cudnn;
pub mod hardware;
pub mod nccl;
pub mod repository;
pub mod requirement;

use gpufile_oci::ImageConfig;

use crate::arch::Arch;
use crate::component::Component;
use crate::request::Contents;
use crate::version::Version;

/// Sets the variables and labels that programs look for.
pub fn configure(
    component: Component,
    config: &mut ImageConfig,
    version: &Version,
    contents: &Contents,
    arch: Arch,
) {
    match component {
        Component::Cuda => cuda::configure(config, version, contents, arch),
        Component::Cudnn => cudnn::configure(config, version),
        Component::Nccl => nccl::configure(config, version),
        Component::RdmaCore | Component::Ucx => {}
    }
}
