//! The `NVIDIA_REQUIRE_*` variables, by which NVIDIA's container runtime refuses a host.
//!
//! Every variable must hold. Within one, spaces part alternatives, and commas the constraints of each.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use gpufile_oci::ImageConfig;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::catalog::Driver;
use crate::component::Component;
use crate::request::Requirements;
use crate::tags;
use crate::version::Version;

pub const VARIABLE: &str = "NVIDIA_REQUIRE_CUDA";
const PREFIX: &str = "NVIDIA_REQUIRE_";
/// It chooses what to mount on Jetson, and is no constraint.
const JETPACK: &str = "NVIDIA_REQUIRE_JETPACK";
const DISABLE: &str = "NVIDIA_DISABLE_REQUIRE";

/// The drivers on which the runtime starts an image.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Admitted {
    /// From this one on, whatever the GPU. None if nothing is asked of the driver.
    pub oldest: Option<Driver>,
    /// Older branches, for the brands of GPU that the image names.
    pub exceptions: BTreeSet<Driver>,
    /// The image asks for a CUDA that is newer than the catalog, so `oldest` is too low.
    pub is_partly_unknown: bool,
}

/// The constraints between two spaces.
#[derive(Default)]
struct Alternative {
    oldest: Option<Driver>,
    /// It holds for one brand, or up to some driver.
    is_exception: bool,
    is_unknown: bool,
}

impl Alternative {
    fn parse(text: &str) -> Self {
        let mut alternative = Self::default();
        for constraint in text.to_lowercase().split(',') {
            let value =
                constraint.trim_start_matches(char::is_alphabetic).trim_start_matches(['<', '=', '>', '!']);
            let floor = match &constraint[..constraint.len() - value.len()] {
                "driver>=" | "driver>" | "driver=" => value.parse().ok(),
                "cuda>=" | "cuda>" | "cuda=" => {
                    let floor = value.parse().ok().and_then(|cuda| Driver::first_reporting(&cuda));
                    alternative.is_unknown |= floor.is_none();
                    floor
                }
                _ => None,
            };
            alternative.oldest = alternative.oldest.max(floor);
            alternative.is_exception |= constraint.starts_with("brand") || constraint.starts_with("driver<");
        }
        alternative
    }
}

impl Admitted {
    pub fn by(config: &ImageConfig) -> Self {
        if matches!(config.env(DISABLE), Some("1" | "t" | "T" | "true" | "True" | "TRUE")) {
            return Self::default();
        }
        let is_constraint = |name: &str| name.starts_with(PREFIX) && !name.starts_with(JETPACK);
        let others = config.variables().filter(|(name, _)| is_constraint(name) && *name != VARIABLE);
        let mut all = others.map(|(_, value)| Self::parse(value)).collect_vec();
        all.push(Self::parse(&of_cuda(config)));

        let exceptions = all.iter().flat_map(|one| &one.exceptions);
        let exceptions = exceptions.filter(|branch| all.iter().all(|one| one.may_start_on(branch)));
        Self {
            oldest: all.iter().filter_map(|one| one.oldest.clone()).max(),
            exceptions: exceptions.cloned().collect(),
            is_partly_unknown: all.iter().any(|one| one.is_partly_unknown),
        }
    }

    fn parse(variable: &str) -> Self {
        let (exceptions, general): (Vec<_>, Vec<_>) =
            variable.split_whitespace().map(Alternative::parse).partition(|one| one.is_exception);
        let exceptions: BTreeSet<Driver> = exceptions.into_iter().filter_map(|one| one.oldest).collect();
        let Some(easiest) = general.into_iter().min_by_key(|one| (one.is_unknown, one.oldest.clone())) else {
            return Self { oldest: exceptions.first().cloned(), ..Self::default() };
        };
        let is_older = |branch: &Driver| easiest.is_unknown || Some(branch) < easiest.oldest.as_ref();
        Self {
            exceptions: exceptions.into_iter().filter(is_older).collect(),
            oldest: easiest.oldest,
            is_partly_unknown: easiest.is_unknown,
        }
    }

    fn always_starts_on(&self, driver: &Driver) -> bool {
        !self.is_partly_unknown && self.oldest.as_ref().is_none_or(|oldest| driver.is_at_least(oldest))
    }

    fn may_start_on(&self, branch: &Driver) -> bool {
        self.always_starts_on(branch) || self.exceptions.contains(branch)
    }
}

/// An image that states its CUDA but no requirement is taken to need that CUDA.
fn of_cuda(config: &ImageConfig) -> String {
    let implied = || Some(format!("cuda>={}", Component::CUDA.version_in(config)?.series()));
    let stated = config.env(VARIABLE).filter(|value| !value.is_empty());
    stated.map(str::to_owned).or_else(implied).unwrap_or_default()
}

/// Whether the variable would admit hosts that cannot run this CUDA, or asks for a later one.
pub fn is_for_another(config: &ImageConfig, cuda: &Version) -> bool {
    let requirement = config.env(VARIABLE).unwrap_or_default().to_lowercase();
    let floors = requirement.split([' ', ',']).filter_map(|text| text.strip_prefix("cuda>="));
    floors.filter_map(|floor| floor.parse::<Version>().ok()).any(|floor| {
        let runs_it = Driver::oldest_for(&floor) == Driver::oldest_for(cuda);
        !runs_it || floor.series() > cuda.series()
    })
}

/// Admits every host that NVIDIA's own images of this CUDA do.
pub fn like_nvidias(cuda: &Version, requirements: &Requirements, arch: Arch) -> String {
    let mut alternatives = tags::older_hosts(cuda, arch);
    let lacks_compat =
        requirements.components.get(&Component::CUDA).is_some_and(|cuda| cuda.compat == Some(false));
    if lacks_compat {
        // Only the forward-compatibility driver could make these hosts run it.
        let own_branch = Driver::oldest_for(cuda).map(Driver::branch);
        alternatives.retain(|text| own_branch.is_some() && Alternative::parse(text).oldest >= own_branch);
    }
    alternatives.insert(0, format!("cuda>={}", cuda.series()));
    alternatives.join(" ")
}

/// Lets the image start on the recipe's oldest driver, which reports an earlier CUDA than the image has.
pub fn admit_oldest_driver(config: &mut ImageConfig, requirements: &Requirements) {
    let Some(driver) = &requirements.driver else { return };
    let requirement = of_cuda(config);
    let Some(reported) = driver.reports() else { return };
    if Component::CUDA.version_in(config).is_none() || Admitted::parse(&requirement).always_starts_on(driver)
    {
        return;
    }
    let is_outdone = |text: &&str| text.to_lowercase().starts_with("cuda>=") && !text.contains(',');
    let kept = requirement.split_whitespace().filter(|text| !is_outdone(text));
    let lowered = format!("cuda>={reported}");
    config.set_env(VARIABLE, &[lowered.as_str()].into_iter().chain(kept).join(" "));
}
