//! Changing users' files so that neither an interruption nor a second command loses anything.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{self, Path};

use anyhow::{Context, Result};

/// Keeps other gpufile commands from writing in a folder, until it is dropped or the process ends.
pub struct Turn(Option<File>);

impl Turn {
    pub fn wait_for(folder: &Path) -> Self {
        let take = || {
            let handle = File::open(folder).ok()?;
            match handle.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    eprintln!("waiting for another gpufile command that writes in {}", folder.display());
                    handle.lock().ok()?;
                }
                Err(TryLockError::Error(_)) => return None,
            }
            Some(handle)
        };
        Self(take())
    }

    /// Some network file systems cannot lock a folder.
    pub fn is_exclusive(&self) -> bool {
        self.0.is_some()
    }
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// At every moment the path holds either all of the old text or all of the new.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder_of(&path))?;
        file.write_all(text.as_bytes())?;
        if let Ok(old) = path.metadata() {
            // Only root may give a file away, and `sudo` is when it matters.
            let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_the_link_to_it() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old")?;
        fs::set_permissions(&file, Permissions::from_mode(0o640))?;
        std::os::unix::fs::symlink(&file, &link)?;
        replace(&link, "new")?;
        assert_eq!((fs::read_to_string(&file)?.as_str(), file.metadata()?.mode() & 0o777), ("new", 0o640));
        assert!(link.is_symlink());
        Ok(())
    }
}
