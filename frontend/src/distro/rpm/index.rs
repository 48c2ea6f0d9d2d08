//! An rpm repository's `repomd.xml` and `primary.xml`.

use std::fs::File;
use std::io::BufReader;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::arch::Arch;
use crate::distro::{Available, Operator, Record, Relation};
use crate::fetch::{Download, SignedFolder, Signer};
use crate::tree::decompress;

pub const START: &str = "repodata/repomd.xml";

pub fn read(folder: &SignedFolder, arch: Arch) -> Result<(Vec<Available>, Signer)> {
    let SignedFolder { fetcher, url, .. } = folder;
    let (repomd, signer) = folder.read_detached(START, "asc")?;
    let index = find_index(&repomd, url).with_context(|| format!("cannot read {url}{START}"))?;
    let xml = BufReader::new(decompress(BufReader::new(File::open(fetcher.get(&index)?)?))?);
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
        Ok(Download::new(format!("{url}{}", self.href), checksum.hex.parse()?, size))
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
        Ok(Available {
            record,
            download: self.location.download(url, &self.checksum, Some(self.size.package))?,
            borrowed: false,
        })
    }
}
