//! What to offer in place of a tag that cannot be rebuilt.

use std::cmp::Ordering;

use itertools::Itertools;

use super::coverage;
use super::tag::{Library, Tag};
use crate::arch::Arch;

const OFFERS: usize = 3;

/// Best first. `wanted` is None if `written` does not have the form of a tag.
pub fn nearest(written: &str, wanted: Option<&Tag>, arch: Arch) -> Vec<Tag> {
    let on_platform = coverage::all().into_iter().filter(|(_, platforms)| platforms.contains(&arch));
    // Newest first, which settles ties.
    let mut tags = on_platform.map(|(tag, _)| tag).rev().collect_vec();
    match wanted {
        Some(wanted) => tags.sort_by_cached_key(|tag| distance(wanted, tag)),
        None => tags.sort_by_cached_key(|tag| strsim::levenshtein(written, &tag.to_string())),
    }
    tags.truncate(OFFERS);
    tags
}

/// Roughly how much a Dockerfile would notice the change, then how far apart the releases are.
fn distance(wanted: &Tag, tag: &Tag) -> (usize, [u32; 2]) {
    let release = match (&wanted.release, &tag.release) {
        (a, b) if b.starts_with(a) => 0,
        (a, b) if a.series() == b.series() => 1,
        (a, b) if a.major() == b.major() => 4,
        _ => 8,
    };
    let library = match (wanted.library, tag.library) {
        (a, b) if a == b => 0,
        (Library::Cudnn(_), Library::Cudnn(_)) | (Library::Plain, _) => 2,
        _ => 9,
    };
    let distro = match wanted.distro.as_str() {
        "" => usize::from(!tag.distro.starts_with("ubuntu")),
        name if name == tag.distro => 0,
        name if strsim::damerau_levenshtein(name, &tag.distro) <= 2 => 2,
        _ if wanted.family() == tag.family() => 3,
        _ => 6,
    };
    let flavor = match (tag.flavor as usize).checked_sub(wanted.flavor as usize) {
        Some(0) => 0,
        Some(steps_up) => 4 + steps_up,
        None => 10,
    };
    let order = [
        wanted.release.major().abs_diff(tag.release.major()),
        match wanted.release.major().cmp(&tag.release.major()) {
            Ordering::Less => tag.release.minor(),
            Ordering::Equal => wanted.release.minor().abs_diff(tag.release.minor()),
            Ordering::Greater => u32::MAX - tag.release.minor(),
        },
    ];
    (release + library + distro + flavor, order)
}
