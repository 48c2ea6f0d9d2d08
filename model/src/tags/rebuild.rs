//! What one of NVIDIA's images holds on top of its distro.

use std::collections::BTreeMap;

use gpufile_oci::{Digest, ImageName};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::flavor::Flavor;
use crate::package::{Dependency, NvidiaRepository};
use crate::version::Version;

/// One tag on one platform, with its parents folded in and upstream's defects repaired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rebuild {
    /// With any alias spelt out.
    pub tag: String,
    /// The distro's image.
    pub base: ImageName,
    pub flavor: Flavor,
    /// As exact as the tag's own pins make it, such as `10.1.243` or `11.8.0`.
    pub cuda: Version,
    /// Finished values, in order. `PATH` is whole.
    pub env: IndexMap<String, String>,
    pub labels: BTreeMap<String, String>,
    /// From NVIDIA's repositories where they have the name, otherwise from the distro.
    pub packages: Vec<Dependency>,
    pub repositories: Vec<NvidiaRepository>,
    /// Files that no index lists. A package among them is in `packages` too.
    pub downloads: Vec<LooseFile>,
    /// The folders in each file of `/etc/ld.so.conf.d`.
    pub loader_paths: BTreeMap<String, Vec<String>>,
    /// Symbolic links that no package makes, and their targets.
    pub links: BTreeMap<String, String>,
    /// Whether it starts through `/opt/nvidia/nvidia_entrypoint.sh`.
    pub entrypoint: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LooseFile {
    /// Over HTTPS.
    pub url: String,
    pub sha256: Digest,
    /// None for a deb or rpm.
    pub extract: Option<Vec<Extraction>>,
}

/// One run of `tar` over an archive.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    pub to: String,
    /// How many leading parts of each name to drop.
    pub strip: usize,
    /// Names or patterns, as `tar --wildcards` reads them; everything if there are none.
    pub members: Vec<String>,
}
