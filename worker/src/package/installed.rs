//! What an image's package database says about where its packages are from.

use anyhow::{Context, Result};
use deb822_fast::Paragraph;
use gpufile_model::package::{Family, PackageVersion};

use super::base::Base;
use super::{deb, rpm};

pub struct Installed {
    pub name: String,
    pub version: PackageVersion,
    pub architecture: String,
    /// The source package, by which security advisories name it.
    pub source: Option<String>,
    pub maker: Option<String>,
    pub terms: Option<Terms>,
}

/// A package's licences, in its own words.
pub enum Terms {
    /// An rpm's `License` tag.
    Tag(String),
    /// A deb's `copyright` file.
    File(String),
}

impl Base<'_> {
    pub fn described_packages(&self) -> Result<Vec<Installed>> {
        Ok(match self.family {
            Family::Deb => deb::database::stanzas(self.root)?.iter().map(|stanza| self.deb(stanza)).collect(),
            Family::Rpm => {
                let database = rpm::database::find(self.root).context("the image has no rpm database")?;
                // rpm keeps trusted keys as packages.
                let packages = rpm::database::packages(&database)?.into_iter();
                packages.filter(|package| package.name != "gpg-pubkey").map(from_rpm).collect()
            }
        })
    }

    fn deb(&self, stanza: &Paragraph) -> Installed {
        let field = |name| stanza.get(name).unwrap_or_default();
        Installed {
            name: field("Package").into(),
            version: field("Version").into(),
            architecture: field("Architecture").into(),
            // Scanners expect `NAME@VERSION` for dpkg's `NAME (VERSION)`.
            source: stanza.get("Source").map(|source| source.replace(" (", "@").replace(')', "")),
            maker: stanza.get("Maintainer").map(Into::into),
            terms: self
                .root
                .read(format!("/usr/share/doc/{}/copyright", field("Package")))
                .ok()
                .map(Terms::File),
        }
    }
}

fn from_rpm(package: rpmdb::Package) -> Installed {
    let stated = |text: String| Some(text).filter(|text| !text.is_empty());
    Installed {
        version: rpm::database::version(&package),
        name: package.name,
        architecture: package.arch,
        source: stated(package.source_rpm),
        maker: stated(package.vendor),
        terms: stated(package.license).map(Terms::Tag),
    }
}
