//! The jobs that make an image, check it and describe it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::checks::{Baseline, Settings};
use crate::component::Component;
use crate::holds::Holds;
use crate::layout::Layout;
use crate::package::{Family, PackageFile, PackageMetadata};
use crate::request::Origin;
use crate::resolution::{Archive, Resolved, Setup};
use crate::timestamp::Timestamp;
use crate::version::Version;

#[derive(Debug, Serialize, Deserialize)]
pub struct UnpackJob {
    pub family: Family,
    pub layout: Layout,
    pub purpose: Purpose,
    pub packages: Vec<PackageFile>,
    /// Those of the packages whose files are rpms, although the family is deb.
    pub converted_from_rpm: Vec<ConvertedFromRpm>,
    /// Whether the package's largest file goes to [`paths::LARGEST_FILE`].
    pub spreads: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConvertedFromRpm {
    pub record: PackageMetadata,
    pub platform: Arch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// To go on top of the image that the layout describes.
    Layer,
    LayerWithoutStatic,
    /// To be read by a compiler from outside.
    Sysroot,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ExtractJob {
    pub archive: Archive,
    pub layout: Layout,
    /// The links that registration will make.
    pub links: BTreeMap<String, String>,
    /// The packages whose links it may write through, and the numbers of their layers.
    pub packages: Vec<(String, usize)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PackageJob {
    pub platform: Arch,
    pub family: Family,
    pub layout: Layout,
    pub component: Component,
    pub packages: Vec<PackageMetadata>,
    pub origin: Origin,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RegisterJob {
    pub family: Family,
    /// Each package's name and the number of its layer, in the order of installation.
    pub packages: Vec<(String, usize)>,
    /// The same for archives, which have no entry in a database.
    pub archives: Vec<(String, usize)>,
    pub setup: Setup,
    /// The release that the stack installs or adds to.
    pub cuda: Option<Version>,
    pub holds: Holds,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct VerifyJob {
    pub settings: Settings,
    /// None for an image that is not a stack of ours, where every fault counts.
    pub baseline: Option<Baseline>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SbomJob {
    pub resolved: Resolved,
    /// None for the time at which the document is written.
    pub created: Option<Timestamp>,
}
