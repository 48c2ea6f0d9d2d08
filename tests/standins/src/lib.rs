//! Stand-in base images and package repositories for the lab.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// How much of the stand-in internet to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Vendor packages of a few kilobytes each.
    Quick,
    /// Adds CUDA 11.8.0 with real binaries, and one very large package.
    Full,
}

/// What [`prepare`] built.
#[derive(Clone, Debug)]
pub struct StandIns {
    /// `www/<host>/<path>` is what `<host>` serves. It holds symbolic links, which a server must follow.
    pub www: PathBuf,
    pub images: Vec<Image>,
    pub source_checksums: Vec<SourceChecksum>,
}

/// A base image of one layer, for one architecture.
#[derive(Clone, Debug)]
pub struct Image {
    /// Such as `almalinux:8`.
    pub name: String,
    /// `amd64` or `ppc64le`.
    pub architecture: String,
    /// The layer, a `.tar.gz`.
    pub rootfs: PathBuf,
    /// `sha256:...` of the layer without its compression.
    pub diff_id: String,
}

/// The checksum of a source archive as the lab serves it, which is not upstream's.
#[derive(Clone, Debug)]
pub struct SourceChecksum {
    /// `ucx` or `rdma-core`.
    pub component: String,
    pub version: String,
    pub sha256: String,
}

/// Builds in `dir` whatever `tier` needs and `dir` lacks.
pub fn prepare(dir: &Path, tier: Tier) -> Result<StandIns> {
    bail!("the {tier:?} stand-ins cannot be built in {} yet", dir.display())
}
