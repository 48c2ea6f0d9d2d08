//! A component that is asked for in the same words as before keeps its version.

use gpufile_oci::ImageName;

use super::Keeper;
use super::update::Part;
use crate::component::{Component, Versions};
use crate::lock::Entry;
use crate::lock::lock_keys::LockKey;
use crate::version::{Version, VersionReq};

/// What a request says of one component's version.
#[derive(PartialEq)]
pub(super) struct Words<'a> {
    pub version: &'a VersionReq,
    /// The version is then whole, whatever it looks like.
    pub has_own_source: bool,
    /// NVIDIA's libraries exist for some CUDA releases only.
    cuda: Option<CudaFrom<'a>>,
}

#[derive(PartialEq)]
enum CudaFrom<'a> {
    Recipe(&'a VersionReq),
    Base(&'a ImageName),
}

impl LockKey {
    pub(super) fn words(&self, component: Component) -> Option<Words<'_>> {
        let components = &self.requirements.as_ref()?.components;
        let request = components.get(&component)?;
        let cuda = match components.get(&Component::CUDA) {
            Some(cuda) => CudaFrom::Recipe(&cuda.version),
            None => CudaFrom::Base(&self.base),
        };
        let cuda = component.is_from_nvidia().then_some(cuda);
        Some(Words { version: &request.version, has_own_source: request.has_own_source(), cuda })
    }
}

impl Entry {
    pub(super) fn version(&self, component: Component) -> Option<&Version> {
        self.pins.selection.as_ref()?.versions.get(&component)
    }
}

impl Keeper<'_> {
    pub(super) fn kept_versions(&self, lock_key: &LockKey) -> Versions {
        let components = lock_key.requirements.iter().flat_map(|requirements| requirements.components.keys());
        components
            .filter_map(|&component| Some((component, self.kept_version(lock_key, component)?.clone())))
            .collect()
    }

    pub(super) fn kept_version(&self, lock_key: &LockKey, component: Component) -> Option<&Version> {
        if self.update.moves(Part::Component(component)) {
            return None;
        }
        let words = lock_key.words(component)?;
        let mut same =
            self.relatives(lock_key).filter(|entry| entry.request.words(component).as_ref() == Some(&words));
        same.find_map(|entry| entry.version(component).filter(|version| words.version.accepts(version)))
    }
}
