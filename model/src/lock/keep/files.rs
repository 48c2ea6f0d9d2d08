//! Takes back the old files of each part that is not to move, as far as they satisfy the request.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};

use super::Keeper;
use super::update::{Part, Update};
use crate::component::Component;
use crate::download::Download;
use crate::lock::lock_keys::LockKey;
use crate::lock::{Entry, Pins};
use crate::package::{Dependency, PackageFile};
use crate::resolution::{NvidiaPackage, Selection};

impl Keeper<'_> {
    /// `entry` is fresh, and satisfies its request. So it does afterwards.
    pub(super) fn keep_files(&self, entry: &mut Entry) {
        let lock_key = &entry.request;
        if let Some((was, old)) = self.predecessor(lock_key, false) {
            Succession { was, old, lock_key, update: self.update }.keep_in(&mut entry.pins);
        }
        if let Some(rebuilt) = &mut entry.when_rebuilt
            && let Some((was, old)) = self.predecessor(lock_key, true)
        {
            Succession { was, old, lock_key, update: self.update }.keep_in(rebuilt);
        }
    }
}

impl Entry {
    /// With what `fresh` has learnt about the base.
    pub(super) fn with_facts_of(&self, fresh: &Self) -> Self {
        let mut entry = self.clone();
        for (pins, fresh) in chain([&mut entry.pins], &mut entry.when_rebuilt).zip(fresh.all_pins()) {
            if let (Some(selection), Some(fresh_selection)) = (&mut pins.selection, &fresh.selection) {
                selection.base.clone_from(&fresh_selection.base);
                pins.distro.provided.clone_from(&fresh.distro.provided);
            }
        }
        entry
    }

    /// What they record of the base, or warn of, makes no difference to the image.
    pub(in crate::lock) fn has_same_files(&self, other: &Self) -> bool {
        let without_facts = |pins: &Pins| {
            let mut pins = pins.clone();
            if let Some(selection) = &mut pins.selection {
                selection.base = None;
                selection.warnings.clear();
            }
            pins.distro.warnings.clear();
            pins.distro.provided.clear();
            pins
        };
        self.all_pins().map(without_facts).eq(other.all_pins().map(without_facts))
    }
}

struct Succession<'a> {
    was: &'a LockKey,
    old: &'a Pins,
    lock_key: &'a LockKey,
    update: &'a Update,
}

