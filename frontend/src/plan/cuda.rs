//! The three answers to "which CUDA does the image have".

use gpufile_model::component::Component;
use gpufile_model::resolution::Resolved;
use gpufile_model::version::Version;
use gpufile_oci::ImageConfig;

/// The release that gpufile's layers install or add to.
pub fn managed(resolved: &Resolved) -> Option<&Version> {
    let rebuilt = resolved.rebuild.as_ref().map(|rebuild| &rebuild.cuda);
    resolved.selection.versions.get(&Component::CUDA).or(rebuilt)
}

/// The release that an image's variables name.
pub fn declared(config: &ImageConfig) -> Option<Version> {
    Component::CUDA.version_in(config)
}

/// The release whose files are in the image, whether gpufile or the base brought them.
pub fn present(resolved: &Resolved, base_config: &ImageConfig) -> Option<Version> {
    resolved.resolution().version(Component::CUDA).cloned().or_else(|| declared(base_config))
}
