//! What differs between the two package families.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::image_file::ImageFile;
use super::metadata::PackageVersion;
use super::repository::NvidiaRepository;
use super::{deb, rpm};
use crate::arch::Arch;
use crate::shell::Script;
use crate::version::Version;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Family {
    Deb,
    Rpm,
}

impl Family {
    pub fn compare(self, left: &PackageVersion, right: &PackageVersion) -> Ordering {
        match self {
            Self::Deb => deb::compare(left, right),
            Self::Rpm => rpm::compare(left, right),
        }
    }

    pub fn library_directory(self, arch: Arch) -> String {
        match self {
            Self::Deb => format!("/usr/lib/{}", arch.triplet()),
            Self::Rpm => "/usr/lib64".to_owned(),
        }
    }

    /// The version of a package that we make.
    pub fn own_version(self, upstream: &Version) -> PackageVersion {
        match self {
            Self::Deb => format!("{upstream}-1gpufile").as_str().into(),
            Self::Rpm => format!("{upstream}-1.gpufile").as_str().into(),
        }
    }

    pub fn is_own_version(self, version: &PackageVersion) -> bool {
        version.upstream().is_some_and(|upstream| self.own_version(&upstream) == *version)
    }

    /// Where an image names the repository `name`.
    pub fn repository_file(self, name: &str) -> String {
        match self {
            Self::Deb => deb::sources::repository_file(name),
            Self::Rpm => rpm::sources::repository_file(name),
        }
    }

    /// What lets the image's package manager use a repository. `key` is binary OpenPGP.
    pub fn repository_files(self, repository: &NvidiaRepository, key: &[u8]) -> Vec<ImageFile> {
        match self {
            Self::Deb => deb::sources::repository_files(repository, key),
            Self::Rpm => rpm::sources::repository_files(repository, key),
        }
    }

    /// A script for the base's own package manager: install these files, then remove those packages.
    pub fn install(self, files: &[String], remove: &[String], omits_documentation: bool) -> Script {
        match self {
            Self::Deb => deb::scripts::install(files, remove),
            Self::Rpm => rpm::scripts::install(files, remove, omits_documentation),
        }
    }

    /// dpkg leaves a directory that exists as it is; rpm gives it the package's mode and owner.
    pub fn changes_existing_directories(self) -> bool {
        self == Self::Rpm
    }
}
