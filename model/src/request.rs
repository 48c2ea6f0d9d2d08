//! What the user wants, whichever way they said it.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::{Digest, ImageName};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use crate::arch::Arch;
use crate::catalog::{Driver, Gpu};
use crate::component::Component;
use crate::component::OfDistro;
use crate::flavor::Flavor;
use crate::package::Dependency;
use crate::template::Template;
use crate::url::Address;
use crate::version::VersionReq;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Request {
    pub base: ImageName,
    #[serde(flatten)]
    pub requirements: Requirements,
    /// In order: a value can read the image's variables, and so the ones before it.
    pub env: IndexMap<String, Template>,
    pub labels: BTreeMap<String, String>,
}

impl Request {
    /// An image as it is, or as it was.
    pub fn just(base: ImageName) -> Self {
        Self { base, requirements: Requirements::default(), env: IndexMap::new(), labels: BTreeMap::new() }
    }
}

/// The part of a request that decides which files go on top of the base.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Requirements {
    pub flavor: Flavor,
    /// Versions must agree across these, whether or not they are being built.
    pub platforms: BTreeSet<Arch>,
    pub components: BTreeMap<Component, ComponentRequest>,
    pub packages: Vec<Dependency>,
    /// The oldest host driver to run on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<Driver>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub gpus: BTreeSet<Gpu>,
}

impl Requirements {
    /// The components that are left to the distro, with its packages for them.
    pub fn of_distro(&self) -> impl Iterator<Item = (Component, &'static OfDistro)> + '_ {
        let named = self.components.iter().filter(|(_, request)| request.version == VersionReq::Distro);
        named.filter_map(|(&component, _)| Some((component, component.definition().distro.as_ref()?)))
    }
}

/// Where a component's binaries come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Release,
    Source,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComponentRequest {
    pub version: VersionReq,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub configure: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub libraries: Option<Vec<String>>,
    #[serde(default, rename = "static", skip_serializing_if = "Option::is_none")]
    pub keep_static: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compat: Option<bool>,
}

impl ComponentRequest {
    pub fn has_own_source(&self) -> bool {
        self.url.is_some() || self.sha256.is_some()
    }

    /// Whether it has options that only a compile can honour.
    pub fn has_build_options(&self) -> bool {
        self.has_own_source() || !self.configure.is_empty()
    }
}

impl From<VersionReq> for ComponentRequest {
    fn from(version: VersionReq) -> Self {
        Self {
            version,
            from: None,
            url: None,
            sha256: None,
            configure: Vec::new(),
            libraries: None,
            keep_static: None,
            compat: None,
        }
    }
}
