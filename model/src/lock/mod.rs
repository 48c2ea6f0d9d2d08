//! The lock: what each request of a build file resolved to. `docs/locking.md` describes the file.
//!
//! Users keep these files, so every type that is serialised in one is a released format.

mod changes;
#[cfg(test)]
mod coverage_tests;
mod dates;
mod keep;
mod naming;
mod soundness;
#[cfg(test)]
mod tests;
mod wants;

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::Platform;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::changes::changes;
pub use self::keep::{Keeper, Part, Stop, Unlockable, Update, Upstream, narrow};
pub use self::naming::{file_name, lookalikes};
pub use self::wants::{Build, Subject, Want};
use crate::arch::Arch;
use crate::diagnostic::{MAX_MISTAKES, Mistake};
use crate::limits::{abridged, at_most};
use crate::pinned_image::PinnedImage;
use crate::problem::listed;
use crate::resolution::{DistroFiles, Resolved, Stack, Toolchain};
use crate::tags::Rebuild;
use crate::timestamp::Timestamp;

const FORMAT: u32 = 1;
pub const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: Format,
    /// The ways in which the file is built. Entries that none of them needs are dropped.
    pub builds: BTreeSet<Build>,
    /// The platforms of the builders that have written this lock.
    pub builders: BTreeSet<Platform>,
    pub entries: Vec<Entry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub toolchains: BTreeMap<Arch, Toolchain>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Entry {
    pub request: Want,
    /// When the pins last changed. Without it, the image has its base's date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Timestamp>,
    pub pins: Pins,
    /// For one of NVIDIA's tags that still exists: what to build on the day that it does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when_rebuilt: Option<Pins>,
}

/// A [`Resolved`] without its toolchain, which all entries share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    pub base: PinnedImage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebuild: Option<Rebuild>,
    /// None for an image that a Dockerfile uses as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<Stack>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub distro: DistroFiles,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Always [`FORMAT`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Format;

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        if number == FORMAT { Ok(Self) } else { Err(format!("there is no format {number}")) }
    }
}

impl From<Format> for u32 {
    fn from(Format: Format) -> Self {
        FORMAT
    }
}

/// All that a lock from a newer gpufile is sure to have.
#[derive(Deserialize)]
struct AnyFormat {
    format: u32,
}

impl Lock {
    pub fn parse(name: &str, data: &[u8]) -> Result<Self, String> {
        let refusal =
            |why: &str| abridged(format!("{name} {why}; restore it, or delete it and run `gpufile lock`"));
        let damaged = |why: String| refusal(&format!("is damaged ({why})"));
        let too_large = |excess| format!("{name} has {excess}; lock fewer builds, or split the build file");
        at_most(MAX_BYTES, data.len(), "bytes").map_err(too_large)?;
        let text = std::str::from_utf8(data).map_err(|_| refusal("is not UTF-8 text"))?;
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Err(refusal("is empty, as it is after a shell has redirected output into it"));
        }
        if let Some(conflict) = Mistake::of_merge(text) {
            return Err(format!("{}; take one side whole, then run `gpufile lock`", conflict.describe(name)));
        }
        let lock: Self = serde_json::from_str(text).map_err(|error| match serde_json::from_str(text) {
            Ok(AnyFormat { format }) if format > FORMAT => {
                format!("{name} has format {format}, from a newer gpufile; this one reads up to {FORMAT}")
            }
            _ => damaged(error.to_string()),
        })?;
        lock.check_limits().map_err(too_large)?;
        lock.check_soundness().map_err(damaged)?;
        Ok(lock)
    }

    /// The same lock always gives the same text.
    pub fn to_text(&self) -> String {
        let mut sorted = self.clone();
        sorted.entries.sort_by_cached_key(|entry| entry.request.key());
        serde_json::to_string_pretty(&sorted).expect("a lock has only text keys") + "\n"
    }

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
