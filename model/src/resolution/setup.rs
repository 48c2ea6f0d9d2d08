//! What an image with CUDA needs that no package brings: links, loader paths, NVIDIA's repository,
//! and what its holds are made from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::component::Component;
use crate::package::{ImageFile, PackageVersion};
use crate::version::Version;

pub const ENTRYPOINT: &str = "/opt/nvidia/nvidia_entrypoint.sh";

/// Applied after the packages are registered. Whatever they made is left as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub links: BTreeMap<String, String>,
    pub files: Vec<ImageFile>,
    /// Whether a file names a repository that the image can only reach over HTTPS.
    pub needs_https: bool,
    /// The release that NVIDIA's packages were chosen for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cuda: Option<Version>,
    /// That release's version of each of the toolkit's packages, installed or not.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub toolkit_builds: BTreeMap<String, PackageVersion>,
    /// The components of which the distro's packages replace a copy that gpufile put into the base.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_to_distro: Vec<Component>,
}
