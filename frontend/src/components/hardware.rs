//! Whether a CUDA release runs on the driver and GPUs that a recipe names.

use std::fmt;
use std::str::FromStr;

use gpufile_llb::docker::ImageConfig;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::Component;
use crate::catalog::CATALOG;
use crate::problem::{Key, Problem, listed};
use crate::request::Contents;
use crate::version::Version;

/// NVIDIA's container runtime refuses to start an image on a host that does not meet this.
pub const REQUIREMENT: &str = "NVIDIA_REQUIRE_CUDA";

/// A compute capability that the catalog knows, such as `sm_70`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Gpu(u32);

impl FromStr for Gpu {
    type Err = String;

    /// Also as CMake and PyTorch write them, `70` and `7.0`.
    fn from_str(text: &str) -> Result<Self, String> {
        let number =
            text.trim_start_matches("sm_").trim_end_matches(['a', 'f']).replace('.', "").parse().ok();
        number.filter(|number| CATALOG.gpus.contains_key(number)).map(Self).ok_or_else(|| {
            format!(
                "`{text}` is not a GPU architecture; known: {}",
                listed(CATALOG.gpus.keys().copied().map(Self))
            )
        })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

/// From 11 on, every release runs on the first driver of its major version.
pub fn oldest_driver(cuda: &Version) -> Option<&'static Version> {
    let first = CATALOG.drivers.iter().find(|(series, _)| {
        series.major() == cuda.major() && (cuda.major() >= 11 || **series == cuda.series())
    });
    first.map(|(_, driver)| driver)
}

pub fn check(contents: &Contents, cuda: &Version) -> Result<(), Problem> {
    if let Some(driver) = &contents.driver {
        let refusal = match oldest_driver(cuda) {
            Some(needed) if is_at_least(driver, needed) => None,
            Some(needed) => Some(format!("CUDA {cuda} needs driver {needed} or later, not {driver}")),
            None => Some(format!("this gpufile does not know which driver CUDA {cuda} needs")),
        };
        refusal.map_or(Ok(()), |message| Err(Problem::new(Key::Driver, message)))?;
    }
    for gpu in &contents.gpus {
        let supported = &CATALOG.gpus[&gpu.0];
        if cuda.series() < supported.from {
            return Err(Problem::new(
                Key::Gpus,
                format!("{gpu} needs CUDA {} or later, not {cuda}", supported.from),
            ));
        }
        if let Some(last) = supported.until.filter(|&last| cuda.major() > last) {
            return Err(Problem::new(Key::Gpus, format!("{gpu} needs CUDA {last} or earlier, not {cuda}")));
        }
    }
    Ok(())
}

/// A driver given as just its branch, such as `525`, stands for a recent one of that branch.
fn is_at_least(driver: &Version, needed: &Version) -> bool {
    driver >= needed || needed.starts_with(driver)
}

/// Lets the image start on the recipe's oldest driver, which reports an earlier CUDA than the image has.
pub fn configure(config: &mut ImageConfig, contents: &Contents) {
    let Some((driver, cuda)) = contents.driver.as_ref().zip(Component::Cuda.held_by(config)) else { return };
    let reported =
        CATALOG.drivers.iter().rfind(|(_, first)| first.major() <= driver.major()).map(|(series, _)| series);
    if let Some(reported) = reported.filter(|reported| **reported < cuda.series()) {
        config.set_env(REQUIREMENT, &format!("cuda>={reported}"));
    }
}
