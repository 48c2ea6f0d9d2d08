//! An rpm repository's `repomd.xml` and `primary.xml`.

use std::io::BufRead;

use anyhow::{Context, Error, Result, bail, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::download::Download;
use gpufile_model::package::{Dependency, Operator, PackageMetadata, PackageVersion, plain};
use serde::Deserialize;

use crate::fetch::SignedFolder;
use crate::package::index::{Entries, Index};
use crate::package::index_file;

pub const START: &str = "repodata/repomd.xml";

pub fn read(folder: &SignedFolder, arch: Arch) -> Result<Index> {
    let SignedFolder { fetcher, url, .. } = folder;
    let (repomd, signer) = folder.read_detached(START, "asc")?;
    let index = find_index(&repomd, url).with_context(|| format!("cannot read {url}{START}"))?;
    let entries = entries(index_file::open(&index, fetcher)?, url, arch);
    Ok(entries.with_context(|| format!("cannot read {}", index.url))?.signed_by(signer))
}

fn entries(xml: impl BufRead, url: &str, arch: Arch) -> Result<Entries> {
    let primary: Primary = quick_xml::de::from_reader(xml)?;
    let mut entries = Entries::default();
    for package in primary.package.into_iter().filter(|p| [arch.rpm(), "noarch"].contains(&p.arch.as_str())) {
        entries.add(&package.name.clone(), package.version.version(), package.parse(url));
    }
    Ok(entries)
}

fn find_index(repomd: &[u8], url: &str) -> Result<Download> {
    let repomd: Repomd = quick_xml::de::from_reader(repomd)?;
    let primary =
        repomd.data.into_iter().find(|data| data.kind == "primary").context("it lists no primary index")?;
    primary.location.download(url, &primary.checksum, primary.size)
}

#[derive(Deserialize)]
struct Repomd {
    data: Vec<Data>,
}

#[derive(Deserialize)]
struct Data {
    #[serde(rename = "@type")]
    kind: String,
    checksum: Checksum,
    location: Location,
    size: Option<u64>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Checksum {
    #[serde(rename = "@type")]
    kind: String,
    #[serde(rename = "$text")]
    hex: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Location {
    #[serde(rename = "@href")]
    href: String,
}

impl Location {
    fn download(&self, url: &str, checksum: &Checksum, size: Option<u64>) -> Result<Download> {
        ensure!(checksum.kind == "sha256", "{} has a {} checksum, not SHA-256", self.href, checksum.kind);
        let address = plain::address_in(url, &self.href).map_err(Error::msg)?;
        Ok(Download::new(address, checksum.hex.parse()?, size))
    }
}

#[derive(Deserialize)]
struct Primary {
    #[serde(default)]
    package: Vec<Package>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Package {
    name: String,
    arch: String,
    version: Entry,
    checksum: Checksum,
    size: Size,
    location: Location,
    format: Format,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Size {
    #[serde(rename = "@package")]
    package: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Format {
    provides: Relations,
    requires: Relations,
    file: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Relations {
    entry: Vec<Entry>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Entry {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@flags")]
    flags: String,
    #[serde(rename = "@epoch")]
    epoch: String,
    #[serde(rename = "@ver")]
    version: String,
    #[serde(rename = "@rel")]
    release: String,
}

impl Entry {
    fn version(&self) -> PackageVersion {
        super::version(&self.epoch, &self.version, &self.release)
    }

    fn relation(self) -> Result<Dependency> {
        let operator = match self.flags.as_str() {
            "" => return Ok(Dependency::any(self.name)),
            "LT" => Operator::Below,
            "LE" => Operator::AtMost,
            "EQ" => Operator::Exactly,
            "GE" => Operator::AtLeast,
            "GT" => Operator::Above,
            other => bail!("`{other}` is not a comparison"),
        };
        Ok(Dependency::new(&self.name, operator, self.version()))
    }
}

impl Package {
    fn parse(self, url: &str) -> Result<(PackageMetadata, Download)> {
        let requires =
            self.format.requires.entry.into_iter().filter(|entry| !entry.name.starts_with("rpmlib("));
        let files = self.format.file.into_iter().map(|path| Ok(Dependency::any(path)));
        let record = PackageMetadata {
            name: self.name,
            version: self.version.version(),
            requires: requires.map(|entry| Ok(entry.relation()?.into())).collect::<Result<_>>()?,
            provides: self
                .format
                .provides
                .entry
                .into_iter()
                .map(Entry::relation)
                .chain(files)
                .collect::<Result<_>>()?,
        };
        plain::record(&record).map_err(Error::msg)?;
        let size = self.size.package.parse().ok().filter(|&size| size > 0).context("it has no size")?;
        ensure!(!self.location.href.is_empty(), "it has no location");
        Ok((record, self.location.download(url, &self.checksum, Some(size))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(name: &str, href: &str, requires: &str) -> String {
        format!(
            r#"<package><name>{name}</name><arch>noarch</arch><version ver="1" rel="1"/><size package="1"/>
            <checksum type="sha256">{}</checksum><location href="{href}"/>
            <format><rpm:requires><rpm:entry name="{requires}"/></rpm:requires></format></package>"#,
            "0".repeat(64)
        )
    }

    #[test]
    fn only_a_plain_package_in_its_own_folder_is_usable_and_no_entry_spoils_another() {
        let packages = [
            package("a", "../a.rpm", "b"),
            package("b", "c/%2E%2e%2fa.rpm", "b"),
            package("--nodeps", "a.rpm", "b"),
            package("c", "a.rpm", "b&#10;c"),
            package("d", "a.rpm", "b").replace(r#"<size package="1"/>"#, ""),
            package("gcc-c++", "Packages/a..b+c.rpm", "(libc.so.6()(64bit) or /bin/sh)"),
        ];
        let xml = format!("<metadata>{}</metadata>", packages.concat());
        let expected = [
            "a 1-1: `../a.rpm` is not inside the repository's folder",
            "b 1-1: `c/%2E%2e%2fa.rpm` is not inside the repository's folder",
            r"c 1-1: `b\nc` is not part of a dependency",
            "d 1-1: it has no size",
            "gcc-c++ 1-1: https://a/b/Packages/a..b+c.rpm",
            "`--nodeps` is not a package's name or version",
        ];
        assert_eq!(entries(xml.as_bytes(), "https://a/b/", Arch::Amd64).unwrap().described(), expected);
    }
}
