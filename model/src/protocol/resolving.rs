//! The jobs that resolve, and their results.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::package::{Family, Query, Relation};
use crate::pinned_image::PinnedImage;
use crate::request::Contents;
use crate::resolution::{Stack, Toolchain};
use crate::resolve::Start;
use crate::resolve::consensus::Possibilities;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SelectJob {
    pub contents: Contents,
    /// The platforms being built; each one's base is mounted.
    pub starts: BTreeMap<Arch, Start>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Selection {
    pub stack: Stack,
    /// None if the distro has nothing to add.
    pub needs: Option<Needs>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub selections: BTreeMap<Arch, Selection>,
    /// What else would do, should another target of the build need it.
    pub possible: Possibilities,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolchainJob {
    pub platform: Arch,
    pub image: PinnedImage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Toolchains {
    pub compiler: Toolchain,
    pub dnf: Toolchain,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    pub family: Family,
    /// Names the cache of its indexes.
    pub distro: String,
    /// Its wishes are for [`DistroFiles`]' three lists, in that order.
    pub query: Query,
    /// The request's own demands among the wishes, as far as a package of another name may meet them.
    pub demanded: Vec<Relation>,
}
