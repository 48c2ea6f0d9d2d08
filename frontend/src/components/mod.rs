//! The things that a recipe can name. Each has a file that says where its packages come from.

pub mod compiled;
pub mod cuda;
pub mod cudnn;
pub mod nccl;
pub mod nvidia;

use std::collections::BTreeMap;

use gpufile_llb::docker::ImageConfig;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumIter, EnumString, VariantNames};

use crate::arch::Arch;
use crate::request::Flavor;
use crate::version::Version;

/// In the order in which they build on each other.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    SerializeDisplay,
    DeserializeFromStr,
    Display,
    EnumIter,
    EnumString,
    VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Component {
    Cuda,
    Cudnn,
    Nccl,
    RdmaCore,
    Ucx,
}

pub type Versions = BTreeMap<Component, Version>;

impl Component {
    /// The keys of its map form in a recipe.
    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::Cuda | Self::Cudnn | Self::Nccl => &["version"],
            Self::RdmaCore => &["version", "url", "sha256"],
            Self::Ucx => &["version", "url", "sha256", "configure"],
        }
    }

    /// What follows `build-prelude.sh` to compile it; none if it comes from NVIDIA.
    pub fn build_script(self) -> Option<&'static str> {
        match self {
            Self::Cuda | Self::Cudnn | Self::Nccl => None,
            Self::RdmaCore => Some(include_str!("build-rdma-core.sh")),
            Self::Ucx => Some(include_str!("build-ucx.sh")),
        }
    }

    /// Sets the variables and labels that programs look for.
    pub fn configure(self, config: &mut ImageConfig, version: &Version, flavor: Flavor, arch: Arch) {
        match self {
            Self::Cuda => cuda::configure(config, version, flavor, arch),
            Self::Cudnn => cudnn::configure(config, version),
            Self::Nccl => nccl::configure(config, version),
            Self::RdmaCore | Self::Ucx => {}
        }
    }
}
