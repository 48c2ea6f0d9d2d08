//! What a package says about itself, in either format.

use std::fs::Metadata;

/// The code that shapes packages of both formats.
pub const DEFINITION: [&str; 3] =
    [include_str!("package.rs"), include_str!("tree.rs"), include_str!("architecture.rs")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Deb,
    Rpm,
}

#[derive(Default)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub release: String,
    /// `all` in a deb, `noarch` in an rpm.
    pub fits_any_architecture: bool,
    pub depends: Vec<Dependency>,
    pub scripts: Scripts,
    pub ldconfig: Ldconfig,
    /// The one file that root does not own.
    pub foreign_file: Option<ForeignFile>,
    pub rpm: RpmExtras,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Dependency {
    Any(String),
    AtLeast(String, String),
    Exactly(String, String),
}

/// Shell commands. Those for removal do not run on an upgrade.
#[derive(Default)]
pub struct Scripts {
    pub before_install: Option<String>,
    pub after_install: Option<String>,
    pub before_removal: Option<String>,
    pub after_removal: Option<String>,
}

/// How a package has the loader's cache refreshed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ldconfig {
    #[default]
    Never,
    /// By scripts that do nothing else; the package has no others after installing and removing.
    Script,
    /// By dpkg's trigger, as debhelper arranges. An rpm uses scripts.
    Trigger,
}

pub struct ForeignFile {
    pub path: &'static str,
    /// Also the name of its group.
    pub user: &'static str,
}

#[derive(Default)]
pub struct RpmExtras {
    /// Lines for the spec's preamble.
    pub tags: Vec<String>,
    /// Whole sections of the spec.
    pub sections: &'static str,
    /// Paths that the package owns and does not ship.
    pub ghosts: Vec<&'static str>,
    /// Whether it requires the sonames that its files need.
    pub requires_sonames: bool,
    pub is_uncompressed: bool,
}

impl Package {
    pub fn new(name: &str, version: &str, release: &str) -> Self {
        Self { name: name.into(), version: version.into(), release: release.into(), ..Self::default() }
    }

    pub fn full_version(&self) -> String {
        format!("{}-{}", self.version, self.release)
    }
}

pub fn is_configuration(path: &str, metadata: &Metadata) -> bool {
    path.starts_with("/etc/") && metadata.is_file()
}
