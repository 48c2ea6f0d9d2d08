//! A flat apt repository, as NVIDIA publishes them.

use anyhow::{Context, Error, Result};
use deb822_fast::{Deb822, Paragraph};
use itertools::Itertools;

use super::{field, read_record};
use crate::arch::Arch;
use crate::distro::Available;
use crate::fetch::{Download, SignedFolder, Signer};
use crate::{index_file, plain};

pub const START: &str = "Release";
const INDEX: &str = "Packages.gz";

pub fn read(folder: &SignedFolder, arch: Arch) -> Result<(Vec<Available>, Signer)> {
    let SignedFolder { fetcher, url, .. } = folder;
    // The frozen repositories have only the detached signature.
    let (release, signer) = match folder.read_inline("InRelease")? {
        Some(signed) => signed,
        None => folder.read_detached(START, "gpg")?,
    };
    let index = find_index(&release, url).with_context(|| format!("cannot read {url}{START}"))?;
    let stanzas = Deb822::iter_paragraphs_from_reader(index_file::open(&index, fetcher)?);
    let for_arch =
        |stanza: &Paragraph| stanza.get("Architecture").is_some_and(|a| a == arch.deb() || a == "all");
    let packages = stanzas.filter_ok(for_arch).map(|stanza| available(&stanza?, url));
    Ok((packages.collect::<Result<_>>().with_context(|| format!("cannot read {}", index.url))?, signer))
}

fn find_index(release: &[u8], url: &str) -> Result<Download> {
    let release = Deb822::from_reader(release)?;
    let checksums = release.iter().find_map(|stanza| stanza.get("SHA256")).unwrap_or_default();
    let entry = checksums.split_whitespace().tuples().find(|(_, _, name)| *name == INDEX);
    let (sha256, size, _) = entry.with_context(|| format!("it has no SHA-256 for {INDEX}"))?;
    Ok(Download::new(format!("{url}{INDEX}"), sha256.parse()?, Some(size.parse()?)))
}

fn available(stanza: &Paragraph, url: &str) -> Result<Available> {
    let download = Download::new(
        plain::address_in(url, field(stanza, "Filename")?).map_err(Error::msg)?,
        field(stanza, "SHA256")?.parse()?,
        Some(field(stanza, "Size")?.parse()?),
    );
    let record = read_record(stanza)?;
    plain::record(&record).map_err(Error::msg)?;
    Ok(Available { record, download, borrowed: false })
}
