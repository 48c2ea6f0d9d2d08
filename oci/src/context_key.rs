use std::fmt;

use crate::{ImageName, Platform};

/// What a named context must be called to replace an image or a stage on one platform.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContextKey {
    /// As [`ImageName::familiar`] gives it.
    pub name: String,
    /// That of the stage, which need not be the build's.
    pub platform: Platform,
}

impl ContextKey {
    /// The key for an image or stage in any spelling.
    pub fn new(name: &str, platform: &Platform) -> Self {
        Self { name: ImageName::familiar(name).to_owned(), platform: platform.clone() }
    }
}

impl fmt::Display for ContextKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.name, self.platform)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_docker_hubs_defaults_are_dropped() {
        for (written, short) in [
            ("docker.io/library/centos:7", "centos:7"),
            ("library/centos:latest", "centos"),
            ("index.docker.io/nvidia/cuda:10.2-base", "nvidia/cuda:10.2-base"),
            ("library/a/b", "library/a/b"),
            ("nvcr.io/nvidia/cuda:latest", "nvcr.io/nvidia/cuda"),
            ("example.com/library/centos:7", "example.com/library/centos:7"),
        ] {
            let key = ContextKey::new(written, &"aarch64".parse().unwrap());
            assert_eq!(key.to_string(), format!("{short}::linux/arm64"));
        }
    }
}
