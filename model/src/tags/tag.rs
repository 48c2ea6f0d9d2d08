//! The parts of a tag's name.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::flavor::Flavor;
use crate::package::Family;
use crate::version::Version;

/// `RELEASE[-LIBRARY]-FLAVOR[-DISTRO]`, such as `11.8.0-cudnn8-devel-ubi8`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag {
    pub release: Version,
    /// Empty in an alias that leaves it out.
    pub distro: String,
    pub library: Library,
    pub flavor: Flavor,
}

/// What a tag adds to CUDA.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Library {
    Plain,
    /// Later tags leave out the major version.
    Cudnn(Option<u8>),
    Tensorrt,
}

impl Tag {
    pub fn family(&self) -> Family {
        if self.distro.starts_with("ubuntu") { Family::Deb } else { Family::Rpm }
    }
}

impl FromStr for Tag {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut words = text.split('-').peekable();
        let release = words.next().and_then(|word| word.parse().ok()).ok_or(())?;
        let library = words.peek().and_then(|word| word.parse().ok());
        words.next_if(|_| library.is_some());
        let library = library.unwrap_or(Library::Plain);
        let flavor = words.next().and_then(|word| word.parse().ok()).ok_or(())?;
        let tag = Self { release, library, flavor, distro: words.join("-") };
        // A registry compares tags as text, so `v11.8.0` is not `11.8.0`.
        (tag.to_string() == text).then_some(tag).ok_or(())
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.release.fmt(f)?;
        match self.library {
            Library::Plain => {}
            Library::Cudnn(None) => f.write_str("-cudnn")?,
            Library::Cudnn(Some(major)) => write!(f, "-cudnn{major}")?,
            Library::Tensorrt => f.write_str("-tensorrt")?,
        }
        write!(f, "-{}", self.flavor)?;
        if self.distro.is_empty() { Ok(()) } else { write!(f, "-{}", self.distro) }
    }
}

impl FromStr for Library {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "plain" => Ok(Self::Plain),
            "cudnn" => Ok(Self::Cudnn(None)),
            "tensorrt" => Ok(Self::Tensorrt),
            _ => Ok(Self::Cudnn(Some(text.strip_prefix("cudnn").ok_or(())?.parse().map_err(drop)?))),
        }
    }
}
