//! What the user wants, whichever way they said it.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_llb::Digest;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::arch::Arch;
use crate::components::Component;
use crate::distro::Relation;
use crate::image_name::ImageName;
use crate::template::Template;
use crate::version::Wanted;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Request {
    pub base: ImageName,
    #[serde(flatten)]
    pub contents: Contents,
    /// In order: a value can read the image's variables, and so the ones before it.
    pub env: IndexMap<String, Template>,
    pub labels: BTreeMap<String, String>,
}

/// The part of a request that decides which files go on top of the base.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub flavor: Flavor,
    /// Versions must agree across these, whether or not they are being built.
    pub platforms: BTreeSet<Arch>,
    pub components: BTreeMap<Component, ComponentRequest>,
    pub packages: Vec<Relation>,
}

/// Each flavor holds all that the one before it does.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Flavor {
    Base,
    Runtime,
    Devel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComponentRequest {
    pub version: Wanted,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub configure: Vec<String>,
}

impl From<Wanted> for ComponentRequest {
    fn from(version: Wanted) -> Self {
        Self { version, url: None, sha256: None, configure: Vec::new() }
    }
}
