//! Lists of packages and names, as the built-in data writes them.

use serde::Deserialize;
use serde_with::{DisplayFromStr, serde_as};

use crate::package::{Alternatives, Family};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PerFamily<T> {
    deb: T,
    rpm: T,
}

impl<T> PerFamily<T> {
    pub fn get(&self, family: Family) -> &T {
        match family {
            Family::Deb => &self.deb,
            Family::Rpm => &self.rpm,
        }
    }
}

/// Distro packages, in Debian's syntax for both families.
#[serde_as]
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct DistroPackages(#[serde_as(as = "Vec<DisplayFromStr>")] pub Vec<Alternatives>);

#[serde_as]
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Patterns(#[serde_as(as = "Vec<DisplayFromStr>")] Vec<glob::Pattern>);

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}
