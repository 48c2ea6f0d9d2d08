//! A flat apt repository, as NVIDIA publishes them.

use std::io::{self, BufRead};

use anyhow::{Context, Error, Result, ensure};
use deb822_fast::{Deb822, Paragraph};
use gpufile_model::arch::Arch;
use gpufile_model::download::Download;
use gpufile_model::package::{PackageMetadata, plain};
use itertools::Itertools;

use super::{field, read_record};
use crate::fetch::SignedFolder;
use crate::package::index::{Entries, Index};
use crate::package::index_file;

pub const START: &str = "Release";
const INDEX: &str = "Packages.gz";

pub fn read(folder: &SignedFolder, arch: Arch) -> Result<Index> {
    let SignedFolder { fetcher, url, .. } = folder;
    // The frozen repositories have only the detached signature.
    let (release, signer) = match folder.read_inline("InRelease")? {
        Some(signed) => signed,
        None => folder.read_detached(START, "gpg")?,
    };
    let index = find_index(&release, url).with_context(|| format!("cannot read {url}{START}"))?;
    let entries = entries(index_file::open(&index, fetcher)?, url, arch);
    Ok(entries.with_context(|| format!("cannot read {}", index.url))?.signed_by(signer))
}

fn find_index(release: &[u8], url: &str) -> Result<Download> {
    let release = Deb822::from_reader(release)?;
    let checksums = release.iter().find_map(|stanza| stanza.get("SHA256")).unwrap_or_default();
    let entry = checksums.split_whitespace().tuples().find(|(_, _, name)| *name == INDEX);
    let (sha256, size, _) = entry.with_context(|| format!("it has no SHA-256 for {INDEX}"))?;
    Ok(Download::new(format!("{url}{INDEX}"), sha256.parse()?, Some(size.parse()?)))
}

/// Each stanza is parsed alone, so that a malformed one spoils no other.
fn entries(packages: impl BufRead, url: &str, arch: Arch) -> io::Result<Entries> {
    let (mut entries, mut stanza) = (Entries::default(), String::new());
    for line in packages.split(b'\n').chain([Ok(Vec::new())]) {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let is_blank = line.trim().is_empty();
        // The blank line before a package may be missing.
        let starts_another = line.starts_with("Package:") && raw_field(&stanza, "Package").is_some();
        if (is_blank || starts_another) && !stanza.is_empty() {
            add(&mut entries, &stanza, url, arch);
            stanza.clear();
        }
        if !is_blank {
            stanza.extend([&line, "\n"]);
        }
    }
    Ok(entries)
}

fn add(entries: &mut Entries, stanza: &str, url: &str, arch: Arch) {
    if raw_field(stanza, "Architecture").is_some_and(|stated| stated != arch.deb() && stated != "all") {
        return;
    }
    match raw_field(stanza, "Package").zip(raw_field(stanza, "Version")) {
        Some((name, version)) => entries.add(name, version.into(), parse(stanza, url)),
        None => {
            let start = stanza.lines().next().unwrap_or_default();
            entries
                .pass_over(format!("`{}` starts an entry without a name or version", start.escape_debug()));
        }
    }
}

/// A field of one line, even in a stanza that does not parse.
fn raw_field<'a>(stanza: &'a str, name: &str) -> Option<&'a str> {
    stanza.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

fn parse(stanza: &str, url: &str) -> Result<(PackageMetadata, Download)> {
    let stanza: &Paragraph = &stanza.parse()?;
    field(stanza, "Architecture")?;
    let size = field(stanza, "Size")?.parse()?;
    ensure!(size > 0, "its file is empty");
    let address = plain::address_in(url, field(stanza, "Filename")?).map_err(Error::msg)?;
    let record = read_record(stanza)?;
    plain::record(&record).map_err(Error::msg)?;
    Ok((record, Download::new(address, field(stanza, "SHA256")?.parse()?, Some(size))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stanza(name: &str, more: &str) -> String {
        let sha256 = "0".repeat(64);
        format!(
            "Package: {name}\nVersion: 1-1\nArchitecture: amd64\n{more}Filename: ./{name}.deb\nSize: 9\nSHA256: {sha256}\n"
        )
    }

    #[test]
    fn a_malformed_stanza_spoils_no_other() {
        let text = [
            stanza("first", "").into_bytes(),
            b"\nFilename: ./lost.deb\nSize: 0\n\n".to_vec(),
            stanza("depends", "Depends: a (~ 1)\n").into_bytes(),
            stanza("unparted", "").into_bytes(),
            b"Description: caf\xe9\n\n".to_vec(),
            stanza("torn", "no colon\n").into_bytes(),
            stanza("empty", "").replace("Size: 9", "Size: 0").into_bytes(),
            stanza("foreign", "").replace("amd64", "arm64").into_bytes(),
            stanza("last", "").trim_end().into(),
        ];
        let found = entries(text.concat().as_slice(), "https://a/", Arch::Amd64).unwrap().described();
        let expected = [
            "first 1-1: https://a/first.deb",
            "depends 1-1: `a (~ 1)` is not a dependency",
            "unparted 1-1: https://a/unparted.deb",
            "torn 1-1: Unexpected",
            "empty 1-1: its file is empty",
            "last 1-1: https://a/last.deb",
            "`Filename: ./lost.deb` starts an entry without a name or version",
        ];
        assert_eq!(found.len(), expected.len(), "{found:?}");
        for (found, expected) in found.iter().zip(expected) {
            assert!(found.starts_with(expected), "{found}");
        }
    }
}
