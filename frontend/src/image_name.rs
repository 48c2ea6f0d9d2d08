//! Names of container images.

use std::fmt;
use std::str::FromStr;

use gpufile_llb::Digest;
use oci_spec::distribution::Reference;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::arch::Arch;

const NVIDIA_CUDA: [(&str, Option<Arch>); 3] = [
    ("nvidia/cuda", None),
    ("nvidia/cuda-arm64", Some(Arch::Arm64)),
    ("nvidia/cuda-ppc64le", Some(Arch::Ppc64le)),
];

/// An image reference, which prints as the user wrote it.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct ImageName {
    written: String,
    parsed: Reference,
}

impl ImageName {
    /// With the registry and tag spelt out, as the daemon wants it.
    pub fn qualified(&self) -> String {
        self.parsed.whole()
    }

    /// The last part of the repository and the tag, such as `centos:7`.
    pub fn short_name(&self) -> String {
        let name = self.parsed.repository().rsplit('/').next().unwrap_or_default();
        format!("{name}:{}", self.parsed.tag().unwrap_or_default())
    }

    /// The tag, if this is one of NVIDIA's CUDA images.
    pub fn nvidia_cuda_tag(&self) -> Option<&str> {
        self.nvidia_cuda_repository().and(self.parsed.tag())
    }

    /// The one platform of the repositories that NVIDIA had before `nvidia/cuda` served them all.
    pub fn nvidia_cuda_platform(&self) -> Option<Arch> {
        self.nvidia_cuda_repository()?.1
    }

    pub fn has_digest(&self) -> bool {
        self.parsed.digest().is_some()
    }

    /// A mirror may put folders of its own in front.
    fn nvidia_cuda_repository(&self) -> Option<(&'static str, Option<Arch>)> {
        let is_mirror = self.parsed.registry() != "docker.io";
        NVIDIA_CUDA.into_iter().find(|(name, _)| {
            let prefix = self.parsed.repository().strip_suffix(name);
            prefix.is_some_and(|prefix| prefix.is_empty() || (is_mirror && prefix.ends_with('/')))
        })
    }
}

impl FromStr for ImageName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.parse().map_err(|error| format!("`{text}` is not an image name: {error}"))?;
        Ok(Self { written: text.to_owned(), parsed })
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// An image name and what it stood for when it was looked up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedImage {
    pub name: ImageName,
    pub digest: Digest,
}

impl PinnedImage {
    pub fn reference(&self) -> String {
        let qualified = self.name.qualified();
        format!("{}@{}", qualified.split_once('@').map_or(qualified.as_str(), |(name, _)| name), self.digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_qualified_as_docker_does() {
        for (written, qualified) in [
            ("ubuntu", "docker.io/library/ubuntu:latest"),
            ("nvidia/cuda:11.8.0-base-ubi8", "docker.io/nvidia/cuda:11.8.0-base-ubi8"),
            ("localhost:5000/a/b:1", "localhost:5000/a/b:1"),
        ] {
            assert_eq!(written.parse::<ImageName>().unwrap().qualified(), qualified);
        }
    }

    #[test]
    fn a_name_with_a_digest_is_pinned_once() {
        let digest = Digest::of("");
        let pinned = PinnedImage { name: format!("ubuntu:20.04@{digest}").parse().unwrap(), digest };
        assert_eq!(pinned.reference(), format!("docker.io/library/ubuntu:20.04@{digest}"));
    }
}
