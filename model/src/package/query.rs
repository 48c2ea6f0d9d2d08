//! Questions for the real apt or dnf.

use serde::{Deserialize, Serialize};

use super::metadata::{Alternatives, PackageMetadata};
use crate::arch::Arch;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub arch: Arch,
    /// Our packages, which count as installed.
    pub ours: Vec<PackageMetadata>,
    /// Those of ours that are not compiled yet, so that their provided libraries are unknown.
    pub uncompiled: Vec<String>,
    /// The base's packages that count as gone.
    pub remove: Vec<String>,
    pub wishes: Vec<InstallRequest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InstallRequest {
    pub requirements: Vec<Alternatives>,
    pub purpose: InstallPurpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InstallPurpose {
    /// What our own packages or steps need.
    Dependencies,
    /// The recipe's `packages`.
    UserPackages,
    /// Files for a tree of their own, whatever the base has.
    Sysroot,
}
