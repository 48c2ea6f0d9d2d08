//! The lock: what each request of a build file resolved to. `docs/locking.md` describes the file.

mod changes;
#[cfg(test)]
mod coverage_tests;
mod dates;
mod file;
mod keep;
mod lock_keys;
mod naming;
#[cfg(test)]
mod tests;
mod v1;
mod validate;

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::Platform;
use itertools::Itertools;

pub use self::changes::changes;
pub use self::file::{LockError, MAX_BYTES};
pub use self::keep::{Keeper, Part, Stop, Unlockable, Update, Upstream, narrow};
pub use self::lock_keys::{Build, LockKey, ParsedBuildFile};
pub use self::naming::{file_name, lookalikes};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS};
use crate::pinned_image::PinnedImage;
use crate::request_error::listed;
use crate::resolution::{DistroFiles, Resolved, Selection, Toolchain};
use crate::tags::Rebuild;
use crate::timestamp::Timestamp;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lock {
    /// The ways in which the file is built. Entries that none of them needs are dropped.
    pub builds: BTreeSet<Build>,
    /// The platforms of the builders that have written this lock.
    pub builders: BTreeSet<Platform>,
    pub entries: Vec<Entry>,
    pub toolchains: BTreeMap<Arch, Toolchain>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub request: LockKey,
    /// When the pins last changed. Without it, the image has its base's date.
    pub changed: Option<Timestamp>,
    pub pins: Pins,
    /// For one of NVIDIA's tags that still exists: what to build on the day that it does not.
    pub when_rebuilt: Option<Pins>,
}

/// A [`Resolved`] without its toolchain, which all entries share.
#[derive(Debug, Clone, PartialEq)]
pub struct Pins {
    pub base: PinnedImage,
    pub rebuild: Option<Rebuild>,
    /// None for an image that a Dockerfile uses as it is.
    pub selection: Option<Selection>,
    pub distro: DistroFiles,
}

impl Lock {
    /// This lock, for these builds and this builder too, and no longer for those that the file has outgrown.
    pub fn widened(
        &self,
        subject: &ParsedBuildFile,
        builds: &[Build],
        builder: &Platform,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut all: Vec<_> = builds.iter().map(|build| subject.essential(build, builder)).try_collect()?;
        for recorded in self.builds.iter().filter(|build| subject.has_target(build)) {
            if let Some(build) = subject.carried_over(recorded, builds, builder)? {
                all.push(subject.essential(&build, builder)?);
            }
        }
        let mut platforms = BTreeMap::<Build, BTreeSet<Platform>>::new();
        for mut build in all {
            let own = std::mem::take(&mut build.platforms);
            platforms.entry(build).or_default().extend(own);
        }
        let builds = platforms.into_iter().map(|(build, platforms)| Build { platforms, ..build }).collect();
        let builders = self.builders.iter().chain([builder]).cloned().collect();
        Ok(Self { builds, builders, ..self.clone() })
    }

    /// What its builds need of `subject` as that is now.
    pub fn lock_keys(&self, subject: &ParsedBuildFile) -> Result<Vec<LockKey>, Vec<Diagnostic>> {
        let mut lock_keys = Vec::new();
        for (build, builder) in self.builds.iter().cartesian_product(&self.builders) {
            lock_keys.extend(subject.lock_keys(build, builder)?.own);
        }
        Ok(lock_keys.into_iter().unique_by(LockKey::key).collect())
    }

    pub fn entry(&self, lock_key: &LockKey) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.request == *lock_key)
    }

    /// A digest is that of the whole index, and what gpufile adds is for the baseline.
    fn entry_of_other_variant(&self, lock_key: &LockKey) -> Option<&Entry> {
        let arch = Arch::try_from(&lock_key.platform).ok()?;
        let is_sibling = |entry: &&Entry| {
            let LockKey { base, requirements, platform } = &entry.request;
            Arch::try_from(platform) == Ok(arch)
                && *base == lock_key.base
                && *requirements == lock_key.requirements
        };
        self.entries.iter().filter(is_sibling).min_by_key(|entry| &entry.request.platform)
    }

    /// As [`Lock::entry`], for any variant of the processor. The refusal says how the nearest entry differs.
    pub fn covering(&self, lock_key: &LockKey) -> Result<&Entry, String> {
        self.entry(lock_key).or_else(|| self.entry_of_other_variant(lock_key)).ok_or_else(|| {
            let requests = self.entries.iter().map(|entry| &entry.request);
            let differences =
                requests.clone().map(|locked| lock_key.differences(locked)).min_by_key(Vec::len);
            let platforms = requests
                .filter(|locked| lock_key.differences(locked).is_empty())
                .map(|locked| &locked.platform);
            let nearest = match differences {
                None => String::new(),
                Some(keys) if keys.is_empty() => format!(", only on {}", listed(platforms)),
                Some(keys) => format!(": the nearest entry differs in `{}`", keys.iter().join("`, `")),
            };
            format!("does not cover {} on {}{nearest}", lock_key.base, lock_key.platform)
        })
    }

    /// What it lacks for its own builds and these. One that names no platform means those that are locked.
    pub fn gaps(&self, subject: &ParsedBuildFile, builds: &[Build]) -> Result<Vec<String>, Vec<Diagnostic>> {
        let Some(builder) = self.builders.first() else { return Ok(vec!["covers nothing".to_owned()]) };
        let on_locked_platforms = |build: &Build| {
            let locked = self
                .builds
                .iter()
                .find(|locked| locked.target == build.target)
                .filter(|_| build.platforms.is_empty());
            Build { platforms: locked.unwrap_or(build).platforms.clone(), ..build.clone() }
        };
        let lock_keys = self
            .widened(subject, &builds.iter().map(on_locked_platforms).collect_vec(), builder)?
            .lock_keys(subject)?;
        Ok(lock_keys
            .iter()
            .filter_map(|lock_key| self.covering(lock_key).err())
            .take(MAX_DIAGNOSTICS)
            .unique()
            .collect())
    }

    /// None if the pins have no stack.
    pub fn resolved(&self, pins: &Pins, builder: &Platform) -> Result<Option<Resolved>, String> {
        let Pins { base, rebuild, selection: Some(selection), distro } = pins.clone() else {
            return Ok(None);
        };
        let toolchain = || {
            let toolchain = self.toolchains.get(&Arch::try_from(builder)?).cloned();
            toolchain.ok_or_else(|| format!("has no compiler for a {builder} builder"))
        };
        let toolchain = (!selection.builds.is_empty()).then(toolchain).transpose()?;
        Ok(Some(Resolved { base, rebuild, selection, distro, toolchain }))
    }
}

impl Entry {
    pub fn all_pins(&self) -> impl Iterator<Item = &Pins> {
        [&self.pins].into_iter().chain(&self.when_rebuilt)
    }

    pub fn rebuilt(&self) -> Option<&Pins> {
        self.all_pins().find(|pins| pins.rebuild.is_some())
    }
}

impl Pins {
    pub fn of_image(base: PinnedImage) -> Self {
        Self { base, rebuild: None, selection: None, distro: DistroFiles::default() }
    }

    pub fn compiles(&self) -> bool {
        self.selection.as_ref().is_some_and(|selection| !selection.builds.is_empty())
    }
}
