//! An image as a build or a lock has fixed it.

use gpufile_oci::{Digest, ImageName};
use serde::{Deserialize, Serialize};

/// An image name and what it stood for when it was looked up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedImage {
    pub name: ImageName,
    /// An image that is only in Docker's classic store has none.
    pub digest: Option<Digest>,
}

impl PinnedImage {
    /// With the digest, if there is one.
    pub fn exact_name(&self) -> ImageName {
        match self.digest {
            Some(digest) => self.name.with_digest(digest),
            None => self.name.spelt_out(),
        }
    }

    pub fn reference(&self) -> String {
        self.exact_name().qualified()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_a_digest_is_pinned_once() {
        let digest = Digest::of("");
        let pinned =
            PinnedImage { name: format!("ubuntu:20.04@{digest}").parse().unwrap(), digest: Some(digest) };
        assert_eq!(pinned.reference(), format!("docker.io/library/ubuntu:20.04@{digest}"));
    }
}
