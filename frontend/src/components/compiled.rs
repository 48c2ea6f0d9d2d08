//! The components that we compile, rdma-core and UCX: their sources, and the packages made of them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gpufile_llb::Digest;
use serde::{Deserialize, Serialize};

use super::{Component, cuda};
use crate::catalog::{CATALOG, CompiledPackage, Source};
use crate::distro::{Base, Family, PackageFile, Record, Relation};
use crate::fetch::{Download, FetchError, Fetcher};
use crate::problem::{Problem, listed};
use crate::request::{ComponentRequest, Flavor};
use crate::site::Site;
use crate::version::{Version, Wanted};

/// One compile, and what is shipped of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub component: Component,
    pub version: Version,
    pub source: Download,
    pub configure: Vec<String>,
    pub cuda: Option<CudaSysroot>,
    pub packages: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CudaSysroot {
    pub version: Version,
    pub files: Vec<PackageFile>,
    /// The files are rpms, whatever the base's family.
    pub borrowed: bool,
}

/// The version and archive that a request means. A whole version that the catalog does not know is
/// looked for upstream, so a new release needs no new gpufile.
pub fn choose_source(
    component: Component,
    request: &ComponentRequest,
    site: &Site,
    fetcher: &Fetcher,
) -> Result<(Version, Download)> {
    let source = &CATALOG.sources[&component];
    let known: BTreeMap<&Version, &Digest> =
        source.checksums.iter().chain(site.sources.get(&component).into_iter().flatten()).collect();
    let no_such_version = |detail: String| {
        let message = format!(
            "{component} {} does not exist{detail}. Known versions: {}",
            request.version,
            listed(known.keys())
        );
        Problem::new(component, message)
    };
    let has_own_source = request.url.is_some() || request.sha256.is_some();
    let version = match &request.version {
        Wanted::Prefix(whole) if has_own_source || whole.parts().len() == source.version_parts => whole,
        wanted => known
            .keys()
            .rfind(|version| wanted.accepts(version))
            .ok_or_else(|| no_such_version(String::new()))?,
    };
    let url = request.url.clone().unwrap_or_else(|| source.url.replace("{version}", &version.to_string()));
    let catalog_checksum = known.get(version).filter(|_| request.url.is_none()).map(|&&sha256| sha256);
    let download = match request.sha256.or(catalog_checksum) {
        Some(sha256) => Download::new(url, sha256, None),
        None => match fetcher.pin(&url) {
            Err(error) if FetchError::is_missing(&error) => bail!(no_such_version(format!(" at {url}"))),
            pinned => pinned?,
        },
    };
    Ok((version.clone(), download))
}

/// The flavor's packages, and any of which the base has a copy or that the recipe names: an image
/// must never mix two builds.
pub fn shipped_packages(
    component: Component,
    base: &Base,
    flavor: Flavor,
    named: &[Relation],
    has_cuda: bool,
) -> Vec<String> {
    let all = CATALOG.sources[&component].packages.get(base.family);
    let is_wanted = |package: &CompiledPackage| {
        let mut names = [&package.name].into_iter().chain(&package.replaces);
        package.flavor.is_none_or(|first| flavor >= first)
            || names.any(|name| {
                base.package(name).is_some() || named.iter().any(|relation| relation.name == *name)
            })
    };
    let is_needed = |package: &CompiledPackage| {
        all.iter().any(|other| is_wanted(other) && other.needs.contains(&package.name))
    };
    let shipped = all
        .iter()
        .filter(|package| (has_cuda || !package.cuda) && (is_wanted(package) || is_needed(package)));
    shipped.map(|package| package.name.clone()).collect()
}

impl Build {
    pub fn catalog(&self) -> &'static Source {
        &CATALOG.sources[&self.component]
    }

    /// The shipped packages, each with what a package database will say about it.
    pub fn records(&self, family: Family) -> Vec<(&'static CompiledPackage, Record)> {
        let version = family.own_version(&self.version);
        let at_our_version = |name: &String| Relation::exactly(name, version.clone());
        let shipped = self
            .catalog()
            .packages
            .get(family)
            .iter()
            .filter(|package| self.packages.contains(&package.name));
        let record = |package: &'static CompiledPackage| {
            let needs = package.needs.iter();
            let needs = needs.map(|name| {
                if self.packages.contains(name) { at_our_version(name) } else { Relation::any(name) }
            });
            let runtime = self.cuda.iter().filter(|_| package.cuda);
            let runtime =
                runtime.map(|cuda| Relation::any(format!("cuda-cudart-{}", cuda::suffix(&cuda.version))));
            let record = Record {
                name: package.name.clone(),
                version: version.clone(),
                requires: needs.chain(runtime).map(Into::into).collect(),
                provides: package.replaces.iter().map(at_our_version).collect(),
            };
            (package, record)
        };
        shipped.map(record).collect()
    }
}
