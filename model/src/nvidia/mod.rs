//! NVIDIA's repositories, and what CUDA and its libraries ask of an image and a host.

pub mod cuda;
pub mod hardware;
pub mod library;
pub mod repository;
pub mod requirement;

use gpufile_oci::ImageConfig;

use crate::arch::Arch;
use crate::component::Component;
use crate::request::Requirements;
use crate::version::Version;

/// Sets the variables and labels that programs look for.
pub fn configure(
    component: Component,
    config: &mut ImageConfig,
    version: &Version,
    requirements: &Requirements,
    arch: Arch,
) {
    if component == Component::CUDA {
        return cuda::configure(config, version, requirements, arch);
    }
    if let Some(variable) = &component.definition().variable {
        config.set_env(variable, &version.to_string());
    }
    if let Some(label) = &component.definition().label {
        config.set_label(label, &version.to_string());
    }
}
