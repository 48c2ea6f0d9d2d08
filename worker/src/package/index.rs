//! What is read of a vendor repository.

use anyhow::Result;
use gpufile_model::download::Download;
use gpufile_model::package::{IndexEntry, PackageMetadata, PackageVersion, plain};

use crate::fetch::Signer;

pub struct Index {
    pub packages: Vec<IndexEntry>,
    pub signer: Signer,
    /// Why each entry that does not even name a package was left out.
    pub nameless: Vec<String>,
}

/// Gathers entries. NVIDIA has signed indexes with malformed ones, which must spoil no other.
#[derive(Default)]
pub struct Entries {
    packages: Vec<IndexEntry>,
    nameless: Vec<String>,
}

impl Entries {
    /// A malformed entry keeps its place among the builds, so that no other is taken for it.
    pub fn add(&mut self, name: &str, version: PackageVersion, entry: Result<(PackageMetadata, Download)>) {
        if let Err(fault) = plain::word(name).and(plain::word(version.as_str())) {
            return self.pass_over(fault);
        }
        let (record, download) = match entry {
            Ok((record, download)) => (record, Ok(download)),
            Err(fault) => {
                let record = PackageMetadata {
                    name: name.into(),
                    version,
                    requires: Vec::new(),
                    provides: Vec::new(),
                };
                (record, Err(format!("{fault:#}")))
            }
        };
        self.packages.push(IndexEntry { record, download, converted_from_rpm: false, signed_by: None });
    }

    pub fn pass_over(&mut self, fault: String) {
        self.nameless.push(fault);
    }

    pub fn signed_by(self, signer: Signer) -> Index {
        Index { packages: self.packages, signer, nameless: self.nameless }
    }

    /// A line for each entry: its name and version, and its address or its fault.
    #[cfg(test)]
    pub fn described(&self) -> Vec<String> {
        let describe = |IndexEntry { record, download, .. }: &IndexEntry| {
            let rest = download.as_ref().map_or_else(String::as_str, |download| &download.url);
            format!("{} {}: {rest}", record.name, record.version)
        };
        self.packages.iter().map(describe).chain(self.nameless.iter().cloned()).collect()
    }
}
