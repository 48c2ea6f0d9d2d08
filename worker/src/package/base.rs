//! What a base image is, read from its files.

use std::path::Path;

use anyhow::{Result, bail};
use gpufile_model::layout::Layout;
use gpufile_model::package::{Family, OsRelease, PackageMetadata};
use gpufile_model::request_error::{Key, RequestError};

use super::inventory::{self, Installed};
use super::{deb, rpm};
use crate::fs;
use crate::fs::Root;

pub struct Base<'a> {
    pub root: Root<'a>,
    pub os: OsRelease,
    pub family: Family,
    pub layout: Layout,
    pub installed: Vec<PackageMetadata>,
}

impl<'a> Base<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let root = Root(path);
        let os = read_os_release(root);
        let Some(family) = inventory::family(root, &os) else {
            bail!(RequestError::new(
                Key::Base,
                "the base has neither a dpkg nor an rpm database; build on Ubuntu, Debian or a RHEL-like image"
            ));
        };
        let installed = inventory::records(root, family)?;
        let filters = if family == Family::Deb { deb::database::path_filters(root)? } else { Vec::new() };
        Ok(Self { root, os, family, layout: fs::read_layout(root, filters)?, installed })
    }

    pub fn described_packages(&self) -> Result<Vec<Installed>> {
        inventory::described(self.root, self.family)
    }

    pub fn omits_documentation(&self) -> bool {
        self.family == Family::Rpm && rpm::database::omits_documentation(self.root)
    }

    pub fn package(&self, name: &str) -> Option<&PackageMetadata> {
        self.installed.iter().find(|record| record.name == name)
    }
}

pub fn read_os_release(root: Root) -> OsRelease {
    let text = root.read("/etc/os-release").or_else(|_| root.read("/usr/lib/os-release"));
    // CentOS 6 predates that file.
    let from_banner = || {
        let version =
            root.read("/etc/centos-release").ok()?.split_once("release ")?.1.split(' ').next()?.to_owned();
        Some(OsRelease { id: "centos".into(), like: vec!["rhel".into()], version })
    };
    text.ok().map(|text| OsRelease::parse(&text)).or_else(from_banner).unwrap_or_default()
}
