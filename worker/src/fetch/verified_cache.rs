//! Lets a program that believes its cache use one only as it left it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_oci::Digest;
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::cache::checksum;

const SEAL: &str = "seal";

/// By inode, size and time of the last change. A stale one could only make a seal that does not hold.
type Checksums = HashMap<(u64, u64, i64, i64), Digest>;

/// Empties `cache` before `work`, unless it is what the last work to succeed left there. Nothing else
/// may use it meanwhile.
pub fn with_verified_cache<T>(cache: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let verified_cache = cache.join(SEAL);
    let mut known = Checksums::new();
    let is_whole = |sealed: String| contents(cache, &mut known).is_ok_and(|found| found.hex() == sealed);
    if !fs::read_to_string(&verified_cache).is_ok_and(is_whole) {
        known.clear();
        empty(cache).context("cannot empty the cache of indexes")?;
    }
    let outcome = work()?;
    fs::write(verified_cache, contents(cache, &mut known)?.hex())
        .context("cannot write to the cache of indexes")?;
    Ok(outcome)
}

/// Reads only the files that are not `known` yet.
fn contents(cache: &Path, known: &mut Checksums) -> Result<Digest> {
    let mut hasher = Sha256::new();
    for entry in WalkDir::new(cache).sort_by_file_name() {
        let entry = entry?;
        if entry.path() != cache.join(SEAL) {
            hasher.update([entry.path().as_os_str().as_bytes(), b"\0"].concat());
            if entry.file_type().is_file() {
                let file = entry.metadata()?;
                let stamp = (file.ino(), file.size(), file.ctime(), file.ctime_nsec());
                let sha256 = known.get(&stamp).copied().map_or_else(|| checksum(entry.path()), Ok)?;
                known.insert(stamp, sha256);
                hasher.update(sha256.hex());
            }
        }
    }
    Ok(hasher.into())
}

/// The folder itself is a mount, and stays.
fn empty(cache: &Path) -> Result<()> {
    for entry in WalkDir::new(cache).min_depth(1).contents_first(true) {
        let entry = entry?;
        if entry.file_type().is_dir() {
            fs::remove_dir(entry.path())
        } else {
            fs::remove_file(entry.path())
        }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn only_what_finished_work_left_is_kept() {
        let cache = tempfile::tempdir().unwrap();
        let (folder, index) = (cache.path().join("repository"), cache.path().join("repository/index"));
        let was_kept = || {
            let work = || {
                let was_kept = index.exists();
                fs::create_dir_all(&folder)?;
                fs::write(&index, "packages")?;
                Ok(was_kept)
            };
            with_verified_cache(cache.path(), work).unwrap()
        };
        assert_eq!([was_kept(), was_kept()], [false, true]);
        for changed in [&index, &folder.join("stray"), &cache.path().join(SEAL)] {
            fs::write(changed, "Packages").unwrap();
            assert_eq!([was_kept(), was_kept()], [false, true], "{changed:?}");
        }
        with_verified_cache(cache.path(), || Ok(fs::write(&index, "more packages")?)).unwrap();
        assert!(was_kept());
        let interrupted = || -> Result<()> {
            fs::write(&index, "pack")?;
            bail!("interrupted")
        };
        with_verified_cache(cache.path(), interrupted).unwrap_err();
        assert!(!was_kept());
    }
}
