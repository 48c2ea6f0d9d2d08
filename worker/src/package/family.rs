//! What is done with packages of either family, passed on to `deb` or `rpm`.

use std::path::Path;

use anyhow::Result;
use gpufile_model::arch::Arch;
use gpufile_model::package::{Family, PackageMetadata, Query};
use gpufile_model::shell::Script;
use gpufile_model::site::Site;

use super::index::Index;
use super::manifest::{Manifest, Registration};
use super::query::{self, Listing};
use super::{deb, rpm};
use crate::fetch::{self, Fetcher, SignedFolder};
use crate::fs::{Root, Tree};

/// Files on their way into a package of ours.
pub struct PackageSpec<'a> {
    pub record: &'a PackageMetadata,
    /// Other packages that this one stands in for.
    pub replaces: &'a [String],
    pub license: &'a str,
    /// What gpufile did to the files, such as `compiled`.
    pub made: &'a str,
    pub arch: Arch,
    pub root: &'a Path,
    /// Absolute paths under `root`, of files and links.
    pub files: &'a [String],
}

/// The packages of a vendor repository, and the key that signed its index.
pub fn read_index(family: Family, folder: &SignedFolder, arch: Arch) -> Result<Index> {
    match family {
        Family::Deb => deb::index::read(folder, arch),
        Family::Rpm => rpm::index::read(folder, arch),
    }
}

/// The first file that is read of the repository at `url`.
pub fn index_start(family: Family, url: &str) -> String {
    match family {
        Family::Deb => format!("{url}{}", deb::index::START),
        Family::Rpm => format!("{url}{}", rpm::index::START),
    }
}

/// Asks the real apt or dnf, which must be in this step's root, about the image at `base`.
pub fn answer(family: Family, query: &Query, base: Root, fetcher: &Fetcher, site: &Site) -> Result<Listing> {
    fetch::write_certificate_bundle(Path::new(query::CERTIFICATES), site)?;
    match family {
        Family::Deb => deb::apt::answer(query, base, fetcher),
        Family::Rpm => rpm::dnf::answer(query, base, fetcher),
    }
}

/// Writes a package's files into `tree`. The rest comes back: a manifest, and a package that has
/// all of the original's metadata but none of those files' contents.
pub fn unpack(family: Family, package: &Path, tree: &mut Tree) -> Result<(Manifest, Vec<u8>)> {
    match family {
        Family::Deb => deb::unpack::unpack(package, tree),
        Family::Rpm => rpm::unpack::unpack(package, tree),
    }
}

pub fn pack(family: Family, spec: &PackageSpec) -> Result<Vec<u8>> {
    match family {
        Family::Deb => deb::pack::pack(spec),
        Family::Rpm => rpm::pack::pack(spec),
    }
}

/// A script that finishes installing packages whose files are already in place.
pub fn register(family: Family, packages: &[Registration]) -> Script {
    match family {
        Family::Deb => deb::register::register(packages),
        Family::Rpm => rpm::register::register(packages),
    }
}
