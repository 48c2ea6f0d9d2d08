//! What a release's packages hold, and what that needs in order to load.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::component::Component;
use gpufile_model::layout::{Layout, PathFilter};
use gpufile_model::package::Family;
use gpufile_model::template::fill;

use crate::elf::Binary;
use crate::fs::{Kind, Tree, read_tar_file, under};
use crate::own_packages::Files;
use crate::{own_packages, package};

/// Writes the files that we ship under `root`.
pub fn unpack(component: Component, family: Family, asset: &Path, root: &Path) -> Result<Files> {
    let releases = component.source().releases.as_ref().context("it has no release packages")?;
    let libraries = releases.library_directory.get(family);
    let kept = releases.keep.iter().map(|pattern| PathFilter::Include(fill(pattern, &[("lib", libraries)])));
    let filters: Vec<_> = [PathFilter::Exclude("*".into())].into_iter().chain(kept).collect();
    let mut tree = Tree::new(root, &Layout::default())?.trimming(&filters)?;
    if package::is_deb(asset)? {
        package::unpack(family, asset, &mut tree)?;
    } else {
        read_tar_file(asset, |member| {
            let name = member.name.display().to_string();
            if let Kind::File(contents) = member.kind
                && name.ends_with(&format!(".{family}"))
                && !name.contains("-debug")
            {
                let mut package = tempfile::NamedTempFile::new()?;
                io::copy(contents, &mut package)?;
                package::unpack(family, package.path(), &mut tree)
                    .with_context(|| format!("cannot unpack {name}"))?;
            }
            Ok(())
        })?;
    }
    tree.finish()?;
    own_packages::assign_files(component, family, root, libraries)
}

#[derive(Default)]
pub struct Imports {
    pub sonames: BTreeSet<String>,
    pub symbol_versions: BTreeSet<String>,
}

impl Imports {
    pub fn of(root: &Path, files: &[String]) -> Result<Self> {
        let mut imports = Self::default();
        for path in files.iter().map(|file| under(root, Path::new(file))).filter(|path| !path.is_symlink()) {
            let Some(binary) = Binary::read(&File::open(path)?) else { continue };
            imports.sonames.extend(binary.needed);
            imports.symbol_versions.extend(binary.needed_versions.into_iter().map(|(_, version)| version));
        }
        Ok(imports)
    }
}
