//! The hosts with an older driver on which NVIDIA lets its images start.

use itertools::Itertools;

use super::catalog::CATALOG;
use super::condition::Image;
use super::coverage::origin;
use super::tag::{Library, Tag};
use super::values::Values;
use crate::arch::Arch;
use crate::catalog::Driver;
use crate::flavor::Flavor;
use crate::version::Version;

/// What follows `cuda>=` in the `NVIDIA_REQUIRE_CUDA` of any image of this series.
///
/// A series that is newer than the catalog gets the newest one's, and every later driver on the same brands.
pub fn older_hosts(cuda: &Version, arch: Arch) -> Vec<String> {
    let newest = CATALOG.listings.keys().next_back().expect("the catalog has tags");
    let series = cuda.series().min(newest.series());
    let values = images(&series, arch).map(|image| Values::of(&image)).collect_vec();
    let mut alternatives = Vec::new();
    for requirement in values.iter().filter_map(|values| values.get("require").ok()).unique() {
        alternatives.extend(requirement.split_whitespace().skip(1).map(str::to_owned));
    }
    if let Some(branch) = Driver::first_reporting(&series).filter(|_| cuda.series() > series) {
        let brands = alternatives.iter().filter_map(|text| text.split(',').next()).unique();
        let later = brands.map(|brand| format!("{brand},driver>={branch}")).collect_vec();
        alternatives.extend(later);
    }
    alternatives.into_iter().unique().collect()
}

/// One for each release and distro, the newest release first.
fn images(series: &Version, arch: Arch) -> impl Iterator<Item = Image> {
    let releases = CATALOG.listings.iter().rev().filter(|(release, _)| release.starts_with(series));
    let tags = releases.flat_map(|(release, listings)| {
        listings.iter().flat_map(|listing| &listing.distros).unique().map(|distro| Tag {
            release: release.clone(),
            distro: distro.to_string(),
            library: Library::Plain,
            flavor: Flavor::Base,
        })
    });
    tags.filter(move |tag| origin(tag, arch).is_some()).map(move |tag| Image { tag, arch })
}
