//! Takes back the old files of each part that is not to move, as far as they satisfy the request.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};

use super::Keeper;
use super::update::{Part, Update};
use crate::component::Component;
use crate::lock::wants::Want;
use crate::lock::{Entry, Pins};
use crate::package::{PackageFile, Relation};
use crate::resolution::{Stack, VendorPackage};

impl Keeper<'_> {
    /// The old entry, if it was resolved again only to learn about its base, and that bears it out.
    pub(super) fn confirmed(&self, fresh: &Entry) -> Option<Entry> {
        let mut entry =
            self.old.entry(&fresh.request).filter(|_| !self.update.touches(&fresh.request))?.clone();
        for (pins, fresh) in chain([&mut entry.pins], &mut entry.when_rebuilt).zip(fresh.all_pins()) {
            if let Some((stack, fresh_stack)) = pins.stack.as_mut().zip(fresh.stack.as_ref()) {
                stack.base.clone_from(&fresh_stack.base);
                pins.distro.provided.clone_from(&fresh.distro.provided);
            }
        }
        entry.satisfies().is_ok().then_some(entry)
    }

    /// `entry` is fresh, and satisfies its request. So it does afterwards.
    pub(super) fn keep_files(&self, Entry { request, pins, when_rebuilt, .. }: &mut Entry) {
        for (pins, rebuilt) in chain([(pins, false)], when_rebuilt.iter_mut().map(|pins| (pins, true))) {
            if let Some((was, old)) = self.predecessor(request, rebuilt) {
                Succession { was, old, want: request, update: self.update }.keep_in(pins);
            }
        }
    }
}

impl Entry {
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
        let mut adopt = |proposal: &dyn Fn(&Pins) -> Option<Pins>| {
            if let Some(kept) = proposal(pins).filter(|kept| kept.satisfies(self.want).is_ok()) {
                *pins = kept;
            }
        };
        for owner in Component::iter().map(Some).chain([None]) {
            adopt(&|pins| self.with_vendor_files(pins, owner));
        }
        for component in Component::iter() {
            adopt(&|pins| self.with_upstream_file(pins, component));
        }
        adopt(&|pins| self.with_sysroot(pins));
        adopt(&|pins| self.with_distro_files(pins));
    }

    /// Files of one part depend on each other's exact versions, so one that gains or loses a package moves whole.
    fn with_vendor_files(&self, pins: &Pins, owner: Option<Component>) -> Option<Pins> {
        let (stack, old_stack) = (pins.stack.as_ref()?, self.old.stack.as_ref()?);
        let same_version = |component| stack.versions.get(&component) == old_stack.versions.get(&component);
        let stays = |component| same_version(component) && !self.update.moves(Part::Component(component));
        // The recipe's own choice from NVIDIA may be tied to any component's build.
        let part_stays = owner.map_or_else(|| self.keeps_packages() && Component::iter().all(stays), stays);
        let same_cuda = same_version(Component::CUDA) && pins.rebuild == self.old.rebuild;
        if !(part_stays && same_cuda && places(stack, owner) == places(old_stack, owner)) {
            return None;
        }
        let old_file = |name: &str| old_stack.vendor.iter().find(|was| was.file.name == name);
        // What the recipe's `packages` decides anew takes along what has the same version.
        let is_decided_anew = |package: &&VendorPackage| {
            let is_recipes = package.component.is_none() && owner.is_some();
            let is_new =
                old_file(&package.file.name).is_none_or(|was| was.file.version != package.file.version);
            is_new && (self.is_asked_otherwise(&package.file.name) || (is_recipes && !self.keeps_packages()))
        };
        let anew =
            stack.vendor.iter().filter(is_decided_anew).map(|package| &package.file.version).collect_vec();
        let mut kept = pins.clone();
        for package in &mut kept.stack.as_mut()?.vendor {
            if package.component == owner && !anew.contains(&&package.file.version) {
                package.clone_from(old_file(&package.file.name)?);
            }
        }
        Some(kept)
    }

    /// Where upstream publishes no checksum, the lock's is all that says what the file was.
    fn with_upstream_file(&self, pins: &Pins, component: Component) -> Option<Pins> {
        let was = self.old.stack.as_ref()?.upstream_file(component)?;
        let mut kept = pins.clone();
        let stack = kept.stack.as_mut()?;
        let sources = stack.builds.iter_mut().map(|build| (build.component, &mut build.source));
        let assets = stack.prebuilt.iter_mut().map(|prebuilt| (prebuilt.component, &mut prebuilt.asset));
        let (_, download) = sources.chain(assets).find(|(own, _)| *own == component)?;
        let stays = download.size.is_some() && download.url == was.url;
        download.clone_from(was);
        (stays && !self.update.moves(Part::Component(component))).then_some(kept)
    }

    fn with_sysroot(&self, pins: &Pins) -> Option<Pins> {
        let mut kept = pins.clone();
        (self.keeps_distro(pins) && take_back(&mut kept.distro.sysroot, &self.old.distro.sysroot))
            .then_some(kept)
    }

    fn with_distro_files(&self, pins: &Pins) -> Option<Pins> {
        let (mut kept, old) = (pins.clone(), &self.old.distro);
        let distro = &mut kept.distro;
        // Only the package manager knows whether an old file provides a name.
        let knows_providers = !distro.provided.iter().any(|wanted| self.is_asked_otherwise(&wanted.name));
        // The recipe's packages were chosen to go with what comes before them.
        let is_whole = take_back(&mut distro.before, &old.before)
            && (distro.after.is_empty() || take_back(&mut distro.after, &old.after));
        // They tell how these files were chosen.
        distro.warnings.clone_from(&old.warnings);
        (self.keeps_distro(pins) && knows_providers && is_whole).then_some(kept)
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

/// Does so only if both lists have the same packages.
fn take_back(new: &mut Vec<PackageFile>, old: &[PackageFile]) -> bool {
    let same_names = new.iter().map(|file| &file.name).eq(old.iter().map(|file| &file.name));
    if same_names {
        *new = old.to_vec();
    }
    same_names
}
