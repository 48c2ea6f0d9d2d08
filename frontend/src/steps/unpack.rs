//! Downloads packages and writes their files as one layer.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::distro::{Family, PackageFile, file_name};
use crate::fetch::Fetcher;
use crate::tree::{Layout, Tree};

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub family: Family,
    pub layout: Layout,
    pub purpose: Purpose,
    pub packages: Vec<PackageFile>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// To go on top of the image that the layout describes.
    Layer,
    /// To be read by a compiler from outside.
    Sysroot,
}

impl Job {
    /// No byte is parsed before its file's checksum has been found right.
    pub fn run(&self, fetcher: &Fetcher, out: &Path, receipts: &Path) -> Result<()> {
        let files = fetcher.get_all(self.packages.iter().map(|package| &package.download))?;
        let mut tree = match self.purpose {
            Purpose::Layer => Tree::new(out, &self.layout)?,
            Purpose::Sysroot => Tree::self_contained(out, &self.layout)?,
        };
        for (package, file) in self.packages.iter().zip(files) {
            unpack_one(self.family, &package.name, &file, &mut tree, receipts)
                .with_context(|| format!("cannot unpack {}", package.download.url))?;
        }
        tree.finish()
    }
}

pub(super) fn unpack_one(
    family: Family,
    name: &str,
    file: &Path,
    tree: &mut Tree,
    receipts: &Path,
) -> Result<()> {
    let (receipt, hollow) = family.unpack(file, tree)?;
    fs::write(receipts.join(file_name(name, family)), hollow)?;
    Ok(fs::write(receipts.join(file_name(name, "json")), serde_json::to_vec(&receipt)?)?)
}
