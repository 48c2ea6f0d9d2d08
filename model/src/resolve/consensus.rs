//! One version of a component for all targets of a build.
//!
//! Each target is resolved, and cached, on its own. It tells what else it could have taken, so that those
//! which differ can be resolved again with a version that suits them all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::agreement::everywhere;
use super::choice::Choice;
use super::start::BaseState;
use crate::arch::Arch;
use crate::component::Component;
use crate::nvidia::{cuda, hardware};
use crate::package::Family;
use crate::request::Requirements;
use crate::request_error::{RequestError, listed};
use crate::resolution::DistroFiles;
use crate::version::{Version, VersionReq};

/// The libraries that exist depend on the CUDA release, so that is settled first.
pub fn rounds() -> [Vec<Component>; 2] {
    [vec![Component::CUDA], Component::libraries().map(|(library, _)| library).collect()]
}

/// The versions of a component that a target can have on all of its platforms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Possible {
    /// Its base has this one, which stays.
    Held(Version),
    /// The best first, which is the one that it took.
    Offered(Vec<Version>),
}

pub type Possibilities = BTreeMap<Component, Possible>;

/// One target of a build.
pub struct Party<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub requirements: &'a Requirements,
    pub possible: &'a Possibilities,
}

#[derive(Debug)]
pub struct Disagreement {
    /// The place of the party whose line is to blame.
    pub party: usize,
    pub problem: RequestError,
}

impl Possible {
    fn taken(&self) -> Option<&Version> {
        match self {
            Self::Held(version) => Some(version),
            Self::Offered(versions) => versions.first(),
        }
    }
}

impl Party<'_> {
    /// Parties for which this is the same get the same version.
    fn way_of_asking(&self, component: Component) -> Option<(&VersionReq, Option<&Version>)> {
        let wanted = &self.requirements.components.get(&component)?.version;
        let cuda = self.possible.get(&Component::CUDA).and_then(Possible::taken);
        if component.takes_any_of_base(wanted)
            && matches!(self.possible.get(&component), Some(Possible::Held(_)))
        {
            return None;
        }
        Some((wanted, cuda.filter(|_| component != Component::CUDA)))
    }

    /// Its contents with every version written out, so that a later index moves no other.
    fn taking(&self, agreed: &BTreeMap<Component, Version>) -> Requirements {
        let mut requirements = self.requirements.clone();
        for (component, request) in &mut requirements.components {
            let Some(offered @ Possible::Offered(_)) = self.possible.get(component) else { continue };
            // Another CUDA has other libraries.
            let own = offered.taken().filter(|_| !agreed.contains_key(&Component::CUDA));
            if let Some(version) = agreed.get(component).or(own) {
                request.version = VersionReq::Prefix(version.clone());
            }
        }
        requirements
    }
}

fn held(component: Component, base_states: &BTreeMap<Arch, BaseState>) -> Option<&Version> {
    base_states.values().find_map(|start| start.holds.get(&component))
}

/// A library that the base has on some platforms only is wanted in that version on the others.
pub fn following_bases(requirements: &Requirements, base_states: &BTreeMap<Arch, BaseState>) -> Requirements {
    let mut requirements = requirements.clone();
    for (library, _) in Component::libraries() {
        let is_lacking = base_states.values().any(|start| !start.holds.contains_key(&library));
        if let Some((request, held)) =
            requirements.components.get_mut(&library).zip(held(library, base_states))
            && is_lacking
            && request.version.accepts(held)
        {
            request.version = VersionReq::Prefix(held.clone());
        }
    }
    requirements
}

/// What `choice` took of NVIDIA's components, and what else it could have.
pub fn possibilities(
    requirements: &Requirements,
    base_states: &BTreeMap<Arch, BaseState>,
    choice: &Choice,
) -> Possibilities {
    let mut possible = Possibilities::new();
    if let Some(release) = choice.releases.values().next() {
        let of_cuda = match requirements.components.get(&Component::CUDA) {
            Some(request) if held(Component::CUDA, base_states).is_none() => {
                let existing =
                    choice.releases.iter().map(|(&arch, it)| (arch, cuda::releases(it.repository)));
                let suits = |version: &Version| {
                    request.version.accepts(version) && hardware::check(requirements, version).is_ok()
                };
                Possible::Offered(everywhere(&existing.collect()).into_iter().rev().filter(suits).collect())
            }
            _ => Possible::Held(release.version.clone()),
        };
        possible.insert(Component::CUDA, of_cuda);
    }
    for (library, _) in Component::libraries() {
        let offered = choice.libraries.get(&library).map(|chosen| Possible::Offered(chosen.ranked.clone()));
        let of_library = held(library, base_states).cloned().map(Possible::Held).or(offered);
        possible.extend(of_library.map(|versions| (library, versions)));
    }
    possible
}

