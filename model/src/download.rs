//! A file on a server, pinned by its checksum.

use gpufile_oci::Digest;
use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::pinned_image::PinnedImage;
use crate::url::Address;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    /// Upstream's address, never a mirror's, and without credentials.
    pub url: Address,
    pub sha256: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// The image whose own package sources have the login or token for `url`, or that holds a `file:` address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login_from: Option<Box<LoginImage>>,
}

impl Download {
    pub fn new(url: impl Into<Address>, sha256: Digest, size: Option<u64>) -> Self {
        Self { url: url.into(), sha256, size, login_from: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoginImage {
    pub image: PinnedImage,
    pub platform: Arch,
}
