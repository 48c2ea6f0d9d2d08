//! All that unpacking needs to know about a base. Bases that agree on it share their layers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Links to directories. A directory of that name in a layer would replace the link.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// Which paths to leave out; the last match decides.
    pub filters: Vec<PathFilter>,
}

/// In a pattern `*` also matches `/`, as in dpkg's `path-exclude`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathFilter {
    Exclude(String),
    Include(String),
}
