//! The platforms that gpufile builds for, and what each ecosystem calls them.

use std::fmt;
use std::str::FromStr;

use gpufile_oci::{ParseError, Platform};
use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub enum Arch {
    Amd64,
    Arm64,
    Ppc64le,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ArchError {
    #[error("`{0}` is not supported; use linux/amd64, linux/arm64 or linux/ppc64le")]
    Unsupported(Platform),
    #[error("`{0}` is several platforms; write a list, as in `[{0}]`")]
    Several(String),
    #[error(transparent)]
    Malformed(#[from] ParseError),
}

impl From<ArchError> for String {
    fn from(error: ArchError) -> Self {
        error.to_string()
    }
}

impl Arch {
    pub fn platform(self) -> Platform {
        Platform::new("linux", self.pick(["amd64", "arm64", "ppc64le"]), "")
    }

    /// The one that this program runs on.
    pub fn native() -> Self {
        Self::try_from(&Platform::native()).unwrap_or(Self::Amd64)
    }

    pub fn deb(self) -> &'static str {
        self.pick(["amd64", "arm64", "ppc64el"])
    }

    pub fn rpm(self) -> &'static str {
        self.pick(["x86_64", "aarch64", "ppc64le"])
    }

    /// rpm's `%_isa`, by which a package names one architecture's build of another.
    pub fn rpm_isa(self) -> &'static str {
        self.pick(["x86-64", "aarch-64", "ppc-64"])
    }

    pub fn triplet(self) -> &'static str {
        self.pick(["x86_64-linux-gnu", "aarch64-linux-gnu", "powerpc64le-linux-gnu"])
    }

    /// NVIDIA's `arm64` is Jetson; servers are `sbsa`.
    pub fn nvidia(self) -> &'static str {
        self.pick(["x86_64", "sbsa", "ppc64le"])
    }

    fn pick(self, names: [&'static str; 3]) -> &'static str {
        names[self as usize]
    }
}

impl TryFrom<&Platform> for Arch {
    type Error = ArchError;

    fn try_from(platform: &Platform) -> Result<Self, ArchError> {
        match (platform.os(), platform.architecture()) {
            ("linux", "amd64") => Ok(Self::Amd64),
            ("linux", "arm64") => Ok(Self::Arm64),
            ("linux", "ppc64le") => Ok(Self::Ppc64le),
            _ => Err(ArchError::Unsupported(platform.clone())),
        }
    }
}

impl FromStr for Arch {
    type Err = ArchError;

    fn from_str(text: &str) -> Result<Self, ArchError> {
        if text.contains(',') {
            return Err(ArchError::Several(text.to_owned()));
        }
        Self::try_from(&text.parse::<Platform>()?)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.platform().fmt(f)
    }
}
