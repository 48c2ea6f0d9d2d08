//! Debian, Ubuntu and their kin.

pub mod apt;
mod checksums;
pub mod database;
pub mod index;
pub mod method;
pub mod pack;
pub mod scripts;
pub mod sources;
pub mod unpack;

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use deb822_fast::Paragraph;
use itertools::Itertools;

use super::{PackageVersion, Record};

/// A malformed version sorts below all others.
pub fn compare(left: &PackageVersion, right: &PackageVersion) -> Ordering {
    let parse = |version: &PackageVersion| version.as_str().parse::<debversion::Version>().ok();
    parse(left).cmp(&parse(right))
}

fn field<'a>(stanza: &'a Paragraph, name: &str) -> Result<&'a str> {
    stanza
        .get(name)
        .with_context(|| format!("the entry for {} has no {name}", stanza.get("Package").unwrap_or("?")))
}

fn read_record(stanza: &Paragraph) -> Result<Record> {
    fn list<T: FromStr<Err = String>>(stanza: &Paragraph, fields: &[&str]) -> Result<Vec<T>> {
        let items = fields.iter().filter_map(|name| stanza.get(name)).flat_map(|value| value.split(','));
        items.filter(|item| !item.trim().is_empty()).map(|item| item.parse().map_err(Error::msg)).collect()
    }
    Ok(Record {
        name: field(stanza, "Package")?.into(),
        version: field(stanza, "Version")?.into(),
        requires: list(stanza, &["Pre-Depends", "Depends"])?,
        provides: list(stanza, &["Provides"])?,
    })
}

/// One line of a stanza, or nothing for an empty list.
fn list_field(name: &str, items: &[impl std::fmt::Display]) -> String {
    if items.is_empty() { String::new() } else { format!("{name}: {}\n", items.iter().join(", ")) }
}

/// Joins the two tar archives of a package.
fn assemble(control: &[u8], data: &[u8]) -> Result<Vec<u8>> {
    // Older dpkg takes no uncompressed control archive, and newer wants both compressed alike.
    let gzip = |tar: &[u8]| -> std::io::Result<Vec<u8>> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        std::io::Write::write_all(&mut encoder, tar)?;
        encoder.finish()
    };
    let members = [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar.gz", gzip(control)?),
        ("data.tar.gz", gzip(data)?),
    ];
    let mut archive = ar::Builder::new(Vec::new());
    for (name, bytes) in members {
        archive.append(&ar::Header::new(name.into(), bytes.len() as u64), bytes.as_slice())?;
    }
    Ok(archive.into_inner()?)
}

/// The header of something that root owns.
fn tar_header(kind: tar::EntryType, mode: u32, size: usize) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

fn append_file(archive: &mut tar::Builder<Vec<u8>>, name: &str, mode: u32, contents: &[u8]) -> Result<()> {
    Ok(archive.append_data(&mut tar_header(tar::EntryType::Regular, mode, contents.len()), name, contents)?)
}
