//! The lock: what each request of a build file resolved to. `docs/locking.md` describes the file.

mod changes;
#[cfg(test)]
mod coverage_tests;
mod dates;
mod file;
mod keep;
mod naming;
mod soundness;
#[cfg(test)]
mod tests;
mod v1;
mod wants;

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::Platform;
use itertools::Itertools;

pub use self::changes::changes;
pub use self::file::{LockError, MAX_BYTES};
pub use self::keep::{Keeper, Part, Stop, Unlockable, Update, Upstream, narrow};
pub use self::naming::{file_name, lookalikes};
pub use self::wants::{Build, Subject, Want};
use crate::arch::Arch;
use crate::diagnostic::{MAX_MISTAKES, Mistake};
use crate::pinned_image::PinnedImage;
use crate::problem::listed;
use crate::resolution::{DistroFiles, Resolved, Stack, Toolchain};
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
    pub request: Want,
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
    pub stack: Option<Stack>,
    pub distro: DistroFiles,
}

impl Lock {
    /// This lock, for these builds and this builder too, and no longer for those that the file has outgrown.
    pub fn widened(
        &self,
        subject: &Subject,
        builds: &[Build],
        builder: &Platform,
    ) -> Result<Self, Vec<Mistake>> {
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
    pub fn wants(&self, subject: &Subject) -> Result<Vec<Want>, Vec<Mistake>> {
        let mut wants = Vec::new();
        for (build, builder) in self.builds.iter().cartesian_product(&self.builders) {
            wants.extend(subject.wants(build, builder)?.own);
        }
        Ok(wants.into_iter().unique_by(Want::key).collect())
    }

    pub fn entry(&self, want: &Want) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.request == *want)
    }

    /// A digest is that of the whole index, and what gpufile adds is for the baseline.
    fn entry_of_other_variant(&self, want: &Want) -> Option<&Entry> {
        let arch = Arch::try_from(&want.platform).ok()?;
        let is_sibling = |entry: &&Entry| {
            let Want { base, contents, platform } = &entry.request;
            Arch::try_from(platform) == Ok(arch) && *base == want.base && *contents == want.contents
        };
        self.entries.iter().filter(is_sibling).min_by_key(|entry| &entry.request.platform)
    }

    /// As [`Lock::entry`], for any variant of the processor. The refusal says how the nearest entry differs.
    pub fn covering(&self, want: &Want) -> Result<&Entry, String> {
        self.entry(want).or_else(|| self.entry_of_other_variant(want)).ok_or_else(|| {
            let requests = self.entries.iter().map(|entry| &entry.request);
            let differences = requests.clone().map(|locked| want.differences(locked)).min_by_key(Vec::len);
            let platforms =
                requests.filter(|locked| want.differences(locked).is_empty()).map(|locked| &locked.platform);
            let nearest = match differences {
                None => String::new(),
                Some(keys) if keys.is_empty() => format!(", only on {}", listed(platforms)),
                Some(keys) => format!(": the nearest entry differs in `{}`", keys.iter().join("`, `")),
            };
            format!("does not cover {} on {}{nearest}", want.base, want.platform)
        })
    }

    /// What it lacks for its own builds and these. One that names no platform means those that are locked.
    pub fn gaps(&self, subject: &Subject, builds: &[Build]) -> Result<Vec<String>, Vec<Mistake>> {
        let Some(builder) = self.builders.first() else { return Ok(vec!["covers nothing".to_owned()]) };
        let on_locked_platforms = |build: &Build| {
            let locked = self
                .builds
                .iter()
                .find(|locked| locked.target == build.target)
                .filter(|_| build.platforms.is_empty());
            Build { platforms: locked.unwrap_or(build).platforms.clone(), ..build.clone() }
        };
        let wants = self
            .widened(subject, &builds.iter().map(on_locked_platforms).collect_vec(), builder)?
            .wants(subject)?;
        Ok(wants.iter().filter_map(|want| self.covering(want).err()).take(MAX_MISTAKES).unique().collect())
    }

    /// None if the pins have no stack.
    pub fn resolved(&self, pins: &Pins, builder: &Platform) -> Result<Option<Resolved>, String> {
        let Pins { base, rebuild, stack: Some(stack), distro } = pins.clone() else { return Ok(None) };
        let toolchain = || {
            let toolchain = self.toolchains.get(&Arch::try_from(builder)?).cloned();
            toolchain.ok_or_else(|| format!("has no compiler for a {builder} builder"))
        };
        let toolchain = (!stack.builds.is_empty()).then(toolchain).transpose()?;
        Ok(Some(Resolved { base, rebuild, stack, distro, toolchain }))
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
        Self { base, rebuild: None, stack: None, distro: DistroFiles::default() }
    }

    pub fn compiles(&self) -> bool {
        self.stack.as_ref().is_some_and(|stack| !stack.builds.is_empty())
    }
}
