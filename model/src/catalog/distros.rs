//! The packages that are taken from distros.

use gpufile_oci::ImageName;
use serde::Deserialize;

use crate::lists::{DistroPackages, Patterns, PerFamily};

/// What every compile has.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sysroot {
    pub install: PerFamily<DistroPackages>,
    /// Of those and all that they depend on, the ones with headers and libraries to compile against.
    pub keep: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Toolchain {
    pub image: ImageName,
    pub compiler: DistroPackages,
    pub dnf: DistroPackages,
    /// Dependencies that only serve compiling for the toolchain image itself.
    pub skip: Patterns,
}
