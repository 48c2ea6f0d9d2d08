//! Which tags can be rebuilt on which platforms.

use std::collections::{BTreeMap, BTreeSet};

use itertools::iproduct;

use super::catalog::{CATALOG, applying};
use super::condition::Image;
use super::tag::{Library, Tag};
use crate::arch::Arch;
use crate::flavor::Flavor;

const ARCHES: [Arch; 3] = [Arch::Amd64, Arch::Arm64, Arch::Ppc64le];

/// The recorded images that a rebuild is made from.
pub enum Origin {
    Recorded(Image),
    /// A tag on a platform that it never had.
    ConvertedFromRpm {
        /// Gives the names and paths.
        pattern: Image,
        /// Gives the versions, the architecture and the packages.
        fallback_distro: Image,
    },
}

pub fn origin(tag: &Tag, arch: Arch) -> Option<Origin> {
    let image = Image { tag: tag.clone(), arch };
    if is_recorded(&image) {
        return Some(Origin::Recorded(image));
    }
    let distro = applying(&CATALOG.lenders, &image).last()?.to_string();
    let fallback_distro = Image { tag: Tag { distro, ..tag.clone() }, arch };
    let pattern = Image { arch: Arch::Amd64, ..image };
    (is_recorded(&pattern) && is_recorded(&fallback_distro))
        .then_some(Origin::ConvertedFromRpm { pattern, fallback_distro })
}

pub fn platforms(tag: &Tag) -> BTreeSet<Arch> {
    ARCHES.into_iter().filter(|&arch| origin(tag, arch).is_some()).collect()
}

/// Every tag that can be rebuilt, oldest release first.
pub fn all() -> BTreeMap<Tag, BTreeSet<Arch>> {
    let mut tags = BTreeMap::new();
    for (release, listings) in &CATALOG.listings {
        for listing in listings {
            let flavors = [Flavor::Base, Flavor::Runtime, Flavor::Devel];
            for (distro, &library, flavor) in iproduct!(&listing.distros, &listing.libraries, flavors) {
                let tag = Tag { release: release.clone(), distro: distro.to_string(), library, flavor };
                tags.entry(tag).or_insert_with_key(platforms);
            }
        }
    }
    tags.retain(|_, platforms| !platforms.is_empty());
    tags
}

fn is_recorded(image: &Image) -> bool {
    let Tag { release, library, flavor, .. } = &image.tag;
    (*library == Library::Plain || *flavor != Flavor::Base)
        && CATALOG.listings.get(release).into_iter().flatten().any(|listing| listing.holds(image))
}
