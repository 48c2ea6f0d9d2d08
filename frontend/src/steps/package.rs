//! Turns what a compile installed, or a release holds, into packages, and unpacks those as any others.

use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::unpack::keep_receipt;
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::components::packaging::{self, Files};
use crate::components::{Component, prebuilt};
use crate::distro::{Family, Parcel, Record};
use crate::request::Origin;
use crate::tree::{Layout, Tree};

/// The name of a release's file in the step's input.
pub const ASSET: &str = "asset";

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub platform: Arch,
    pub family: Family,
    pub layout: Layout,
    pub component: Component,
    pub packages: Vec<Record>,
    pub origin: Origin,
}

impl Job {
    pub fn run(&self, input: &Path, out: &Path) -> Result<()> {
        let Self { platform, family, component, .. } = *self;
        match self.origin {
            Origin::Source => {
                let files =
                    packaging::assign_files(component, family, input, &family.library_directory(platform))?;
                self.pack(input, &files, "compiled", out)
            }
            Origin::Release => {
                let root = tempfile::tempdir()?;
                let files = prebuilt::unpack(component, family, &input.join(ASSET), root.path())?;
                self.pack(root.path(), &files, "repackaged from upstream's release", out)
            }
        }
    }

    fn pack(&self, root: &Path, files: &Files, made: &str, out: &Path) -> Result<()> {
        let license = &CATALOG.sources[&self.component].license;
        let mut tree = Tree::new(out, &self.layout)?;
        for record in &self.packages {
            let name = record.name.as_str();
            let files = files.get(name).with_context(|| format!("the build produced no files for {name}"))?;
            let replaces = &record.provides.iter().map(|provided| provided.name.clone()).collect_vec();
            let parcel = Parcel { record, replaces, license, made, arch: self.platform, root, files };
            let packed = tempfile::NamedTempFile::new()?;
            std::fs::write(&packed, self.family.pack(&parcel)?)?;
            keep_receipt(self.family, name, self.family.unpack(packed.path(), &mut tree)?)?;
        }
        tree.finish()
    }
}
