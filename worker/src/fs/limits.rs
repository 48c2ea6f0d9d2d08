//! How much one archive may hold. `docs/packages.md` states these limits.

use std::path::Path;

use anyhow::{Context, Result, ensure};

pub const MAX_ENTRIES: usize = 250_000;
/// Linux's own limit on a path.
pub const MAX_NAME_BYTES: usize = 4096;
/// For each part that is held in memory: all names, an rpm's header, a deb's control archive or conffiles.
pub const MAX_METADATA_BYTES: u64 = 32 << 20;
/// Any archive may unpack to this much, and to `MAX_RATIO` times its own size on top.
const FREE_BYTES: u64 = 2 << 30;
const MAX_RATIO: u64 = 100;

pub fn check_entry_count(count: usize) -> Result<()> {
    ensure!(count <= MAX_ENTRIES, "it has more than the {MAX_ENTRIES} entries that are allowed");
    Ok(())
}

/// What an archive has left to use. Sizes are taken from headers, so that nothing is written in vain.
pub struct ArchiveLimits {
    max_bytes: u64,
    bytes: u64,
    entries: usize,
    name_bytes: u64,
}

impl ArchiveLimits {
    pub fn of_bytes(max_bytes: u64) -> Self {
        Self { max_bytes, bytes: 0, entries: 0, name_bytes: 0 }
    }

    pub fn for_archive(file: &Path) -> Result<Self> {
        Ok(Self::of_bytes(FREE_BYTES + MAX_RATIO * file.metadata()?.len()))
    }

    /// `target` is a link's, or empty.
    pub fn take_entry(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.entries += 1;
        check_entry_count(self.entries)?;
        for length in [name, target].map(|path| path.as_os_str().len()) {
            ensure!(length < MAX_NAME_BYTES, "it has a name of {length} bytes, which no file can have");
            self.name_bytes += length as u64;
        }
        let mebibytes = MAX_METADATA_BYTES >> 20;
        ensure!(
            self.name_bytes <= MAX_METADATA_BYTES,
            "its names take more than the {mebibytes} MiB allowed"
        );
        Ok(())
    }

    pub fn take_bytes(&mut self, name: &Path, bytes: u64) -> Result<()> {
        let total = self.bytes.checked_add(bytes).filter(|total| *total <= self.max_bytes);
        self.bytes = total.with_context(|| {
            let mebibytes = self.max_bytes >> 20;
            format!("with {}, it unpacks to more than the {mebibytes} MiB allowed", name.display())
        })?;
        Ok(())
    }
}
