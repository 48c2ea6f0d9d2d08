//! The components that we package ourselves.

use serde::{Deserialize, Serialize};

use crate::component::Component;
use crate::download::Download;
use crate::package::{Family, PackageFile, PackageMetadata};
use crate::packaging;
use crate::version::Version;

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

impl Build {
    /// What a package database will say about each shipped package.
    pub fn records(&self, family: Family) -> Vec<PackageMetadata> {
        let cuda = self.cuda.as_ref().map(|cuda| &cuda.version);
        packaging::records(self.component, &self.version, &self.packages, cuda, family)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CudaSysroot {
    pub version: Version,
    pub files: Vec<PackageFile>,
    /// The files are rpms, whatever the base's family.
    pub converted_from_rpm: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prebuilt {
    pub component: Component,
    pub version: Version,
    /// One package, or an archive of several.
    pub asset: Download,
    /// What we make of it.
    pub packages: Vec<PackageMetadata>,
}