/// For each party that has to give way on one of `components`, the contents to resolve in place of its own.
pub fn settle(
    components: &[Component],
    parties: &[Party],
) -> Result<Vec<Option<Requirements>>, Disagreement> {
    let concession = |(place, party): (usize, &Party)| {
        let mut agreed = BTreeMap::new();
        for &component in components {
            let version = common_version(component, party, parties);
            let version = version.map_err(|problem| Disagreement { party: place, problem })?;
            let taken = party.possible.get(&component).and_then(Possible::taken);
            agreed
                .extend(version.filter(|version| Some(*version) != taken).map(|it| (component, it.clone())));
        }
        Ok((!agreed.is_empty()).then(|| party.taking(&agreed)))
    };
    parties.iter().enumerate().map(concession).collect()
}

/// None if the party has no choice to make.
fn common_version<'a>(
    component: Component,
    party: &Party<'a>,
    parties: &[Party],
) -> Result<Option<&'a Version>, RequestError> {
    let (Some(way), Some(Possible::Offered(own))) =
        (party.way_of_asking(component), party.possible.get(&component))
    else {
        return Ok(None);
    };
    let alike = parties.iter().filter(|other| other.way_of_asking(component) == Some(way));
    let alike = alike.filter_map(|other| Some((other.name, other.possible.get(&component)?))).collect_vec();
    let (mut held, mut candidates) = (Vec::new(), Vec::new());
    for (_, possible) in &alike {
        match possible {
            Possible::Held(version) => held.push(version),
            Possible::Offered(versions) => candidates.push(versions),
        }
    }
    let worst_rank = |version: &Version| {
        let mut ranks = candidates.iter().map(|versions| versions.iter().position(|other| other == version));
        ranks.fold_options(0, usize::max)
    };
    let ranked = own.iter().filter(|version| suits_the_bases(version, &held));
    let ranked = ranked.filter_map(|version| Some((worst_rank(version)?, Reverse(version))));
    match ranked.min() {
        Some((_, Reverse(version))) => Ok(Some(version)),
        None => Err(no_common_version(component, way.0, &alike)),
    }
}

/// A base may state only the start of the version that it holds. Bases that differ were chosen to.
pub fn suits_the_bases(version: &Version, held: &[&Version]) -> bool {
    held.is_empty() || held.iter().any(|held| version.starts_with(held))
}

fn no_common_version(component: Component, wanted: &VersionReq, alike: &[(&str, &Possible)]) -> RequestError {
    let mut lists = alike.iter().map(|(name, possible)| match possible {
        Possible::Held(version) => format!("the base of {name} has {version}"),
        Possible::Offered(versions) => format!("{name} can have {}", listed(versions.iter().sorted())),
    });
    let message = format!(
        "no one version of {component} {wanted} suits all targets of this build: {}. \
         If they are meant to differ, give each its own version",
        lists.join("; ")
    );
    RequestError::new(component, message)
}

/// Whether listings from one distro have different versions of a component, as those of two days may.
pub fn differs_in_distro<'a>(
    component: Component,
    listings: impl IntoIterator<Item = (Family, &'a DistroFiles)>,
) -> bool {
    let Some(packages) = &component.definition().distro else { return false };
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for (family, files) in listings {
        let runtime = packages.runtime.get(family).0.iter().flat_map(|any| &any.0);
        for file in
            runtime.filter_map(|wanted| files.dependencies.iter().find(|file| file.name == wanted.name))
        {
            versions.entry(&file.name).or_default().insert(file.version.upstream());
        }
    }
    versions.values().any(|versions| versions.len() > 1)
}
