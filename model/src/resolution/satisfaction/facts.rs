//! What a resolution records of its base, so that it can be judged without the base.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::component::Versions;
use crate::package::{Dependency, PackageVersion, is_foreign_namesake};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaseFacts {
    /// As NVIDIA's addresses call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distro: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub holds: Versions,
    /// Those that the request bears on, each with its version if the base has it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: BTreeMap<String, Option<PackageVersion>>,
    /// What a package of another name stands in for, the base's or one of ours.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provided: Vec<Dependency>,
}

impl BaseFacts {
    pub(super) fn foreign_namesake(&self, name: &str) -> Option<&String> {
        self.installed().map(|(own, _)| own).find(|own| is_foreign_namesake(own, name))
    }

    pub(super) fn installed(&self) -> impl Iterator<Item = (&String, &PackageVersion)> {
        self.packages.iter().filter_map(|(name, version)| Some((name, version.as_ref()?)))
    }
}
