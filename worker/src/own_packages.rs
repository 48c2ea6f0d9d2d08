//! Which of our own packages an image gets, and which files each holds.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use glob::Pattern;
use gpufile_model::component::{Component, OwnPackage};
use gpufile_model::package::Family;
use gpufile_model::packaging::all;
use gpufile_model::request::Requirements;
use gpufile_model::template::fill;
use walkdir::WalkDir;

use crate::package::Base;

/// Absolute paths, by the name of their package.
pub type Files = HashMap<&'static str, Vec<String>>;

/// The flavor's packages, and any of which the base has a copy or that the recipe names: an image
/// must never mix two builds.
pub fn shipped(
    component: Component,
    base: &Base,
    requirements: &Requirements,
    has_cuda: bool,
) -> Vec<String> {
    let all = all(component, base.family);
    let is_wanted = |package: &OwnPackage| {
        let mut names = [&package.name].into_iter().chain(&package.replaces);
        package.flavor.is_none_or(|first| requirements.flavor >= first)
            || names.any(|name| {
                base.package(name).is_some()
                    || requirements.packages.iter().any(|relation| relation.name == *name)
            })
    };
    let is_needed = |package: &OwnPackage| {
        all.iter().any(|other| is_wanted(other) && other.needs.contains(&package.name))
    };
    let shipped = all
        .iter()
        .filter(|package| (has_cuda || !package.cuda) && (is_wanted(package) || is_needed(package)));
    shipped.map(|package| package.name.clone()).collect()
}

/// The packages that the base has from an earlier build by gpufile.
pub fn made_by_us<'a>(component: Component, base: &'a Base) -> impl Iterator<Item = &'a String> {
    let installed = all(component, base.family).iter().filter_map(|package| base.package(&package.name));
    installed.filter(|record| base.family.is_own_version(&record.version)).map(|record| &record.name)
}

/// Shares out the files under `root`, whose libraries are in the folder `libraries`.
pub fn assign_files(component: Component, family: Family, root: &Path, libraries: &str) -> Result<Files> {
    let mut claims = Vec::new();
    for package in all(component, family) {
        for pattern in &package.files {
            claims.push((Pattern::new(&fill(pattern, &[("lib", libraries)]))?, package.name.as_str()));
        }
    }
    let mut files = Files::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        let path = format!("/{}", entry.path().strip_prefix(root)?.display());
        let claim = claims.iter().find(|(pattern, _)| !entry.file_type().is_dir() && pattern.matches(&path));
        if let Some((_, package)) = claim {
            files.entry(package).or_default().push(path);
        }
    }
    Ok(files)
}
