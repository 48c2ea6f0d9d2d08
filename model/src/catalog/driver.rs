//! Versions of NVIDIA's driver, and the CUDA releases that each runs.

use std::fmt;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::CATALOG;
use crate::version::Version;

/// A whole version such as `580.65.06`, or just its branch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Driver(Version);

impl Driver {
    /// The oldest that runs a release. From 11 on, that is the first of the major version.
    pub fn oldest_for(cuda: &Version) -> Option<&'static Self> {
        let first = CATALOG.drivers.iter().find(|(series, _)| {
            series.major() == cuda.major() && (cuda.major() >= 11 || **series == cuda.series())
        });
        first.map(|(_, driver)| driver)
    }

    /// The first branch that reports this CUDA series or a later one.
    pub fn first_reporting(cuda: &Version) -> Option<Self> {
        let (_, driver) = CATALOG.drivers.range(cuda.series()..).next()?;
        Some(driver.branch())
    }

    /// The CUDA series that it reports to the container runtime, as far as the catalog knows.
    pub fn reports(&self) -> Option<&'static Version> {
        let (series, _) = CATALOG.drivers.iter().rfind(|(_, first)| first.branch() <= self.branch())?;
        Some(series)
    }

    pub fn branch(&self) -> Self {
        Self(self.0.clone().shortened(1))
    }

    /// A bare branch stands for a recent driver of that branch.
    pub fn is_at_least(&self, needed: &Self) -> bool {
        self >= needed || needed.0.starts_with(&self.0)
    }
}

impl std::str::FromStr for Driver {
    type Err = gpufile_oci::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// As NVIDIA writes it, with at least two digits in each number.
impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.major())?;
        self.0.parts()[1..].iter().try_for_each(|number| write!(f, ".{number:02}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_is_written_as_nvidia_writes_it() {
        for text in ["580.65.06", "535.104.05", "418.87.00", "470"] {
            assert_eq!(text.parse::<Driver>().unwrap().to_string(), text);
        }
        assert_eq!("470.82.1".parse::<Driver>(), "470.82.01".parse());
    }

    #[test]
    fn a_branch_reports_the_series_that_it_shipped_with() {
        for (driver, series) in
            [("535.54.03", "12.2"), ("565", "12.6"), ("615.78.08", "13.4"), ("620", "13.5")]
        {
            assert_eq!(driver.parse::<Driver>().unwrap().reports().unwrap().to_string(), series);
        }
    }
}
