//! A component's binaries from its project's release packages.
//!
//! We keep their files and write the packages anew. Upstream's leave out the RDMA libraries that they
//! need, ask for a driver, and do not stand in for the distro's.

mod contents;
mod names;

use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::component::Component;
use gpufile_model::component::{ReleaseDistro, Releases, Versions};
use gpufile_model::download::Download;
use gpufile_model::package::PackageMetadata;
use gpufile_model::resolution::Prebuilt;
use gpufile_model::site::Site;
use gpufile_model::version::Version;
use itertools::Itertools;

use self::contents::Imports;
pub use self::contents::unpack;
pub use self::names::Target;
use crate::fetch::{FetchError, Fetcher};

/// Why a release's file will not do.
pub type Unfit = String;

/// Why no release will do.
#[derive(strum::Display)]
pub enum NoRelease {
    #[strum(to_string = "its project makes none for {0}")]
    NoneMade(String),
    /// The likeliest of the addresses, which all answered 404.
    #[strum(to_string = "{0} was not found")]
    Missing(String),
    #[strum(to_string = "{0}")]
    Unfit(Unfit),
}

pub struct Search<'a> {
    pub component: Component,
    pub releases: &'a Releases,
    pub target: Target<'a>,
    /// Those of its dependencies, but not of one that is the distro's.
    pub versions: &'a Versions,
    /// The packages to make, before anything is known of their files.
    pub packages: &'a [PackageMetadata],
}

impl Search<'_> {
    pub fn run(&self, site: &Site, fetcher: &Fetcher) -> Result<Result<Prebuilt, NoRelease>> {
        let candidates = names::candidates(self.releases, &self.target);
        let mut reason = match candidates.first() {
            Some((url, _)) => NoRelease::Missing(url.clone()),
            None => NoRelease::NoneMade(self.target.to_string()),
        };
        for (url, distro) in candidates {
            let Some(asset) = download(&url, site, fetcher)? else { continue };
            let fitted =
                self.fit(&fetcher.get(&asset)?, distro).with_context(|| format!("cannot read {url}"))?;
            match fitted {
                Ok(packages) => {
                    let (component, version) = (self.component, self.target.version.clone());
                    return Ok(Ok(Prebuilt { component, version, asset, packages }));
                }
                Err(unfit) => reason = NoRelease::Unfit(format!("{url} {unfit}")),
            }
        }
        Ok(Err(reason))
    }

    /// The packages, with the dependencies that their files really have.
    fn fit(&self, asset: &Path, distro: &ReleaseDistro) -> Result<Result<Vec<PackageMetadata>, Unfit>> {
        let (root, family) = (tempfile::tempdir()?, self.target.family);
        let files = unpack(self.component, family, asset, root.path())?;
        let (mut packages, mut symbol_versions) = (self.packages.to_vec(), Vec::new());
        for package in &mut packages {
            let Some(files) = files.get(package.name.as_str()) else {
                return Ok(Err(format!("has no files for {}", package.name)));
            };
            let imports = Imports::of(root.path(), files)?;
            let libraries = imports.sonames.iter().filter_map(|soname| self.releases.libraries.get(soname));
            package.requires.extend(libraries.flat_map(|library| library.get(family).0.clone()));
            symbol_versions.extend(imports.symbol_versions);
        }
        for dependency in self.component.dependencies().into_iter().filter(|it| !it.is_from_nvidia()) {
            let version = self.versions.get(&dependency).or(distro.has.get(&dependency));
            if let Err(unfit) = check_symbols(&symbol_versions, dependency, version) {
                return Ok(Err(unfit));
            }
        }
        Ok(Ok(packages))
    }
}

/// Nobody publishes checksums of these files. None if there is no such file.
fn download(url: &str, site: &Site, fetcher: &Fetcher) -> Result<Option<Download>> {
    if let Some(&sha256) = site.checksums.get(url) {
        return Ok(Some(Download::new(url, sha256, None)));
    }
    match fetcher.pin(url) {
        Err(error) if FetchError::is_missing(&error) => Ok(None),
        pinned => {
            pinned.map(Some).context("cannot look for release packages; `from: source` does without them")
        }
    }
}

/// A release may be built against a newer dependency than the image gets. A plug-in would then fail to load, in silence.
fn check_symbols(
    symbol_versions: &[String],
    dependency: Component,
    version: Option<&Version>,
) -> Result<(), Unfit> {
    let library = |symbol: &'_ str| symbol.split('_').next().map(str::to_owned);
    let known = &dependency.source().symbol_versions;
    let libraries = known.values().flatten().map(|symbol| library(symbol)).unique().collect_vec();
    let mut needed = None;
    for symbol in symbol_versions.iter().filter(|symbol| libraries.contains(&library(symbol))) {
        let first = known.iter().find(|(_, added)| added.contains(symbol)).map(|(release, _)| release);
        let first = first.ok_or_else(|| format!("needs {symbol}, which no known {dependency} has"))?;
        needed = needed.max(Some(first));
    }
    match needed.filter(|_| needed > version) {
        Some(needed) => Err(format!("needs `{dependency}: {needed}.0` or later")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_needs_the_rdma_core_of_its_newest_symbol() {
        let check = |symbols: &[&str], rdma_core: Option<&str>| {
            let symbols = symbols.iter().map(ToString::to_string).collect_vec();
            check_symbols(
                &symbols,
                "rdma-core".parse().unwrap(),
                rdma_core.map(|version| version.parse().unwrap()).as_ref(),
            )
        };
        let symbols = ["GLIBC_2.99", "IBVERBS_1.8", "MLX5_1.16", "RDMACM_1.0"];
        assert_eq!(check(&symbols, Some("32.1")), Ok(()));
        for older in [Some("28"), None] {
            assert_eq!(check(&symbols, older).unwrap_err(), "needs `rdma-core: 32.0` or later");
        }
        assert!(check(&["MLX5_9.9"], Some("99")).unwrap_err().contains("no known rdma-core"));
    }
}
