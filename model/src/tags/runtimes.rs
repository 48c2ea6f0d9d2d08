//! Which build of the runtime each CUDA release has.

use super::catalog::CATALOG;
use super::condition::Image;
use super::tag::{Library, Tag};
use super::values::Values;
use crate::arch::Arch;
use crate::flavor::Flavor;
use crate::version::Version;

/// The releases of a series that have tags, oldest first, each with the version of its cudart.
///
/// From 11 on, that is the same on every distro and platform.
pub fn runtimes(series: &Version) -> Vec<(Version, Version)> {
    let with_runtime = |release: &Version| {
        let (library, flavor) = (Library::Plain, Flavor::Base);
        let tag = Tag { release: release.clone(), distro: String::new(), library, flavor };
        let runtime = Values::of(&Image { tag, arch: Arch::Amd64 }).get("cudart").ok()?;
        Some((release.clone(), runtime.parse().ok()?))
    };
    let releases =
        CATALOG.listings.keys().filter(|release| release.starts_with(series) && *release != series);
    releases.filter_map(with_runtime).collect()
}
