//! The things that a recipe can name.

pub mod statement;

use std::collections::BTreeMap;

use gpufile_oci::ImageConfig;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, VariantNames};

use self::statement::LABEL;
use crate::version::{Version, Wanted};

pub const LIBRARIES: [Component; 2] = [Component::Cudnn, Component::Nccl];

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
            Self::Cuda => &["version", "libraries", "static", "compat"],
            Self::Cudnn | Self::Nccl => &["version"],
            Self::RdmaCore => &["version", "url", "sha256"],
            Self::Ucx => &["version", "from", "url", "sha256", "configure"],
        }
    }

    /// What follows `build-prelude.sh` to compile it; none if it comes from NVIDIA.
    pub fn build_script(self) -> Option<&'static str> {
        match self {
            Self::Cuda | Self::Cudnn | Self::Nccl => None,
            Self::RdmaCore => Some(include_str!("../../../components/build-rdma-core.sh")),
            Self::Ucx => Some(include_str!("../../../components/build-ucx.sh")),
        }
    }

    /// A step before [`Self::build_script`], which installs only what other components compile against.
    pub fn interface_script(self) -> Option<&'static str> {
        (self == Self::RdmaCore).then_some(include_str!("../../../components/build-rdma-core-interface.sh"))
    }

    /// The component that one of NVIDIA's packages is part of.
    pub fn owning(package: &str) -> Self {
        [Self::Cudnn, Self::Nccl]
            .into_iter()
            .find(|library| package.starts_with(&format!("lib{library}")))
            .unwrap_or(Self::Cuda)
    }

    /// The version that an image says it has, in the way that NVIDIA's and ours do.
    pub fn held_by(self, config: &ImageConfig) -> Option<Version> {
        let stated = match self {
            Self::Cuda => config.env("CUDA_VERSION"),
            Self::Cudnn => config.label(LABEL),
            Self::Nccl => config.env("NCCL_VERSION"),
            Self::RdmaCore | Self::Ucx => None,
        };
        statement::version_in(stated?, self)
    }

    /// Whether these words, on a base that has the component, only stand for the base's version. A fuller
    /// flavor implies them, so they bind no other target.
    pub fn takes_any_of_base(self, wanted: &Wanted) -> bool {
        self == Self::Cuda && *wanted == Wanted::Latest
    }

    pub fn all_held_by(config: &ImageConfig) -> Versions {
        Self::iter().filter_map(|component| Some((component, component.held_by(config)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_may_state_more_than_a_version() {
        let mut config = ImageConfig::default();
        config.set_env("CUDA_VERSION", "12.4.1.003");
        config.set_env("NCCL_VERSION", "2.29.stable.20260109");
        config.set_label(LABEL, "8.9.7.29+cuda12.2");
        let held: Vec<_> = Component::all_held_by(&config).values().map(ToString::to_string).collect();
        assert_eq!(held, ["12.4.1", "8.9.7.29", "2.29"]);
    }
}
