//! What a lock must meet beyond its types. It may have been edited or merged, and planning trusts it.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Entry, Lock};
use crate::limits::{TooMany, at_most};
use crate::package::{FileContents, ImageFile};
use crate::resolution::Selection;

const MAX_BUILDS: usize = 1000;
const MAX_ENTRIES: usize = 2000;
/// Of builders, and of one build.
const MAX_PLATFORMS: usize = 16;
/// Of one build.
const MAX_ARGUMENTS: usize = 100;
/// Of one entry, in which each is a layer.
const MAX_ARCHIVES: usize = 16;

impl Lock {
    pub(super) fn check_limits(&self) -> Result<(), TooMany> {
        at_most(MAX_BUILDS, self.builds.len(), "builds")?;
        at_most(MAX_ENTRIES, self.entries.len(), "entries")?;
        at_most(MAX_PLATFORMS, self.builders.len(), "builders")?;
        for build in &self.builds {
            at_most(MAX_PLATFORMS, build.platforms.len(), "platforms in one build")?;
            at_most(MAX_ARGUMENTS, build.args.len(), "arguments in one build")?;
        }
        let mut selections = self.entries.iter().flat_map(Entry::all_pins).flat_map(|pins| &pins.selection);
        selections.try_for_each(|selection| {
            at_most(MAX_ARCHIVES, selection.archives.len(), "archives in one entry")
        })
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let mut seen = HashMap::new();
        for entry in &self.entries {
            let is_contradicted = seen.insert(entry.request.key(), entry).is_some_and(|twin| twin != entry);
            let has_digests = entry.all_pins().all(|pins| pins.base.digest.is_some());
            let checked = require(!is_contradicted, "there are two, and they differ")
                .and(require(has_digests, "the base has no digest"));
            let request = &entry.request;
            checked
                .map_err(|why| format!("in the entry for {} on {}, {why}", request.base, request.platform))?;
        }
        for (builder, toolchain) in &self.toolchains {
            require(toolchain.platform == *builder, "a compiler is listed under another platform")?;
        }
        Ok(())
    }
}

pub(super) fn check_components(selection: &Selection) -> Result<(), String> {
    let compiled = selection.builds.iter().map(|build| build.component);
    let made = compiled.chain(selection.prebuilt.iter().map(|release| release.component)).collect_vec();
    require(made.iter().all_unique(), "a component is there twice")?;
    made.iter().try_for_each(|component| {
        require(!component.is_from_nvidia(), &format!("{component} comes only from NVIDIA"))?;
        require(selection.versions.contains_key(component), &format!("{component} has no version"))
    })
}

pub(super) fn check_file(file: &ImageFile) -> Result<(), String> {
    let is_readable = file.contents == FileContents::Withheld || file.bytes().is_ok();
    require(is_readable && file.mode <= 0o777, &format!("{} has impossible contents or mode", file.path))
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
