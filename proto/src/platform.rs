use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{ParseError, pb};

/// An operating system and processor, such as `linux/arm64`, in the spelling that BuildKit compares.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Platform {
    os: String,
    architecture: String,
    variant: String,
}

impl Platform {
    /// Folds aliases: `x86_64` is `amd64`, and `aarch64` and `arm64/v8` are `arm64`.
    pub fn new(os: &str, architecture: &str, variant: &str) -> Self {
        let (architecture, variant) = (architecture.to_lowercase(), variant.to_lowercase());
        let (architecture, variant) = match (architecture.as_str(), variant.as_str()) {
            ("x86_64" | "x86-64", variant) => ("amd64", variant),
            ("aarch64", variant) => ("arm64", variant),
            ("ppc64el", variant) => ("ppc64le", variant),
            ("i386", _) => ("386", ""),
            ("armhf", _) => ("arm", "v7"),
            ("armel", _) => ("arm", "v6"),
            other => other,
        };
        let variant = match (architecture, variant) {
            ("amd64", "v1") | ("arm64", "8" | "v8" | "v8.0") => "",
            ("arm", "" | "7") => "v7",
            ("arm", "5") => "v5",
            ("arm", "6") => "v6",
            ("arm", "8") => "v8",
            (_, other) => other,
        };
        Self { os: os.to_lowercase(), architecture: architecture.to_owned(), variant: variant.to_owned() }
    }

    /// Such as `linux`.
    pub fn os(&self) -> &str {
        &self.os
    }

    /// Such as `amd64`.
    pub fn architecture(&self) -> &str {
        &self.architecture
    }

    /// Such as `v7`; empty for an architecture's baseline.
    pub fn variant(&self) -> &str {
        &self.variant
    }
}

impl FromStr for Platform {
    type Err = ParseError;

    /// A bare architecture means Linux.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let is_word = |part: &&str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let parts: Vec<_> = text.trim().split('/').collect();
        match (parts.iter().all(is_word), parts.as_slice()) {
            (true, [architecture]) => Ok(Self::new("linux", architecture, "")),
            (true, [os, architecture]) => Ok(Self::new(os, architecture, "")),
            (true, [os, architecture, variant]) => Ok(Self::new(os, architecture, variant)),
            _ => Err(ParseError::new(text, "a platform such as `linux/amd64`")),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)?;
        if self.variant.is_empty() { Ok(()) } else { write!(f, "/{}", self.variant) }
    }
}

impl From<&Platform> for pb::Platform {
    fn from(platform: &Platform) -> Self {
        let Platform { os, architecture, variant } = platform.clone();
        Self { os, architecture, variant, ..Self::default() }
    }
}

impl From<&pb::Platform> for Platform {
    fn from(platform: &pb::Platform) -> Self {
        Self::new(&platform.os, &platform.architecture, &platform.variant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_fold_to_one_spelling() {
        for (typed, meant) in [
            ("x86_64", "linux/amd64"),
            ("Linux/AARCH64", "linux/arm64"),
            ("linux/arm64/v8", "linux/arm64"),
            ("linux/ppc64el", "linux/ppc64le"),
            ("linux/i386", "linux/386"),
            ("linux/arm", "linux/arm/v7"),
            ("linux/armhf", "linux/arm/v7"),
            ("linux/arm/6", "linux/arm/v6"),
            ("linux/amd64/v3", "linux/amd64/v3"),
        ] {
            assert_eq!(typed.parse::<Platform>().unwrap().to_string(), meant);
        }
        for typed in ["", "linux/", "a/b/c/d", "linux/amd64,linux/arm64"] {
            assert!(typed.parse::<Platform>().is_err(), "{typed}");
        }
    }
}
