//! What a base image is, read from its files.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};

use super::{Family, Record, deb, rpm};
use crate::problem::{Key, Problem};
use crate::tree::{Layout, Root};

pub struct Base<'a> {
    pub root: Root<'a>,
    pub os: OsRelease,
    pub family: Family,
    pub layout: Layout,
    pub installed: Vec<Record>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct OsRelease {
    pub id: String,
    pub like: Vec<String>,
    pub version: String,
}

impl<'a> Base<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let root = Root(path);
        let os = OsRelease::read(root);
        // Either family can have the other's tools installed, so the distro's own word comes first.
        let is_debian = os.id == "debian" || os.like.iter().any(|like| like == "debian");
        let (family, installed, filters) = match (deb::database::exists(root), rpm::database::find(root)) {
            (has_dpkg, Some(database)) if !(has_dpkg && is_debian) => {
                (Family::Rpm, rpm::database::installed(&database)?, Vec::new())
            }
            (true, _) => (Family::Deb, deb::database::installed(root)?, deb::database::path_filters(root)?),
            (false, _) => bail!(Problem::new(
                Key::Base,
                "the base has neither a dpkg nor an rpm database; build on Ubuntu, Debian or a RHEL-like image"
            )),
        };
        Ok(Self { root, os, family, layout: Layout::of(root, filters)?, installed })
    }

    pub fn omits_documentation(&self) -> bool {
        self.family == Family::Rpm && rpm::database::omits_documentation(self.root)
    }

    pub fn package(&self, name: &str) -> Option<&Record> {
        self.installed.iter().find(|record| record.name == name)
    }
}

impl OsRelease {
    pub fn read(root: Root) -> Self {
        let text = root.read("/etc/os-release").or_else(|_| root.read("/usr/lib/os-release"));
        // CentOS 6 predates that file.
        let from_banner = || {
            let version = root
                .read("/etc/centos-release")
                .ok()?
                .split_once("release ")?
                .1
                .split(' ')
                .next()?
                .to_owned();
            Some(Self { id: "centos".into(), like: vec!["rhel".into()], version })
        };
        text.ok().map(|text| Self::parse(&text)).or_else(from_banner).unwrap_or_default()
    }

    pub fn parse(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let fields: HashMap<_, _> =
            pairs.map(|(key, value)| (key, value.trim().trim_matches(['"', '\'']))).collect();
        let field = |key| fields.get(key).copied().unwrap_or_default();
        let like = field("ID_LIKE").split_whitespace().map(Into::into).collect();
        Self { id: field("ID").into(), like, version: field("VERSION_ID").into() }
    }
}

impl fmt::Display for OsRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.id.is_empty() {
            f.write_str("a distro without os-release")
        } else {
            write!(f, "{} {}", self.id, self.version)
        }
    }
}
