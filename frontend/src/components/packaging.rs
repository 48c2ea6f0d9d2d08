//! The packages that we make of rdma-core and UCX, whoever compiled their files.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use glob::Pattern;
use walkdir::WalkDir;

use super::{Component, cuda};
use crate::catalog::{CATALOG, OwnPackage};
use crate::distro::{Base, Family, Record, Relation};
use crate::request::Contents;
use crate::version::Version;

/// Absolute paths, by the name of their package.
pub type Files = HashMap<&'static str, Vec<String>>;

fn all(component: Component, family: Family) -> &'static [OwnPackage] {
    CATALOG.sources[&component].packages.get(family)
}

/// The flavor's packages, and any of which the base has a copy or that the recipe names: an image
/// must never mix two builds.
pub fn shipped(component: Component, base: &Base, contents: &Contents, has_cuda: bool) -> Vec<String> {
    let all = all(component, base.family);
    let is_wanted = |package: &OwnPackage| {
        let mut names = [&package.name].into_iter().chain(&package.replaces);
        package.flavor.is_none_or(|first| contents.flavor >= first)
            || names.any(|name| {
                base.package(name).is_some()
                    || contents.packages.iter().any(|relation| relation.name == *name)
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

/// What a package database will say about each of the `shipped` packages.
pub fn records(
    component: Component,
    version: &Version,
    shipped: &[String],
    cuda: Option<&Version>,
    family: Family,
) -> Vec<Record> {
    let version = family.own_version(version);
    let at_our_version = |name: &String| Relation::exactly(name, version.clone());
    let record = |package: &OwnPackage| {
        let needs = package.needs.iter();
        let needs =
            needs.map(|name| if shipped.contains(name) { at_our_version(name) } else { Relation::any(name) });
        let runtime = cuda.filter(|_| package.cuda);
        let runtime = runtime.map(|cuda| Relation::any(format!("cuda-cudart-{}", cuda::suffix(cuda))));
        Record {
            name: package.name.clone(),
            version: version.clone(),
            requires: needs.chain(runtime).map(Into::into).collect(),
            provides: package.replaces.iter().map(at_our_version).collect(),
        }
    };
    all(component, family).iter().filter(|package| shipped.contains(&package.name)).map(record).collect()
}

/// The packages, besides those of our own names, that cannot stay in an image which gets our build.
pub fn displaced<'a>(component: Component, family: Family) -> impl Iterator<Item = &'a String> {
    let replaced = all(component, family).iter().flat_map(|package| &package.replaces);
    replaced.chain(CATALOG.sources[&component].tied.get(family))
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
            claims.push((Pattern::new(&pattern.replace("{lib}", libraries))?, package.name.as_str()));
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
