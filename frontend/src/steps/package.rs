//! Turns what a compile installed into packages, and unpacks those as any others.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use glob::Pattern;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::unpack::keep_receipt;
use crate::arch::Arch;
use crate::components::compiled::Build;
use crate::distro::{Family, Parcel};
use crate::tree::{Layout, Tree};

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub platform: Arch,
    pub family: Family,
    pub layout: Layout,
    pub build: Build,
}

impl Job {
    pub fn run(&self, installed: &Path, out: &Path) -> Result<()> {
        let files = self.assign_files(installed)?;
        let mut tree = Tree::new(out, &self.layout)?;
        for (package, record) in self.build.records(self.family) {
            let files = files
                .get(&package.name)
                .with_context(|| format!("the build produced no files for {}", package.name))?;
            let (license, replaces) = (&self.build.catalog().license, &package.replaces);
            let parcel =
                Parcel { record: &record, replaces, license, arch: self.platform, root: installed, files };
            let packed = tempfile::NamedTempFile::new()?;
            std::fs::write(&packed, self.family.pack(&parcel)?)?;
            keep_receipt(self.family, &package.name, self.family.unpack(packed.path(), &mut tree)?)?;
        }
        tree.finish()
    }

    fn assign_files(&self, installed: &Path) -> Result<HashMap<&'static String, Vec<String>>> {
        let libraries = self.family.library_directory(self.platform);
        let mut claims = Vec::new();
        for package in self.build.catalog().packages.get(self.family) {
            for pattern in &package.files {
                claims.push((Pattern::new(&pattern.replace("{lib}", &libraries))?, &package.name));
            }
        }
        let mut files = HashMap::<_, Vec<_>>::new();
        for entry in WalkDir::new(installed).sort_by_file_name() {
            let entry = entry?;
            let path = format!("/{}", entry.path().strip_prefix(installed)?.display());
            let claim =
                claims.iter().find(|(pattern, _)| !entry.file_type().is_dir() && pattern.matches(&path));
            if let Some((_, package)) = claim {
                files.entry(*package).or_default().push(path);
            }
        }
        Ok(files)
    }
}
