//! Chooses the version and build of each of NVIDIA's libraries beside CUDA.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::agreement::{Existing, agree, everywhere};
use crate::arch::Arch;
use crate::component::Component;
use crate::nvidia::cuda::CudaRelease;
use crate::nvidia::library::Candidate;
use crate::nvidia::repository::CudaMatch;
use crate::nvidia::{hardware, library};
use crate::request::Requirements;
use crate::request_error::{RequestError, listed};
use crate::version::{Version, VersionReq};

pub fn candidates(component: Component, release: &CudaRelease) -> Vec<Candidate> {
    component.library().map(|definition| library::candidates(definition, release)).unwrap_or_default()
}

/// One version for all platforms, and each platform's build of it.
pub struct Chosen {
    pub version: Version,
    pub builds: BTreeMap<Arch, Candidate>,
    pub warning: Option<RequestError>,
    /// Every version that would have done, in the order of preference.
    pub ranked: Vec<Version>,
}

type Candidates = BTreeMap<Arch, Vec<Candidate>>;

/// Of the builds that the hardware can run, the one made for the nearest CUDA release, then the newest.
///
/// Nearness comes first because NVIDIA goes on building for old releases, whose builds lack code for newer GPUs.
pub fn choose(
    library: Component,
    requirements: &Requirements,
    cuda: &Version,
    releases: &BTreeMap<Arch, CudaRelease>,
) -> Result<Chosen, RequestError> {
    let wanted = &requirements.components[&library].version;
    let all: Candidates =
        releases.iter().map(|(&arch, release)| (arch, candidates(library, release))).collect();
    let for_any_hardware = nearest(library, wanted, cuda, &all)?;
    let obstacle = |candidate: &Candidate| {
        hardware::check_library(
            requirements,
            library,
            &candidate.version,
            candidate.build.cuda_tag().as_ref(),
            cuda,
        )
        .err()
    };
    let mut runnable = all;
    runnable.values_mut().for_each(|candidates| candidates.retain(|candidate| obstacle(candidate).is_none()));

    let mut chosen = nearest(library, wanted, cuda, &runnable).map_err(|refusal| {
        let Some(obstacle) = for_any_hardware.builds.values().find_map(obstacle) else { return refusal };
        let suitable = listed(everywhere(&versions(&runnable, CudaMatch::WORST)));
        let message = format!("{}. Versions of {library} that would do: {suitable}", obstacle.message);
        RequestError { message, ..obstacle }
    })?;
    chosen.warning = chosen.builds.values().find_map(|candidate| {
        hardware::later_build_warning(
            requirements,
            library,
            &candidate.version,
            &candidate.build.cuda_tag()?,
            cuda,
        )
    });
    Ok(chosen)
}

fn nearest(
    library: Component,
    wanted: &VersionReq,
    cuda: &Version,
    candidates: &Candidates,
) -> Result<Chosen, RequestError> {
    let fits: BTreeSet<CudaMatch> = candidates.values().flatten().map(|candidate| candidate.fit).collect();
    let newest_first = |least| everywhere(&versions(candidates, least)).into_iter().rev();
    let ranked = fits.into_iter().rev().flat_map(newest_first).filter(|version| wanted.accepts(version));
    let ranked = ranked.unique().collect_vec();
    let version = match ranked.first() {
        Some(version) => version.clone(),
        None => {
            agree(library, wanted, &versions(candidates, CudaMatch::WORST), &format!(" for CUDA {cuda}"))?
        }
    };
    let best = |candidates: &[Candidate]| {
        candidates
            .iter()
            .filter(|candidate| candidate.version == version)
            .max_by_key(|candidate| candidate.fit)
            .cloned()
    };
    let builds =
        candidates.iter().filter_map(|(&arch, candidates)| Some((arch, best(candidates)?))).collect();
    Ok(Chosen { version, builds, warning: None, ranked })
}

/// Those with a build that fits at least this well.
fn versions(candidates: &Candidates, least: CudaMatch) -> Existing {
    let fitting = |candidates: &[Candidate]| {
        candidates
            .iter()
            .filter(|candidate| candidate.fit >= least)
            .map(|candidate| candidate.version.clone())
            .collect_vec()
    };
    candidates.iter().map(|(&arch, candidates)| (arch, BTreeSet::from_iter(fitting(candidates)))).collect()
}
