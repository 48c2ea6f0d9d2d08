//! Files by checksum, in a folder that steps share and that may have been left in any state.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpufile_oci::Digest;
use sha2::{Digest as _, Sha256};

/// One name in the cache. Steps that want the same file take turns, and all but the first find it done.
pub struct Entry {
    pub path: PathBuf,
    /// What has come so far, perhaps in an earlier build.
    pub partial: PathBuf,
    _lock: File,
}

impl Entry {
    pub fn lock(folder: &Path, name: &Digest) -> io::Result<Self> {
        let path = folder.join(name.hex());
        let (partial, lock) = (path.with_extension("part"), path.with_extension("lock"));
        remove_unless_file(&lock)?;
        let lock = File::create(lock)?;
        lock.lock()?;
        remove_unless_file(&path)?;
        remove_unless_file(&partial)?;
        Ok(Self { path, partial, _lock: lock })
    }

    pub fn open_partial(&self) -> io::Result<File> {
        File::options().create(true).read(true).append(true).open(&self.partial)
    }
}

/// Removes the entries that nobody has asked for lately. No other step may be using the folder.
pub fn forget_unused(folder: &Path, age: Duration) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        // Taking an entry's lock truncates that file, which dates it.
        let used = path.with_extension("lock").metadata().and_then(|lock| lock.modified());
        if !used.is_ok_and(|used| used.elapsed().unwrap_or_default() < age) && path.is_file() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// A folder would block the name for good, and a link would lead a write out of the cache.
fn remove_unless_file(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(found) if !found.is_file() => fs::remove_file(path),
        _ => Ok(()),
    }
}

pub fn checksum(path: &Path) -> io::Result<Digest> {
    checksum_of(File::open(path)?)
}

pub fn checksum_of(mut contents: impl Read) -> io::Result<Digest> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 18]);
    loop {
        match contents.read(&mut buffer)? {
            0 => return Ok(hasher.into()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn an_entry_stays_for_as_long_as_it_is_asked_for() {
        let folder = tempfile::tempdir().unwrap();
        let ask = |name: &str| Entry::lock(folder.path(), &Digest::of(name)).unwrap().path;
        let [used, unused] = ["used", "unused"].map(ask);
        for path in [&used, &unused] {
            fs::write(path, "").unwrap();
            File::open(path.with_extension("lock")).unwrap().set_modified(UNIX_EPOCH).unwrap();
        }
        ask("used");
        forget_unused(folder.path(), Duration::from_hours(1)).unwrap();
        assert!(used.exists() && !unused.exists());
    }
}
