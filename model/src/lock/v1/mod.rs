//! Format 1 of the lock. Users keep these files: the quoted names here, and their order, never change.
//!
//! A new member is `or default`, and an older gpufile refuses just the locks that have it. A change that
//! it could not see, such as a new meaning for an old member, raises [`REVISION`].

mod convert;
mod files;
mod pins;
mod requests;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeMap;

use gpufile_oci::Platform;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::convert::Written;
use self::convert::is_default;
pub use self::pins::Entry;
use self::pins::Toolchain;
use self::requests::Build;
pub use self::requests::Requirements;
use self::text::Known;
use super::Lock;
use crate::arch::Arch;

pub const FORMAT: u32 = 1;
/// The highest that can be read. A lock is written with the lowest that it needs.
pub const REVISION: u32 = 0;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    format: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    revision: u32,
    builds: Vec<Build>,
    builders: Vec<Platform>,
    entries: Vec<Entry>,
    #[serde(default, skip_serializing_if = "is_default")]
    toolchains: BTreeMap<Known<Arch>, Toolchain>,
}

impl Written<Lock> for File {
    fn of(Lock { builds, builders, entries, toolchains }: &Lock) -> Self {
        let sorted = entries.iter().sorted_by_cached_key(|entry| entry.request.key());
        Self {
            format: FORMAT,
            revision: 0,
            builds: Written::of(builds),
            builders: Written::of(builders),
            entries: sorted.map(Entry::of).collect(),
            toolchains: Written::of(toolchains),
        }
    }

    fn read(self) -> Result<Lock, String> {
        let read_entry = |entry: Entry| {
            let heading = entry.heading();
            entry.read().map_err(|why| format!("in {heading}, {why}"))
        };
        Ok(Lock {
            builds: self.builds.read()?,
            builders: self.builders.read()?,
            entries: self.entries.into_iter().map(read_entry).try_collect()?,
            toolchains: self.toolchains.read()?,
        })
    }
}
