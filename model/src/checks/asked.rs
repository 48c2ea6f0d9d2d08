//! What a recipe asks of its image, as far as the image's files can show it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::component::Component;
use crate::flavor::Flavor;
use crate::package::Dependency;
use crate::version::Version;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub components: BTreeMap<Component, Expected>,
    /// None where it is only the default, which adds nothing to a base.
    pub flavor: Option<Flavor>,
    pub packages: Vec<Dependency>,
    /// The names of the statements of a version that the recipe makes itself.
    pub statements: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    /// Whole or a prefix. None if any will do.
    pub version: Option<Version>,
    /// This build installs it, as opposed to the base having it.
    pub is_new: bool,
}
