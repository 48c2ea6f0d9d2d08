//! What unpacking a package leaves for the registration step.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::file_name;
use crate::shell::Script;
use crate::tree::{Listed, Role};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    pub listing: Vec<Listed>,
    /// A deb's configuration files, which dpkg installs itself.
    pub conffiles: Vec<String>,
    /// An rpm's scripts, which `rpm --justdb` does not run.
    pub scriptlets: Vec<Scriptlet>,
    /// Where a relocatable rpm is installed; its scripts read that from the environment.
    pub prefixes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scriptlet {
    pub moment: Moment,
    pub interpreter: Vec<String>,
    pub body: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    BeforeAll,
    Before,
    After,
    AfterAll,
    BeforeRemoval,
    AfterRemoval,
}

pub struct Registration {
    /// The path of the package without contents, as the script will see it.
    pub hollow: String,
    pub receipt: Receipt,
}

impl Receipt {
    pub fn read(folder: &str, package: &str) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(Path::new(folder).join(file_name(package, "json")))?)?)
    }

    pub fn write(&self, folder: &str, package: &str) -> Result<()> {
        Ok(fs::write(Path::new(folder).join(file_name(package, "json")), serde_json::to_vec(self)?)?)
    }

    /// Gives files to users by name, which a script of the package may only just have created.
    /// An unknown name leaves the file as it is, as in both package managers.
    pub(super) fn set_owners(&self, script: &mut Script) {
        for Listed { path, role, attributes } in &self.listing {
            let Some(owner) = &attributes.owner else { continue };
            script.run_then(["chown", "-h", "--", owner, path], "|| true");
            if !matches!(role, Role::Symlink(_)) {
                script.run(["chmod", &format!("{:05o}", attributes.access.mode), path]);
            }
        }
    }
}