impl Succession<'_> {
    fn keep_in(&self, pins: &mut Pins) {
        for owner in Component::iter().map(Some).chain([None]) {
            self.adopt(self.with_vendor_files(pins, owner), pins);
        }
        for component in Component::iter() {
            self.adopt(self.with_upstream_file(pins, component), pins);
        }
        if self.keeps_distro(pins) {
            self.adopt(self.with_sysroot(pins), pins);
            self.adopt(self.with_distro_files(pins), pins);
        }
    }

    fn adopt(&self, proposal: Option<Pins>, pins: &mut Pins) {
        if let Some(kept) = proposal
            && kept.satisfies(self.lock_key).is_ok()
        {
            *pins = kept;
        }
    }

    /// Files of one part depend on each other's exact versions, so one that gains or loses a package moves whole.
    fn with_vendor_files(&self, pins: &Pins, owner: Option<Component>) -> Option<Pins> {
        let (selection, old_selection) = (pins.selection.as_ref()?, self.old.selection.as_ref()?);
        if pins.rebuild != self.old.rebuild || !self.part_stays(owner, selection, old_selection) {
            return None;
        }
        // What the recipe's `packages` decides anew takes along what has the same version.
        let anew =
            selection.nvidia.iter().filter(|package| self.is_decided_anew(package, owner, old_selection));
        let moving_versions = anew.map(|package| &package.file.version).collect_vec();
        let mut kept = pins.clone();
        for package in &mut kept.selection.as_mut()?.nvidia {
            if package.component == owner && !moving_versions.contains(&&package.file.version) {
                package.clone_from(namesake(package, old_selection)?);
            }
        }
        Some(kept)
    }

    fn part_stays(&self, owner: Option<Component>, selection: &Selection, old_selection: &Selection) -> bool {
        let same_version =
            |component| selection.versions.get(&component) == old_selection.versions.get(&component);
        let stays = |component| same_version(component) && !self.update.moves(Part::Component(component));
        if !same_version(Component::CUDA) || places(selection, owner) != places(old_selection, owner) {
            return false;
        }
        match owner {
            Some(component) => stays(component),
            // The recipe's own choice from NVIDIA may be tied to any component's build.
            None => self.keeps_packages() && Component::iter().all(stays),
        }
    }

    fn is_decided_anew(
        &self,
        package: &NvidiaPackage,
        owner: Option<Component>,
        old_selection: &Selection,
    ) -> bool {
        if namesake(package, old_selection).is_some_and(|was| was.file.version == package.file.version) {
            return false;
        }
        let is_recipes = package.component.is_none() && owner.is_some();
        self.is_asked_otherwise(&package.file.name) || (is_recipes && !self.keeps_packages())
    }

    /// Where upstream publishes no checksum, the lock's is all that says what the file was.
    fn with_upstream_file(&self, pins: &Pins, component: Component) -> Option<Pins> {
        if self.update.moves(Part::Component(component)) {
            return None;
        }
        let was = self.old.selection.as_ref()?.upstream_file(component)?;
        let mut kept = pins.clone();
        let selection = kept.selection.as_mut()?;
        let sources = selection.builds.iter_mut().map(|build| (build.component, &mut build.source));
        let assets = selection.prebuilt.iter_mut().map(|prebuilt| (prebuilt.component, &mut prebuilt.asset));
        let (_, download) = sources.chain(assets).find(|(own, _)| *own == component)?;
        if !checksum_was_learnt(download) || download.url != was.url {
            return None;
        }
        download.clone_from(was);
        Some(kept)
    }

    fn with_sysroot(&self, pins: &Pins) -> Option<Pins> {
        let mut kept = pins.clone();
        kept.distro.sysroot = with_same_names(&self.old.distro.sysroot, &pins.distro.sysroot)?;
        Some(kept)
    }

    fn with_distro_files(&self, pins: &Pins) -> Option<Pins> {
        let (fresh, old) = (&pins.distro, &self.old.distro);
        // Only the package manager knows whether an old file provides a name.
        if fresh.provided.iter().any(|wanted| self.is_asked_otherwise(&wanted.name)) {
            return None;
        }
        let mut kept = pins.clone();
        kept.distro.dependencies = with_same_names(&old.dependencies, &fresh.dependencies)?;
        // The recipe's packages were chosen to go with what comes before them.
        if !fresh.user_packages.is_empty() {
            kept.distro.user_packages = with_same_names(&old.user_packages, &fresh.user_packages)?;
        }
        // They tell how these files were chosen.
        kept.distro.warnings.clone_from(&old.warnings);
        Some(kept)
    }

    fn keeps_distro(&self, pins: &Pins) -> bool {
        pins.base == self.old.base && !self.update.moves(Part::Packages)
    }

    fn keeps_packages(&self) -> bool {
        packages(self.was) == packages(self.lock_key) && !self.update.moves(Part::Packages)
    }

    fn is_asked_otherwise(&self, name: &str) -> bool {
        let [dependencies, now] =
            [self.was, self.lock_key].map(|lock_key| packages(lock_key).iter().find(|it| it.name == name));
        dependencies != now
    }
}

fn packages(lock_key: &LockKey) -> &[Dependency] {
    lock_key.requirements.as_ref().map_or(&[], |requirements| &requirements.packages)
}

/// Each package of a part, and the folder that it is from: another distro's build has the same name.
fn places(selection: &Selection, owner: Option<Component>) -> BTreeSet<(&str, Option<&str>)> {
    let files =
        selection.nvidia.iter().filter(|package| package.component == owner).map(|package| &package.file);
    files
        .map(|file| (file.name.as_str(), file.download.url.rsplit_once('/').map(|(folder, _)| folder)))
        .collect()
}

fn namesake<'a>(package: &NvidiaPackage, selection: &'a Selection) -> Option<&'a NvidiaPackage> {
    selection.nvidia.iter().find(|other| other.file.name == package.file.name)
}

/// A source archive or release has a size only if it had to be downloaded for its checksum.
fn checksum_was_learnt(upstream_file: &Download) -> bool {
    upstream_file.size.is_some()
}

/// `old`, if it has the same packages as `fresh`.
fn with_same_names(old: &[PackageFile], fresh: &[PackageFile]) -> Option<Vec<PackageFile>> {
    old.iter().map(|file| &file.name).eq(fresh.iter().map(|file| &file.name)).then(|| old.to_vec())
}
