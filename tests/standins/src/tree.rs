//! A package's files, on disk. Paths are the absolute ones that they have once installed.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Tree {
    root: PathBuf,
}

impl Tree {
    pub fn create(root: PathBuf) -> Result<Self> {
        let tree = Self { root };
        fs::create_dir_all(&tree.root)?;
        tree.set_mode("/", 0o755)?;
        Ok(tree)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn on_disk(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    /// Like [`Self::on_disk`], after making the folders above `path`.
    pub fn place(&self, path: &str) -> Result<PathBuf> {
        self.directory(path.rsplit_once('/').map_or("", |(parent, _)| parent))?;
        Ok(self.on_disk(path))
    }

    pub fn directory(&self, path: &str) -> Result<()> {
        if !self.on_disk(path).is_dir() {
            fs::create_dir(self.place(path)?)?;
            self.set_mode(path, 0o755)?;
        }
        Ok(())
    }

    pub fn file(&self, path: &str, mode: u32, text: &str) -> Result<()> {
        fs::write(self.place(path)?, text)?;
        self.set_mode(path, mode)
    }

    pub fn symlink(&self, path: &str, target: &str) -> Result<()> {
        symlink(target, self.place(path)?).with_context(|| format!("cannot link {path}"))
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> Result<()> {
        Ok(fs::set_permissions(self.on_disk(path), Permissions::from_mode(mode))?)
    }

    /// Everything below the root, sorted. Links are not followed.
    pub fn entries(&self) -> Result<Vec<(String, Metadata)>> {
        let mut entries = Vec::new();
        let mut unread = vec![String::new()];
        while let Some(folder) = unread.pop() {
            for entry in fs::read_dir(self.on_disk(&folder))? {
                let entry = entry?;
                let (path, metadata) =
                    (format!("{folder}/{}", entry.file_name().display()), entry.metadata()?);
                if metadata.is_dir() {
                    unread.push(path.clone());
                }
                entries.push((path, metadata));
            }
        }
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }
}
