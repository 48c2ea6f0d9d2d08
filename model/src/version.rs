//! Versions of components, as their makers number them. Package versions are in `package`.

use std::fmt;
use std::str::FromStr;

use gpufile_oci::ParseError;
use itertools::Itertools;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// Numbers joined by dots, such as `11.8.0`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Version(Vec<u32>);

impl Version {
    pub fn major(&self) -> u32 {
        self.0[0]
    }

    pub fn minor(&self) -> u32 {
        self.0.get(1).copied().unwrap_or(0)
    }

    /// The first two numbers, which name a CUDA series such as 11.8.
    pub fn series(&self) -> Version {
        Self(vec![self.major(), self.minor()])
    }

    pub fn shortened(mut self, parts: usize) -> Version {
        self.0.truncate(parts);
        self
    }

    pub fn parts(&self) -> &[u32] {
        &self.0
    }

    /// By whole numbers: `32.1` is no prefix of `32.10`.
    pub fn starts_with(&self, prefix: &Version) -> bool {
        self.0.starts_with(&prefix.0)
    }
}

impl FromStr for Version {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let parts = text.strip_prefix(['v', 'V']).unwrap_or(text).split('.').map(number);
        parts.collect::<Option<_>>().map(Self).ok_or_else(|| ParseError::new(text, "a version"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().join("."))
    }
}

/// What a recipe says about a component's version.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub enum VersionReq {
    Latest,
    /// A whole version is its own prefix.
    Prefix(Version),
    /// Whatever the base's distro packages.
    Distro,
}

impl VersionReq {
    pub fn accepts(&self, version: &Version) -> bool {
        match self {
            Self::Latest => true,
            Self::Prefix(prefix) => version.starts_with(prefix),
            Self::Distro => false,
        }
    }
}

impl FromStr for VersionReq {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "latest" => Ok(Self::Latest),
            "distro" => Ok(Self::Distro),
            _ => text.parse().map(Self::Prefix).map_err(|_| {
                let hint = "write numbers joined by dots, as many as you want to fix, or `latest`";
                ParseError::new(text, format!("a version; {hint}"))
            }),
        }
    }
}

impl fmt::Display for VersionReq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Prefix(version) => version.fmt(f),
            Self::Distro => f.write_str("distro"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_prefix_matches_whole_numbers() {
        let accepts = |wanted: &str, version: &str| {
            wanted.parse::<VersionReq>().unwrap().accepts(&version.parse().unwrap())
        };
        assert!(accepts("8", "8.9.7.29") && accepts("v1.18", "1.18.1") && accepts("latest", "1"));
        assert!(!accepts("32.1", "32.10") && !accepts("11.8.0", "11.8"));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "11.", "11.x", "+11", "11,8", "99999999999"] {
            assert!(text.parse::<VersionReq>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn versions_survive_printing(parts in prop::collection::vec(any::<u32>(), 1..6)) {
            let version = Version(parts);
            prop_assert_eq!(version.to_string().parse(), Ok(version));
        }
    }
}
