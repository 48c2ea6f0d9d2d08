//! Writes the entries of packages into a layer.
//!
//! Every link, the base's or a package's, is followed in memory. Only paths without links reach the
//! kernel, so nothing can be written outside the layer.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use serde::{Deserialize, Serialize};

use super::layout::{Filters, Layout, PathFilter};
use super::links::{resolve, under};

pub enum Kind<'a> {
    Directory,
    File(&'a mut dyn Read),
    Symlink(&'a Path),
    /// To an earlier entry, by its name in the package.
    HardLink(&'a Path),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    pub access: Access,
    /// `USER:GROUP` if not root's. Only the finished image can say which numbers those are.
    pub owner: Option<String>,
    pub modified: u64,
}

impl Attributes {
    pub fn root(mode: u32) -> Self {
        Self { access: Access { mode, uid: 0, gid: 0 }, owner: None, modified: 0 }
    }

    pub fn owner_by_name(user: &str, group: &str) -> Option<String> {
        (user != "root" || group != "root").then(|| format!("{user}:{group}"))
    }
}

/// An entry as it was written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub path: String,
    pub role: Role,
    pub attributes: Attributes,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Directory,
    /// A directory that the package does not list, made to hold something that it does.
    Parent,
    File,
    Symlink(String),
}

pub struct Tree {
    root: PathBuf,
    links: BTreeMap<PathBuf, PathBuf>,
    filters: Filters,
    trimmed: Filters,
    relative_links: bool,
    directories: BTreeMap<PathBuf, Attributes>,
    listing: Vec<Listed>,
}

impl Tree {
    /// `root` must be empty.
    pub fn new(root: &Path, layout: &Layout) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            links: layout.links.clone(),
            filters: Filters::new(&layout.filters)?,
            trimmed: Filters::new(&[])?,
            relative_links: false,
            directories: BTreeMap::new(),
            listing: Vec::new(),
        })
    }

    /// For a tree that is used from outside, as a sysroot is: it gets the layout's links itself,
    /// and no link in it is absolute.
    pub fn self_contained(root: &Path, layout: &Layout) -> Result<Self> {
        let mut tree = Self { relative_links: true, ..Self::new(root, layout)? };
        for (link, target) in &layout.links {
            tree.write(link, Kind::Symlink(target), Attributes::root(0o777))?;
        }
        Ok(tree)
    }

    /// Leaves files out, as the layout's filters do, and out of dpkg's database too. rpm's cannot be told.
    pub fn trimming(self, filters: &[PathFilter]) -> Result<Self> {
        Ok(Self { trimmed: Filters::new(filters)?, ..self })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a file of this name would be written.
    pub fn keeps(&self, name: &Path) -> bool {
        self.filters.keep(&absolute(name), false) && !self.trims(name)
    }

    pub fn trims(&self, name: &Path) -> bool {
        !self.trimmed.keep(&absolute(name), false)
    }

    pub fn add(&mut self, name: &Path, kind: Kind, attributes: Attributes) -> Result<()> {
        let path = absolute(name);
        ensure!(
            !path.components().any(|part| part == Component::ParentDir),
            "{} has `..` in it",
            name.display()
        );
        if !self.filters.keep(&path, matches!(kind, Kind::Directory | Kind::Symlink(_))) || self.trims(&path)
        {
            return Ok(());
        }
        self.write(&path, kind, attributes).with_context(|| format!("cannot write {}", path.display()))
    }

    /// What was written since the last call.
    pub fn take_listing(&mut self) -> Vec<Listed> {
        std::mem::take(&mut self.listing)
    }

    /// Directories come last, because writing into one changes its time.
    pub fn finish(self) -> Result<()> {
        self.directories
            .iter()
            .rev()
            .try_for_each(|(path, attributes)| self.apply(path, &Role::Directory, attributes))
    }

    fn write(&mut self, path: &Path, kind: Kind, attributes: Attributes) -> Result<()> {
        if let Kind::Directory = kind {
            let directory = self.resolve(path)?;
            // What a link points to is not the package's to change.
            let is_link = self.links.contains_key(&self.place(path).unwrap_or_default());
            return self.ensure_directory(&directory, (!is_link).then_some(attributes));
        }
        let place = self.place(path)?;
        ensure!(!self.directories.contains_key(&place), "it is already a directory");
        self.ensure_directory(place.parent().unwrap_or(&place), None)?;
        let on_disk = under(&self.root, &place);
        self.links.remove(&place);
        if on_disk.symlink_metadata().is_ok() {
            fs::remove_file(&on_disk)?;
        }
        let mut role = Role::File;
        match kind {
            Kind::File(contents) => {
                let mut file = BufWriter::with_capacity(1 << 18, File::create_new(&on_disk)?);
                io::copy(contents, &mut file)?;
                file.flush()?;
            }
            Kind::HardLink(original) => {
                let original = under(&self.root, &self.place(&absolute(original))?);
                ensure!(
                    original.symlink_metadata().is_ok_and(|found| found.is_file()),
                    "it links to no earlier file"
                );
                fs::hard_link(original, &on_disk)?;
            }
            Kind::Symlink(target) => {
                symlink(self.link_text(&place, target), &on_disk)?;
                self.links.insert(place.clone(), target.to_owned());
                role = Role::Symlink(target.to_string_lossy().into_owned());
            }
            Kind::Directory => unreachable!("handled above"),
        }
        self.apply(&place, &role, &attributes)?;
        self.list(&place, role, attributes);
        Ok(())
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        resolve(path, &|link| self.links.get(link).cloned())
    }

    /// Where the entry itself goes: a link in the last position is not followed.
    fn place(&self, path: &Path) -> Result<PathBuf> {
        let (parent, name) = path.parent().zip(path.file_name()).context("the root must be a directory")?;
        Ok(self.resolve(parent)?.join(name))
    }

    fn link_text(&self, link: &Path, target: &Path) -> PathBuf {
        match target.strip_prefix("/") {
            Ok(from_root) if self.relative_links => {
                link.iter().skip(2).map(|_| Path::new("..")).chain([from_root]).collect()
            }
            _ => target.to_owned(),
        }
    }

    fn ensure_directory(&mut self, path: &Path, stated: Option<Attributes>) -> Result<()> {
        let Some(parent) = path.parent() else { return Ok(()) };
        if !self.directories.contains_key(path) {
            self.ensure_directory(parent, None)?;
            fs::create_dir(under(&self.root, path))?;
        } else if stated.is_none() {
            return Ok(());
        }
        let role = if stated.is_some() { Role::Directory } else { Role::Parent };
        let attributes = stated.unwrap_or(Attributes::root(0o755));
        self.directories.insert(path.to_owned(), attributes.clone());
        self.list(path, role, attributes);
        Ok(())
    }

    fn list(&mut self, path: &Path, role: Role, attributes: Attributes) {
        self.listing.push(Listed { path: path.to_string_lossy().into_owned(), role, attributes });
    }

    fn apply(&self, path: &Path, role: &Role, attributes: &Attributes) -> Result<()> {
        let (on_disk, Access { mode, uid, gid }) = (under(&self.root, path), attributes.access);
        // Before the mode, because a change of owner clears set-id bits.
        if (uid, gid) != (0, 0) {
            lchown(&on_disk, Some(uid), Some(gid))?;
        }
        if !matches!(role, Role::Symlink(_)) {
            fs::set_permissions(&on_disk, Permissions::from_mode(mode))?;
        }
        set_time(&on_disk, attributes.modified.try_into()?)
    }
}

