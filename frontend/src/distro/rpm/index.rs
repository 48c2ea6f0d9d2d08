//! An rpm repository's `repomd.xml` and `primary.xml`.

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;

use crate::arch::Arch;
use crate::distro::{Available, Operator, Record, Relation};
use crate::fetch::{Download, SignedFolder, Signer};
use crate::{index_file, plain};

pub const START: &str = "repodata/repomd.xml";

pub fn read(folder: &SignedFolder, arch: Arch) -> Result<(Vec<Available>, Signer)> {
    let SignedFolder { fetcher, url, .. } = folder;
    let (repomd, signer) = folder.read_detached(START, "asc")?;
    let index = find_index(&repomd, url).with_context(|| format!("cannot read {url}{START}"))?;
    let xml = index_file::open(&index, fetcher)?;
    let parse = || -> Result<_> {
        let primary: Primary = quick_xml::de::from_reader(xml)?;
        let for_arch = primary.package.into_iter().filter(|p| p.arch == arch.rpm() || p.arch == "noarch");
        for_arch.map(|package| package.available(url)).collect()
    };
    Ok((parse().with_context(|| format!("cannot read {}", index.url))?, signer))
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

#[derive(Deserialize)]
struct Checksum {
    #[serde(rename = "@type")]
    kind: String,
    #[serde(rename = "$text")]
    hex: String,
}

#[derive(Deserialize)]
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

#[derive(Deserialize)]
struct Package {
    name: String,
    arch: String,
    version: Entry,
    checksum: Checksum,
    size: Size,
    location: Location,
    format: Format,
}

#[derive(Deserialize)]
struct Size {
    #[serde(rename = "@package")]
    package: u64,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Format {
    provides: Entries,
    requires: Entries,
    file: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Entries {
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
    fn relation(self) -> Result<Relation> {
        let operator = match self.flags.as_str() {
            "" => return Ok(Relation::any(self.name)),
            "LT" => Operator::Below,
            "LE" => Operator::AtMost,
            "EQ" => Operator::Exactly,
            "GE" => Operator::AtLeast,
            "GT" => Operator::Above,
            other => bail!("`{other}` is not a comparison"),
        };
        Ok(Relation::new(self.name, operator, super::version(&self.epoch, &self.version, &self.release)))
    }
}

impl Package {
    fn available(self, url: &str) -> Result<Available> {
        let requires =
            self.format.requires.entry.into_iter().filter(|entry| !entry.name.starts_with("rpmlib("));
        let files = self.format.file.into_iter().map(|path| Ok(Relation::any(path)));
        let record = Record {
            name: self.name,
            version: super::version(&self.version.epoch, &self.version.version, &self.version.release),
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
        Ok(Available {
            record,
            download: self.location.download(url, &self.checksum, Some(self.size.package))?,
            borrowed: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(name: &str, href: &str, requires: &str) -> Result<Available> {
        let xml = format!(
            r#"<package><name>{name}</name><arch>noarch</arch><version ver="1" rel="1"/><size package="1"/>
            <checksum type="sha256">{}</checksum><location href="{href}"/>
            <format><rpm:requires><rpm:entry name="{requires}"/></rpm:requires></format></package>"#,
            "0".repeat(64)
        );
        quick_xml::de::from_str::<Package>(&xml)?.available("https://a/b/")
    }

    #[test]
    fn an_entry_names_only_a_plain_package_in_its_own_folder() {
        let plain = package("gcc-c++", "Packages/a..b+c.rpm", "(libc.so.6()(64bit) or /bin/sh)").unwrap();
        assert_eq!(plain.download.url, "https://a/b/Packages/a..b+c.rpm");
        for (name, href, requires, cause) in [
            ("a", "../a.rpm", "b", "`../a.rpm` is not inside the repository's folder"),
            ("a", "c/%2E%2e%2fa.rpm", "b", "is not inside the repository's folder"),
            ("--nodeps", "a.rpm", "b", "`--nodeps` is not a package's name or version"),
            ("a", "a.rpm", "b&#10;c", r"`b\nc` is not part of a dependency"),
        ] {
            assert!(package(name, href, requires).unwrap_err().to_string().ends_with(cause), "{cause}");
        }
    }
}
