//! A piece of the lab that is built once for each definition, and kept.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// A finished folder, which is not removed while this value lives.
pub struct Part {
    path: PathBuf,
    _in_use: File,
}

impl Part {
    /// Returns the part in `home` that was built from `definition`, first having `build` fill an
    /// empty folder if there is none.
    pub fn ensure(home: &Path, definition: &[u8], build: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let name = home.file_name().unwrap_or_default().display();
        let _building = lock(home)?;
        let path = home.join(&sha256(definition)[..16]);
        if !path.exists() {
            remove_unused(home)?;
            eprintln!("lab: building {name}");
            let start = Instant::now();
            // Only a finished folder gets its real name, so an interrupted build counts for nothing.
            let unfinished = home.join("unfinished");
            fs::create_dir(&unfinished)?;
            build(&unfinished).with_context(|| format!("cannot build the lab's {name}"))?;
            fs::rename(&unfinished, &path)?;
            eprintln!("lab: built {name} in {} s", start.elapsed().as_secs());
        }
        let in_use = File::open(&path)?;
        in_use.lock_shared()?;
        Ok(Self { path, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Creates `folder` if need be, and waits until nobody else holds its lock.
pub fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let file = File::open(folder)?;
    // Most holders only look, and are gone before the wait is worth a message.
    let start = Instant::now();
    while file.try_lock().is_err() {
        if start.elapsed() > Duration::from_secs(2) {
            eprintln!("lab: waiting for another run to finish with {}", folder.display());
            file.lock()?;
            break;
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(file)
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn remove_unused(home: &Path) -> Result<()> {
    for entry in fs::read_dir(home)? {
        let path = entry?.path();
        if File::open(&path)?.try_lock().is_ok() {
            // Renamed first, so that half a part is never taken for a whole one.
            let doomed = path.with_extension("removed");
            fs::rename(&path, &doomed)?;
            fs::remove_dir_all(&doomed).with_context(|| format!("cannot remove {}", doomed.display()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn write_file(folder: &Path) -> Result<()> {
        Ok(fs::write(folder.join("file"), "")?)
    }

    #[test]
    fn a_part_is_built_once() -> Result<()> {
        let home = tempfile::tempdir()?;
        Part::ensure(home.path(), b"one", write_file)?;
        let again = Part::ensure(home.path(), b"one", |_| bail!("built twice"))?;
        assert!(again.path().join("file").exists());
        Ok(())
    }

    #[test]
    fn a_failed_build_leaves_nothing_for_the_next() -> Result<()> {
        let home = tempfile::tempdir()?;
        let failed =
            Part::ensure(home.path(), b"one", |folder| write_file(folder).and_then(|()| bail!("no")));
        assert!(failed.is_err());
        let part = Part::ensure(home.path(), b"one", |_| Ok(()))?;
        assert!(!part.path().join("file").exists());
        Ok(())
    }

    #[test]
    fn a_new_definition_removes_only_the_parts_that_nobody_uses() -> Result<()> {
        let home = tempfile::tempdir()?;
        let used = Part::ensure(home.path(), b"one", write_file)?;
        let unused = Part::ensure(home.path(), b"two", write_file)?.path().to_owned();
        Part::ensure(home.path(), b"three", write_file)?;
        assert!(used.path().exists());
        assert!(!unused.exists());
        Ok(())
    }
}
