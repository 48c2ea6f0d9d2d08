//! What stays of an old lock when a request has to be resolved again.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{IntoEnumIterator, VariantNames};

use super::{Entry, Lock, Pins, Want};
use crate::components::Component;
use crate::distro::PackageFile;
use crate::problem::suggestion;
use crate::request::Contents;
use crate::resolve::VendorPackage;
use crate::version::Wanted;

/// What `--update` can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Base,
    Component(Component),
    /// The distro's, and the recipe's `packages`.
    Packages,
    Toolchain,
}

const OTHER_PARTS: [(&str, Part); 3] =
    [("base", Part::Base), ("packages", Part::Packages), ("toolchain", Part::Toolchain)];

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let other = OTHER_PARTS.iter().find(|(name, _)| *name == text).map(|&(_, part)| part);
        other.or(text.parse().ok().map(Self::Component)).ok_or_else(|| {
            let known = Component::VARIANTS.iter().copied().chain(OTHER_PARTS.map(|(name, _)| name));
            format!("`{text}` is nothing that a lock pins; {}", suggestion(text, known))
        })
    }
}

/// The parts whose pins may move.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Update(pub BTreeSet<Part>);

impl Update {
    pub fn everything() -> Self {
        Self(Component::iter().map(Part::Component).chain(OTHER_PARTS.map(|(_, part)| part)).collect())
    }

    pub fn moves(&self, part: Part) -> bool {
        self.0.contains(&part)
    }

    pub fn touches(&self, want: &Want) -> bool {
        self.0.iter().any(|part| match part {
            Part::Base | Part::Packages => true,
            Part::Component(component) => {
                want.contents.iter().any(|all| all.components.contains_key(component))
            }
            Part::Toolchain => false,
        })
    }
}

impl Lock {
    /// The entries for this base and platform, the most similar first.
    pub fn alike(&self, want: &Want) -> impl Iterator<Item = &Entry> {
        self.nearest(want)
            .filter(|entry| entry.request.base == want.base && entry.request.platform == want.platform)
    }

    fn nearest(&self, want: &Want) -> impl Iterator<Item = &Entry> + use<'_> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_cached_key(|entry| {
            (want.differences(&entry.request).len(), entry.request.platform != want.platform)
        });
        entries.into_iter()
    }

    /// The contents, with each component that is asked for in the same words as before at the
    /// version that it had.
    pub fn with_kept_versions(&self, want: &Want, update: &Update) -> Contents {
        let mut contents = want.contents.clone().unwrap_or_default();
        let asked = |want: &Want, component| {
            Some(want.contents.as_ref()?.components.get(&component)?.version.clone())
        };
        // NVIDIA's libraries exist for some CUDA releases only.
        let cuda = |want: &Want| asked(want, Component::Cuda).ok_or(want.base.clone());
        for (&component, request) in &mut contents.components {
            let is_same = |entry: &&Entry| {
                asked(&entry.request, component) == asked(want, component)
                    && (component.build_script().is_some() || cuda(&entry.request) == cuda(want))
            };
            let kept = self
                .nearest(want)
                .filter(is_same)
                .find_map(|entry| entry.pins.stack.as_ref()?.versions.get(&component));
            // A base that has the component decides its version.
            let follows_base = update.moves(Part::Base)
                && want.base.nvidia_cuda_tag().is_some()
                && component == Component::Cuda;
            if let Some(version) = kept.filter(|_| !update.moves(Part::Component(component)) && !follows_base)
            {
                request.version = Wanted::Prefix(version.clone());
            }
        }
        contents
    }
}

impl Pins {
    /// Takes back the old files of each part that is not to move. Files of one part depend on each
    /// other's exact versions, so a part that gains or loses a package moves as a whole.
    pub fn keep_files(&mut self, old: &Self, same_packages: bool, update: &Update) {
        let (Some(stack), Some(old_stack)) = (&mut self.stack, &old.stack) else { return };
        let keeps_packages = same_packages && !update.moves(Part::Packages);
        let same_version = |component| stack.versions.get(&component) == old_stack.versions.get(&component);
        let keeps = |component| same_version(component) && !update.moves(Part::Component(component));
        let same_cuda = same_version(Component::Cuda) && self.rebuild == old.rebuild;
        for owner in Component::iter().map(Some).chain([None]) {
            let names = |all: &[VendorPackage]| -> BTreeSet<String> {
                all.iter()
                    .filter(|package| package.component == owner)
                    .map(|package| package.file.name.clone())
                    .collect()
            };
            // The recipe's own choice from NVIDIA may be tied to any component's build.
            let stays = owner.map_or(keeps_packages && Component::iter().all(keeps), keeps);
            if same_cuda && stays && names(&stack.vendor) == names(&old_stack.vendor) {
                for package in stack.vendor.iter_mut().filter(|package| package.component == owner) {
                    let was = old_stack.vendor.iter().find(|was| was.file.name == package.file.name);
                    was.into_iter().for_each(|was| package.clone_from(was));
                }
            }
        }
        // Where upstream publishes no checksum, the lock's is all that says what the file was.
        let sources = stack.builds.iter_mut().map(|build| (build.component, &mut build.source));
        let assets = stack.prebuilt.iter_mut().map(|prebuilt| (prebuilt.component, &mut prebuilt.asset));
        for (component, download) in sources.chain(assets) {
            let was_learnt = download.size.is_some() && !update.moves(Part::Component(component));
            let was = old_stack.upstream_file(component).filter(|was| was_learnt && was.url == download.url);
            was.into_iter().for_each(|was| download.clone_from(was));
        }
        if self.base == old.base && !update.moves(Part::Packages) {
            let keep = |new: &mut Vec<PackageFile>, old: &Vec<PackageFile>| {
                let same_names = new.iter().map(|file| &file.name).eq(old.iter().map(|file| &file.name));
                same_names.then(|| new.clone_from(old)).is_some()
            };
            keep(&mut self.distro.sysroot, &old.distro.sysroot);
            // The recipe's packages were chosen to go with what comes before them.
            let mut kept = self.distro.clone();
            if keep(&mut kept.before, &old.distro.before)
                && (kept.after.is_empty() || (same_packages && keep(&mut kept.after, &old.distro.after)))
            {
                self.distro = kept;
            }
        }
    }
}
