//! Reads a base's layout.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gpufile_model::layout::{Layout, PathFilter};
use walkdir::WalkDir;

use super::links::Root;

/// No package installs here, and they can be huge.
const NOT_FOR_PACKAGES: [&str; 6] = ["dev", "home", "proc", "root", "sys", "tmp"];

pub fn read_layout(root: Root, filters: Vec<PathFilter>) -> Result<Layout> {
    let mut links = BTreeMap::new();
    let for_packages = |entry: &walkdir::DirEntry| {
        entry.depth() != 1
            || !NOT_FOR_PACKAGES.iter().any(|name| entry.file_name() == *name && entry.file_type().is_dir())
    };
    for entry in WalkDir::new(root.0).into_iter().filter_entry(for_packages) {
        let entry = entry?;
        let path = Path::new("/").join(entry.path().strip_prefix(root.0)?);
        if entry.path_is_symlink() && root.find(&path).is_some_and(|target| target.is_dir()) {
            let target = root.resolve(&path)?;
            // The layout travels as JSON.
            if path.to_str().and(target.to_str()).is_some() {
                links.insert(path, target);
            }
        }
    }
    Ok(Layout { links, filters })
}
