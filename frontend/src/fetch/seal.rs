//! Lets a program that believes its cache use one only as it left it.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_llb::Digest;
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

use super::cache::checksum;

const SEAL: &str = "seal";

/// Empties `cache` before `work`, unless it is what the last work to succeed left there. Nothing else
/// may use it meanwhile.
pub fn with_sealed<T>(cache: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let seal = cache.join(SEAL);
    let is_whole = |sealed: String| contents(cache).is_ok_and(|found| found.hex() == sealed);
    if !fs::read_to_string(&seal).is_ok_and(is_whole) {
        empty(cache).context("cannot empty the cache of indexes")?;
    }
    let outcome = work()?;
    fs::write(seal, contents(cache)?.hex()).context("cannot write to the cache of indexes")?;
    Ok(outcome)
}

fn contents(cache: &Path) -> Result<Digest> {
    let mut hasher = Sha256::new();
    for entry in WalkDir::new(cache).sort_by_file_name() {
        let entry = entry?;
        if entry.path() != cache.join(SEAL) {
            hasher.update([entry.path().as_os_str().as_bytes(), b"\0"].concat());
            if entry.file_type().is_file() {
                hasher.update(checksum(entry.path())?.hex());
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
            with_sealed(cache.path(), work).unwrap()
        };
        assert_eq!([was_kept(), was_kept()], [false, true]);
        for changed in [&index, &folder.join("stray"), &cache.path().join(SEAL)] {
            fs::write(changed, "Packages").unwrap();
            assert_eq!([was_kept(), was_kept()], [false, true], "{changed:?}");
        }
        let interrupted = || -> Result<()> {
            fs::write(&index, "pack")?;
            bail!("interrupted")
        };
        with_sealed(cache.path(), interrupted).unwrap_err();
        assert!(!was_kept());
    }
}
