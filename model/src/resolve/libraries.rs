//! Chooses the version and build of each of NVIDIA's libraries beside CUDA.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::agreement::{Existing, agree, everywhere};
use crate::arch::Arch;
use crate::component::Component;
use crate::nvidia::cuda::Release;
use crate::nvidia::library::Offer;
use crate::nvidia::repository::Fit;
use crate::nvidia::{hardware, library};
use crate::problem::{Problem, listed};
use crate::request::Contents;
use crate::version::{Version, Wanted};

pub fn offers(component: Component, release: &Release) -> Vec<Offer> {
    component.library().map(|definition| library::offers(definition, release)).unwrap_or_default()
}

/// One version for all platforms, and each platform's build of it.
pub struct Chosen {
    pub version: Version,
    pub builds: BTreeMap<Arch, Offer>,
    pub warning: Option<Problem>,
    /// Every version that would have done, in the order of preference.
    pub ranked: Vec<Version>,
}

type Offers = BTreeMap<Arch, Vec<Offer>>;

/// Of the builds that the hardware can run, the one made for the nearest CUDA release, then the newest.
///
/// Nearness comes first because NVIDIA goes on building for old releases, whose builds lack code for newer GPUs.
pub fn choose(
    library: Component,
    contents: &Contents,
    cuda: &Version,
    releases: &BTreeMap<Arch, Release>,
) -> Result<Chosen, Problem> {
    let wanted = &contents.components[&library].version;
    let all: Offers = releases.iter().map(|(&arch, release)| (arch, offers(library, release))).collect();
    let for_any_hardware = nearest(library, wanted, cuda, &all)?;
    let obstacle = |offer: &Offer| {
        hardware::check_library(contents, library, &offer.version, offer.build.cuda_tag().as_ref(), cuda)
            .err()
    };
    let mut runnable = all;
    runnable.values_mut().for_each(|offers| offers.retain(|offer| obstacle(offer).is_none()));

    let mut chosen = nearest(library, wanted, cuda, &runnable).map_err(|refusal| {
        let Some(obstacle) = for_any_hardware.builds.values().find_map(obstacle) else { return refusal };
        let suitable = listed(everywhere(&versions(&runnable, Fit::WORST)));
        let message = format!("{}. Versions of {library} that would do: {suitable}", obstacle.message);
        Problem { message, ..obstacle }
    })?;
    chosen.warning = chosen.builds.values().find_map(|offer| {
        hardware::later_build_warning(contents, library, &offer.version, &offer.build.cuda_tag()?, cuda)
    });
    Ok(chosen)
}

fn nearest(library: Component, wanted: &Wanted, cuda: &Version, offers: &Offers) -> Result<Chosen, Problem> {
    let fits: BTreeSet<Fit> = offers.values().flatten().map(|offer| offer.fit).collect();
    let newest_first = |least| everywhere(&versions(offers, least)).into_iter().rev();
    let ranked = fits.into_iter().rev().flat_map(newest_first).filter(|version| wanted.accepts(version));
    let ranked = ranked.unique().collect_vec();
    let version = match ranked.first() {
        Some(version) => version.clone(),
        None => agree(library, wanted, &versions(offers, Fit::WORST), &format!(" for CUDA {cuda}"))?,
    };
    let best = |offers: &[Offer]| {
        offers.iter().filter(|offer| offer.version == version).max_by_key(|offer| offer.fit).cloned()
    };
    let builds = offers.iter().filter_map(|(&arch, offers)| Some((arch, best(offers)?))).collect();
    Ok(Chosen { version, builds, warning: None, ranked })
}

/// Those with a build that fits at least this well.
fn versions(offers: &Offers, least: Fit) -> Existing {
    let fitting = |offers: &[Offer]| {
        offers.iter().filter(|offer| offer.fit >= least).map(|offer| offer.version.clone()).collect_vec()
    };
    offers.iter().map(|(&arch, offers)| (arch, BTreeSet::from_iter(fitting(offers)))).collect()
}
