//! Takes back the old files of each part that is not to move, as far as they satisfy the request.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};

use super::Keeper;
use super::update::{Part, Update};
use crate::component::Component;
use crate::download::Download;
use crate::lock::wants::Want;
use crate::lock::{Entry, Pins};
use crate::package::{PackageFile, Relation};
use crate::resolution::{Stack, VendorPackage};

impl Keeper<'_> {
    /// `entry` is fresh, and satisfies its request. So it does afterwards.
    pub(super) fn keep_files(&self, entry: &mut Entry) {
        let want = &entry.request;
        if let Some((was, old)) = self.predecessor(want, false) {
            Succession { was, old, want, update: self.update }.keep_in(&mut entry.pins);
        }
        if let Some(rebuilt) = &mut entry.when_rebuilt
            && let Some((was, old)) = self.predecessor(want, true)
        {
            Succession { was, old, want, update: self.update }.keep_in(rebuilt);
        }
    }
}

impl Entry {
    /// With what `fresh` has learnt about the base.
    pub(super) fn with_facts_of(&self, fresh: &Self) -> Self {
        let mut entry = self.clone();
        for (pins, fresh) in chain([&mut entry.pins], &mut entry.when_rebuilt).zip(fresh.all_pins()) {
            if let (Some(stack), Some(fresh_stack)) = (&mut pins.stack, &fresh.stack) {
                stack.base.clone_from(&fresh_stack.base);
                pins.distro.provided.clone_from(&fresh.distro.provided);
            }
        }
        entry
    }

    /// What they record of the base, or warn of, makes no difference to the image.
    pub(in crate::lock) fn has_same_files(&self, other: &Self) -> bool {
        let without_facts = |pins: &Pins| {
            let mut pins = pins.clone();
            if let Some(stack) = &mut pins.stack {
                stack.base = None;
                stack.warnings.clear();
            }
            pins.distro.warnings.clear();
            pins.distro.provided.clear();
            pins
        };
        self.all_pins().map(without_facts).eq(other.all_pins().map(without_facts))
    }
}

struct Succession<'a> {
    was: &'a Want,
    old: &'a Pins,
    want: &'a Want,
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
            && kept.satisfies(self.want).is_ok()
        {
            *pins = kept;
        }
    }

    /// Files of one part depend on each other's exact versions, so one that gains or loses a package moves whole.
    fn with_vendor_files(&self, pins: &Pins, owner: Option<Component>) -> Option<Pins> {
        let (stack, old_stack) = (pins.stack.as_ref()?, self.old.stack.as_ref()?);
        if pins.rebuild != self.old.rebuild || !self.part_stays(owner, stack, old_stack) {
            return None;
        }
        // What the recipe's `packages` decides anew takes along what has the same version.
        let anew = stack.vendor.iter().filter(|package| self.is_decided_anew(package, owner, old_stack));
        let moving_versions = anew.map(|package| &package.file.version).collect_vec();
        let mut kept = pins.clone();
        for package in &mut kept.stack.as_mut()?.vendor {
            if package.component == owner && !moving_versions.contains(&&package.file.version) {
                package.clone_from(namesake(package, old_stack)?);
            }
        }
        Some(kept)
    }

    fn part_stays(&self, owner: Option<Component>, stack: &Stack, old_stack: &Stack) -> bool {
        let same_version = |component| stack.versions.get(&component) == old_stack.versions.get(&component);
        let stays = |component| same_version(component) && !self.update.moves(Part::Component(component));
        if !same_version(Component::CUDA) || places(stack, owner) != places(old_stack, owner) {
            return false;
        }
        match owner {
            Some(component) => stays(component),
            // The recipe's own choice from NVIDIA may be tied to any component's build.
            None => self.keeps_packages() && Component::iter().all(stays),
        }
    }

    fn is_decided_anew(&self, package: &VendorPackage, owner: Option<Component>, old_stack: &Stack) -> bool {
        if namesake(package, old_stack).is_some_and(|was| was.file.version == package.file.version) {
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
        let was = self.old.stack.as_ref()?.upstream_file(component)?;
        let mut kept = pins.clone();
        let stack = kept.stack.as_mut()?;
        let sources = stack.builds.iter_mut().map(|build| (build.component, &mut build.source));
        let assets = stack.prebuilt.iter_mut().map(|prebuilt| (prebuilt.component, &mut prebuilt.asset));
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
        kept.distro.before = with_same_names(&old.before, &fresh.before)?;
        // The recipe's packages were chosen to go with what comes before them.
        if !fresh.after.is_empty() {
            kept.distro.after = with_same_names(&old.after, &fresh.after)?;
        }
        // They tell how these files were chosen.
        kept.distro.warnings.clone_from(&old.warnings);
        Some(kept)
    }

    fn keeps_distro(&self, pins: &Pins) -> bool {
        pins.base == self.old.base && !self.update.moves(Part::Packages)
    }

    fn keeps_packages(&self) -> bool {
        packages(self.was) == packages(self.want) && !self.update.moves(Part::Packages)
    }

    fn is_asked_otherwise(&self, name: &str) -> bool {
        let [before, now] =
            [self.was, self.want].map(|want| packages(want).iter().find(|it| it.name == name));
        before != now
    }
}

fn packages(want: &Want) -> &[Relation] {
    want.contents.as_ref().map_or(&[], |contents| &contents.packages)
}

/// Each package of a part, and the folder that it is from: another distro's build has the same name.
fn places(stack: &Stack, owner: Option<Component>) -> BTreeSet<(&str, Option<&str>)> {
    let files = stack.vendor.iter().filter(|package| package.component == owner).map(|package| &package.file);
    files
        .map(|file| (file.name.as_str(), file.download.url.rsplit_once('/').map(|(folder, _)| folder)))
        .collect()
}

fn namesake<'a>(package: &VendorPackage, stack: &'a Stack) -> Option<&'a VendorPackage> {
    stack.vendor.iter().find(|other| other.file.name == package.file.name)
}

/// A source archive or release has a size only if it had to be downloaded for its checksum.
fn checksum_was_learnt(upstream_file: &Download) -> bool {
    upstream_file.size.is_some()
}

/// `old`, if it has the same packages as `fresh`.
fn with_same_names(old: &[PackageFile], fresh: &[PackageFile]) -> Option<Vec<PackageFile>> {
    old.iter().map(|file| &file.name).eq(fresh.iter().map(|file| &file.name)).then(|| old.to_vec())
}
