//! The part of a definition for a component that we package ourselves, or leave to the distro.

use std::collections::BTreeMap;

use gpufile_oci::Digest;
use serde::Deserialize;

use super::releases::Releases;
use crate::flavor::Flavor;
use crate::lists::{DistroPackages, Patterns, PerFamily};
use crate::version::Version;

/// A component that we compile, or take from its project's release, and package.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Source {
    /// Of the source archive, with `{version}` in it.
    pub url: String,
    pub license: String,
    /// How many numbers a whole version has.
    pub version_parts: usize,
    pub checksums: BTreeMap<Version, Digest>,
    /// Other packages that work only with the build they were made with, and so leave with it.
    #[serde(default)]
    pub tied: PerFamily<Vec<String>>,
    /// Whether `NAME.sh` passes its arguments, the recipe's `configure`, on to the build.
    #[serde(default)]
    pub takes_configure: bool,
    /// The distro's packages that compiling it needs, beyond the C and C++ libraries.
    #[serde(default)]
    pub sysroot: PerFamily<DistroPackages>,
    /// Of those, of [`OfDistro::sysroot`] and of all that they depend on, the ones to compile against.
    #[serde(default)]
    pub sysroot_keep: Patterns,
    /// The symbol versions that each release added to its libraries. They tell whether a dependant's binaries load.
    #[serde(default)]
    pub symbol_versions: BTreeMap<Version, Vec<String>>,
    pub releases: Option<Releases>,
    /// A file goes to the first package that matches it; one that none matches is not shipped.
    pub packages: PerFamily<Vec<OwnPackage>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnPackage {
    pub name: String,
    /// The first flavor that has it; all do by default.
    pub flavor: Option<Flavor>,
    /// It exists only when the image has CUDA.
    #[serde(default)]
    pub cuda: bool,
    /// Patterns in which `{lib}` is the library folder and `*` also matches `/`.
    pub files: Vec<String>,
    #[serde(default)]
    pub needs: Vec<String>,
    /// The distros' names for the same contents.
    #[serde(default)]
    pub replaces: Vec<String>,
}

/// The distro's packages, which `NAME: distro` stands for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfDistro {
    pub runtime: PerFamily<DistroPackages>,
    /// More of the runtime, but left out, with a warning, where the base's repositories lack them.
    #[serde(default)]
    pub tools: PerFamily<DistroPackages>,
    pub devel: PerFamily<DistroPackages>,
    /// What its dependants are compiled against.
    pub sysroot: PerFamily<DistroPackages>,
    /// The links that `devel` brings in the library folder, and their targets.
    #[serde(default)]
    pub links: BTreeMap<String, String>,
}