/// Dates a file, a directory or a link itself, in seconds since 1970.
pub fn set_time(path: &Path, seconds: i64) -> Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
        .with_context(|| format!("cannot set the time of {}", path.display()))
}

/// Packages write `./usr/bin/`, `usr/bin` or `/usr/bin` for the same thing.
fn absolute(name: &Path) -> PathBuf {
    Path::new("/").join(name).components().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::PathFilter::{Exclude, Include};

    fn file(tree: &mut Tree, name: &str) -> Result<()> {
        tree.add(Path::new(name), Kind::File(&mut name.as_bytes()), Attributes::root(0o644))
    }

    fn link(tree: &mut Tree, name: &str, target: &Path) {
        tree.add(Path::new(name), Kind::Symlink(target), Attributes::root(0o777)).unwrap();
    }

    fn usr_merged() -> Layout {
        Layout { links: [("/lib".into(), "/usr/lib".into())].into(), filters: Vec::new() }
    }

    #[test]
    fn the_bases_links_are_followed_and_not_replaced() {
        let root = tempfile::tempdir().unwrap();
        let mut tree = Tree::new(root.path(), &usr_merged()).unwrap();
        tree.add(Path::new("./lib/"), Kind::Directory, Attributes::root(0o700)).unwrap();
        file(&mut tree, "./lib/a").unwrap();
        tree.finish().unwrap();
        assert!(root.path().join("usr/lib/a").is_file() && !root.path().join("lib").exists());
        assert_eq!(root.path().join("usr/lib").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }

    #[test]
    fn nothing_lands_outside() {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(outside.path().join("theirs"), "theirs").unwrap();
        let mut tree = Tree::new(root.path(), &Layout::default()).unwrap();
        assert!(file(&mut tree, "a/../../b").is_err());
        link(&mut tree, "door", outside.path());
        link(&mut tree, "alias", &outside.path().join("theirs"));
        file(&mut tree, "door/through").unwrap();
        for original in ["door/theirs", "alias"] {
            assert!(
                tree.add(Path::new("h"), Kind::HardLink(Path::new(original)), Attributes::root(0o777))
                    .is_err()
            );
        }
        file(&mut tree, "alias").unwrap();
        assert!(under(root.path(), &outside.path().join("through")).is_file());
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(outside.path().join("theirs")).unwrap(), "theirs");
    }

    #[test]
    fn the_last_matching_filter_decides() {
        let root = tempfile::tempdir().unwrap();
        let filters = vec![Exclude("/doc/*".into()), Include("/doc/*/copyright".into())];
        let mut tree = Tree::new(root.path(), &Layout { filters, ..Layout::default() }).unwrap();
        ["doc/a/README", "doc/a/copyright"].into_iter().try_for_each(|name| file(&mut tree, name)).unwrap();
        let written: Vec<_> = tree.take_listing().into_iter().map(|entry| entry.path).collect();
        assert_eq!(written, ["/doc", "/doc/a", "/doc/a/copyright"]);
    }

    #[test]
    fn a_self_contained_tree_can_be_read_from_outside() {
        let root = tempfile::tempdir().unwrap();
        let mut tree = Tree::self_contained(root.path(), &usr_merged()).unwrap();
        file(&mut tree, "lib/libm.so.6").unwrap();
        link(&mut tree, "lib/sub/libm.so", Path::new("/lib/libm.so.6"));
        assert_eq!(fs::read_to_string(root.path().join("lib/sub/libm.so")).unwrap(), "lib/libm.so.6");
    }
}
