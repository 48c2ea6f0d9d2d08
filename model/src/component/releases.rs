//! How a project names and fills the binary packages of its releases.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Versions;
use crate::arch::Arch;
use crate::lists::{DistroPackages, PerFamily};
use crate::version::Version;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Releases {
    /// The folder of a version's files.
    pub url: String,
    /// By the first version that has them. Not every name that a scheme can form exists.
    pub schemes: BTreeMap<Version, Scheme>,
    pub distros: Vec<ReleaseDistro>,
    pub library_directory: PerFamily<String>,
    /// Patterns for the files to take. Other modules need libraries that no distro has.
    pub keep: Vec<String>,
    /// The distro's packages for sonames that a release may need. Its own list is incomplete.
    pub libraries: BTreeMap<String, PerFamily<DistroPackages>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    pub name: String,
    /// A file is either one package or an archive of several.
    pub extension: PerFamily<String>,
    /// The releases that it has builds for, oldest first.
    pub cuda: Vec<Version>,
    #[serde(default = "only_amd64")]
    pub platforms: Vec<Arch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReleaseDistro {
    pub name: String,
    /// As in `os-release`; `rhel` stands for its rebuilds too.
    pub id: String,
    pub version: Version,
    /// For a scheme's name, beside `{version}`, `{distro}`, `{cuda}` and `{arch}`.
    #[serde(default)]
    pub values: BTreeMap<String, String>,
    /// The oldest version of each dependency that the repositories of such a base may have.
    #[serde(default)]
    pub has: Versions,
}

fn only_amd64() -> Vec<Arch> {
    vec![Arch::Amd64]
}
