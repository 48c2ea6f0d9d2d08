//! Packages and the relations between them, in one form for both families.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use gpufile_oci::ParseError;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::family::Family;
use crate::download::Download;
use crate::version::Version;

/// `[EPOCH:]VERSION[-RELEASE]`. Only a [`Family`] can order two of them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackageVersion(String);

impl PackageVersion {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The maker's own number, without epoch and release.
    pub fn upstream(&self) -> Option<Version> {
        let version = self.0.split_once(':').map_or(self.as_str(), |(_, version)| version);
        version.split('-').next()?.parse().ok()
    }

    /// The CUDA series that the package was built for, as in `2.15.5-1+cuda11.8`.
    pub fn cuda_tag(&self) -> Option<Version> {
        self.0.rsplit_once("cuda")?.1.parse().ok()
    }
}

impl From<&str> for PackageVersion {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for PackageVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Spelt as in Debian's control files.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    serde_with::SerializeDisplay,
    serde_with::DeserializeFromStr,
)]
pub enum Operator {
    #[strum(to_string = "<<")]
    Below,
    #[strum(to_string = "<=", serialize = "<")]
    AtMost,
    #[strum(to_string = "=")]
    Exactly,
    #[strum(to_string = ">=", serialize = ">")]
    AtLeast,
    #[strum(to_string = ">>")]
    Above,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub relation: Operator,
    pub version: PackageVersion,
}

/// A name, perhaps with a limit on its version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub name: String,
    #[serde(flatten)]
    pub bound: Option<Bound>,
}

impl Dependency {
    pub fn any(name: impl Into<String>) -> Self {
        Self { name: name.into(), bound: None }
    }

    pub fn new(name: impl Into<String>, relation: Operator, version: PackageVersion) -> Self {
        Self { name: name.into(), bound: Some(Bound { relation, version }) }
    }

    pub fn exactly(name: impl Into<String>, version: PackageVersion) -> Self {
        Self::new(name, Operator::Exactly, version)
    }

    /// The version, if the limit is of this kind.
    pub fn limit(&self, relation: Operator) -> Option<&PackageVersion> {
        self.bound.as_ref().filter(|bound| bound.relation == relation).map(|bound| &bound.version)
    }

    pub fn allows(&self, version: &PackageVersion, family: Family) -> bool {
        let Some(bound) = &self.bound else { return true };
        // To rpm, a limit without a release covers every release.
        let ordering = match version.0.rsplit_once('-') {
            Some((bare, _)) if family == Family::Rpm && !bound.version.0.contains('-') => {
                family.compare(&bare.into(), &bound.version)
            }
            _ => family.compare(version, &bound.version),
        };
        let holds = match bound.relation {
            Operator::Below => Ordering::is_lt,
            Operator::AtMost => Ordering::is_le,
            Operator::Exactly => Ordering::is_eq,
            Operator::AtLeast => Ordering::is_ge,
            Operator::Above => Ordering::is_gt,
        };
        holds(ordering)
    }
}

/// Debian's syntax, `NAME[:ARCH] [(OPERATOR VERSION)]`.
impl FromStr for Dependency {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (name, bound) =
            text.split_once('(').map_or((text, None), |(name, bound)| (name, Some(bound.trim())));
        let name = name.split(':').next().unwrap_or_default().trim();
        let Some(bound) = bound else { return Ok(Self::any(name)) };
        let version = bound.trim_start_matches(['<', '=', '>']);
        let operator = bound[..bound.len() - version.len()].parse().ok().zip(version.strip_suffix(')'));
        let (operator, version) = operator.ok_or_else(|| ParseError::new(text.trim(), "a dependency"))?;
        Ok(Self::new(name, operator, version.trim().into()))
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.bound {
            Some(Bound { relation, version }) => write!(f, "{} ({relation} {version})", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Alternatives, any one of which will do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternatives(pub Vec<Dependency>);

impl From<Dependency> for Alternatives {
    fn from(relation: Dependency) -> Self {
        Self(vec![relation])
    }
}

impl FromStr for Alternatives {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.split('|').map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Alternatives {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().join(" | "))
    }
}

/// What an index or a package database says about a package.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PackageMetadata {
    pub name: String,
    pub version: PackageVersion,
    pub requires: Vec<Alternatives>,
    pub provides: Vec<Dependency>,
}

impl PackageMetadata {
    /// A provided name without a version never meets a limit. rpm is laxer, so there this can only
    /// send a question to dnf that dnf then finds answered.
    pub fn satisfies(&self, wanted: &Dependency, family: Family) -> bool {
        let provided = |candidate: &Dependency| {
            let version = candidate.limit(Operator::Exactly);
            candidate.name == wanted.name
                && (wanted.bound.is_none() || version.is_some_and(|v| wanted.allows(v, family)))
        };
        (self.name == wanted.name && wanted.allows(&self.version, family))
            || self.provides.iter().any(provided)
    }
}

/// A package in a repository.
#[derive(Debug, Clone)]
pub struct IndexEntry {
    pub record: PackageMetadata,
    /// An error says how its entry in the index is malformed.
    pub download: Result<Download, String>,
    /// The file is an rpm, although the record describes a deb.
    pub converted_from_rpm: bool,
    /// As in [`PackageFile`].
    pub signed_by: Option<String>,
}

impl IndexEntry {
    pub fn file(&self) -> Result<PackageFile, String> {
        let PackageMetadata { name, version, .. } = self.record.clone();
        let download = self.download.clone().map_err(|fault| {
            format!("NVIDIA's index has a malformed entry for {name} {version}: {fault}. Ask for another version, or try later")
        })?;
        Ok(PackageFile { name, version, download, signed_by: self.signed_by.clone() })
    }
}

/// A package that has been chosen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PackageFile {
    pub name: String,
    pub version: PackageVersion,
    #[serde(flatten)]
    pub download: Download,
    /// If the checksum is from an unsigned index, the armoured key that must have signed the rpm itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<String>,
}

/// A package's name comes from an index, so it is made safe before it becomes a file's.
pub fn file_name(package: &str, extension: impl fmt::Display) -> String {
    format!(
        "{}.{extension}",
        package.replace(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c), "_")
    )
}

pub fn is_foreign_namesake(package: &str, name: &str) -> bool {
    package.split_once(':').is_some_and(|(own, _)| own == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debian_relations_read_in_all_spacings() {
        let requirement: Alternatives = " a:any(>=1:2-3) |\n b ( << 2 )| c".parse().unwrap();
        assert_eq!(requirement.to_string(), "a (>= 1:2-3) | b (<< 2) | c");
        assert!("a (~ 1)".parse::<Alternatives>().is_err());
    }

    #[test]
    fn only_rpm_ignores_a_release_that_the_limit_leaves_out() {
        let exact = Dependency::exactly("a", "11.8.89".into());
        assert!(exact.allows(&"11.8.89-1".into(), Family::Rpm));
        assert!(!exact.allows(&"11.8.89-1".into(), Family::Deb));
    }

    #[test]
    fn versions_give_their_makers_number_and_cuda_tag() {
        for text in ["8.9.7.29-1+cuda11.8", "1:8.9.7.29-1.cuda11.8"] {
            let version = PackageVersion::from(text);
            assert_eq!(
                (version.upstream(), version.cuda_tag()),
                ("8.9.7.29".parse().ok(), "11.8".parse().ok())
            );
        }
        assert_eq!(PackageVersion::from("9.0.0.312-1").cuda_tag(), None);
    }
}
