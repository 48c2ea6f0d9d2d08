//! An image's files, in a form that can be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

/// Each path's type, mode, owner, link target and contents.
pub type Listing = BTreeMap<String, String>;

/// Logs, caches and backups record when and in how many runs something was installed.
const RECORDS_OF_THE_RUN: [&str; 5] =
    ["var/log/", "var/cache/", "var/lib/apt/", "var/lib/dnf", "var/lib/dpkg/status-old"];

pub fn read(archive: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    for entry in tar::Archive::new(File::open(archive)?).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.to_string_lossy().trim_end_matches('/').to_owned();
        if RECORDS_OF_THE_RUN.iter().any(|start| path.starts_with(start)) {
            continue;
        }
        listing.insert(path, describe(&mut entry)?.0);
    }
    Ok(listing)
}

/// What a [`Listing`] says of an entry, and its contents.
pub fn describe(entry: &mut tar::Entry<impl Read>) -> Result<(String, Vec<u8>)> {
    let mut contents = Vec::new();
    entry.read_to_end(&mut contents)?;
    let (header, link) = (entry.header(), entry.link_name()?);
    let (kind, mode, owner) = (header.entry_type(), header.mode()?, (header.uid()?, header.gid()?));
    Ok((format!("{kind:?} {mode:o} {owner:?} {link:?} {:02x?}", &Sha256::digest(&contents)[..8]), contents))
}

/// The paths that one listing lacks, or describes otherwise.
pub fn differences(left: &Listing, right: &Listing) -> Vec<String> {
    let paths: BTreeSet<_> = left.keys().chain(right.keys()).collect();
    let differing = paths.into_iter().filter(|path| left.get(*path) != right.get(*path));
    differing.map(|path| format!("{path}: {:?} against {:?}", left.get(path), right.get(path))).collect()
}
