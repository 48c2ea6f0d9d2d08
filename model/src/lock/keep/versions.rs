//! A component that is asked for in the same words as before keeps its version.

use gpufile_oci::ImageName;

use super::Keeper;
use super::update::Part;
use crate::component::{Component, Versions};
use crate::lock::Entry;
use crate::lock::wants::Want;
use crate::version::{Version, Wanted};

/// What a request says of one component's version.
#[derive(PartialEq)]
pub(super) struct Words<'a> {
    pub version: &'a Wanted,
    /// The version is then whole, whatever it looks like.
    pub has_own_source: bool,
    /// NVIDIA's libraries exist for some CUDA releases only.
    cuda: Option<CudaFrom<'a>>,
}

#[derive(PartialEq)]
enum CudaFrom<'a> {
    Recipe(&'a Wanted),
    Base(&'a ImageName),
}

impl Want {
    pub(super) fn words(&self, component: Component) -> Option<Words<'_>> {
        let components = &self.contents.as_ref()?.components;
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
        self.pins.stack.as_ref()?.versions.get(&component)
    }
}

impl Keeper<'_> {
    pub(super) fn kept_versions(&self, want: &Want) -> Versions {
        let components = want.contents.iter().flat_map(|contents| contents.components.keys());
        components
            .filter_map(|&component| Some((component, self.kept_version(want, component)?.clone())))
            .collect()
    }

    pub(super) fn kept_version(&self, want: &Want, component: Component) -> Option<&Version> {
        if self.update.moves(Part::Component(component)) {
            return None;
        }
        let words = want.words(component)?;
        let mut same =
            self.relatives(want).filter(|entry| entry.request.words(component).as_ref() == Some(&words));
        same.find_map(|entry| entry.version(component).filter(|version| words.version.accepts(version)))
    }
}
