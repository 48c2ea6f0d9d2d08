//! What unpacking a package leaves for the registration step.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use gpufile_model::package::file_name;
use serde::{Deserialize, Serialize};

use crate::fs::Listed;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub listing: Vec<Listed>,
    pub dpkg: ForDpkg,
    pub rpm: ForRpm,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ForDpkg {
    /// What dpkg installs itself: conffiles, and their other names.
    pub own_files: Vec<String>,
    /// The packages in `Pre-Depends`.
    pub pre_depends: Vec<String>,
    pub replaces: Vec<String>,
    /// Whether its `preinst` mentions diversions.
    pub may_divert: bool,
}

/// What `rpm --justdb` does not see to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ForRpm {
    pub scriptlets: Vec<Scriptlet>,
    /// Where a relocatable rpm is installed; its scripts read that from the environment.
    pub prefixes: Vec<String>,
    /// By their paths in the listing.
    pub configuration: BTreeMap<String, Configuration>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Configuration {
    pub checksum: String,
    /// `%config(noreplace)`
    pub noreplace: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scriptlet {
    pub kind: ScriptletKind,
    pub interpreter: Vec<String>,
    pub body: String,
    pub has_macros: bool,
    pub is_query_format: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScriptletKind {
    PreTrans,
    Pre,
    Post,
    PostTrans,
    PreUn,
    PostUn,
}

pub struct Registration {
    pub name: String,
    /// The path of the package without contents, as the script will see it.
    pub metadata_package: String,
    pub manifest: Manifest,
}

impl Manifest {
    pub fn read(folder: &str, package: &str) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(Path::new(folder).join(file_name(package, "json")))?)?)
    }

    pub fn write(&self, folder: &str, package: &str) -> Result<()> {
        Ok(fs::write(Path::new(folder).join(file_name(package, "json")), serde_json::to_vec(self)?)?)
    }
}
