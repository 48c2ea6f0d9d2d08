//! The packages that are taken from distros.

use std::collections::BTreeMap;

use gpufile_oci::ImageName;
use serde::Deserialize;

use super::{DistroPackages, Patterns, PerFamily};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DistroRdma {
    pub runtime: PerFamily<DistroPackages>,
    /// More of the runtime, but left out, with a warning, where the base's repositories lack them.
    pub tools: PerFamily<DistroPackages>,
    pub devel: PerFamily<DistroPackages>,
    pub sysroot: PerFamily<DistroPackages>,
    /// The links that `devel` brings in the library folder, and their targets.
    pub links: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sysroot {
    pub install: PerFamily<DistroPackages>,
    pub for_rdma_core: PerFamily<DistroPackages>,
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
