//! What an image's package database says, whichever family it is of.

use anyhow::{Context, Result};
use gpufile_model::package::{Family, OsRelease, PackageMetadata, PackageVersion};

pub use super::deb::database::files_with_optional_libraries;
use super::{deb, rpm};
use crate::fs::Root;

const NO_RPM_DATABASE: &str = "the image has no rpm database";

/// Where a package is from.
pub struct Installed {
    pub name: String,
    pub version: PackageVersion,
    pub architecture: String,
    /// The source package, by which security advisories name it.
    pub source: Option<String>,
    pub maker: Option<String>,
    pub terms: Option<Terms>,
}

/// A package's licences, in its own words.
pub enum Terms {
    /// An rpm's `License` tag.
    Tag(String),
    /// A deb's `copyright` file.
    File(String),
}

/// None for an image without a database.
pub fn family(root: Root, os: &OsRelease) -> Option<Family> {
    // Either family can have the other's tools installed, so the distro's own word comes first.
    let is_debian = os.id == "debian" || os.like.iter().any(|like| like == "debian");
    let has_rpm = rpm::database::find(root).is_some();
    if deb::database::exists(root) && (is_debian || !has_rpm) {
        Some(Family::Deb)
    } else {
        has_rpm.then_some(Family::Rpm)
    }
}

pub fn records(root: Root, family: Family) -> Result<Vec<PackageMetadata>> {
    match family {
        Family::Deb => deb::database::installed(root),
        Family::Rpm => rpm::database::installed(&rpm::database::find(root).context(NO_RPM_DATABASE)?),
    }
}

pub fn described(root: Root, family: Family) -> Result<Vec<Installed>> {
    match family {
        Family::Deb => deb::database::described(root),
        Family::Rpm => rpm::database::described(&rpm::database::find(root).context(NO_RPM_DATABASE)?),
    }
}

/// Of both databases. One that is absent or unreadable says nothing.
pub fn installed(root: Root) -> Vec<PackageMetadata> {
    [Family::Deb, Family::Rpm]
        .into_iter()
        .flat_map(|family| records(root, family).unwrap_or_default())
        .collect()
}
