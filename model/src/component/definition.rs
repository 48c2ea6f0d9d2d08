//! The shape of `components/NAME.yaml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Component;
use super::library::Library;
use super::source::{OfDistro, Source};
use crate::lists::Patterns;
use crate::version::{Version, VersionReq};

/// It has either `nvidia` or `source`. CUDA has neither, because its rules are code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Definition {
    /// One sentence, for the schema and the reference page.
    pub summary: String,
    /// What it implies, where the recipe does not name that itself.
    #[serde(default)]
    pub requires: BTreeMap<Component, VersionReq>,
    /// What it is compiled against if the image has it.
    #[serde(default)]
    pub uses: Vec<Component>,
    /// The variable in which an image states its version.
    pub variable: Option<String>,
    /// The label that does. Where there is one, only it is believed of a base.
    pub label: Option<String>,
    /// Where NGC's images keep a copy that no package owns.
    pub bundled_in: Option<String>,
    pub nvidia: Option<Library>,
    pub source: Option<Source>,
    /// Allows `NAME: distro`.
    pub distro: Option<OfDistro>,
    pub verify: Verify,
}

/// What the image checks look for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Verify {
    /// The library that every use of it loads, without `.so`.
    pub library: String,
    /// Patterns for the names of its libraries and programs.
    pub files: Patterns,
    /// That library's file name does not end in the component's version.
    #[serde(default)]
    pub name_lacks_version: bool,
    /// Two major versions can share a directory.
    #[serde(default)]
    pub majors_side_by_side: bool,
    /// How a text in that library starts which ends in `+cudaX.Y`.
    pub banner: Option<String>,
    /// What happens in an image that has it, but not one of these.
    #[serde(default)]
    pub without: BTreeMap<Component, String>,
    /// The check that its module in `worker/src/verify/components` makes.
    pub own_check: Option<String>,
    /// The plug-ins that this check looks for.
    #[serde(default)]
    pub modules: Vec<Module>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Module {
    pub name: String,
    pub since: Version,
    /// Only an image with CUDA needs it.
    #[serde(default)]
    pub cuda: bool,
    /// Its absence is a warning.
    #[serde(default)]
    pub optional: bool,
    pub without: String,
}
