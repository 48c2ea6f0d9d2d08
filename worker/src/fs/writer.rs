//! Writes the entries of packages into a layer.
//!
//! Every link, the base's or a package's, is followed in memory. Only paths without links reach the
//! kernel, so nothing can be written outside the layer.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gpufile_model::layout::{Layout, PathFilter};

use super::entry::{Attributes, Kind, Listed, Owner, Role, absolute};
use super::filters::Patterns;
use super::limits::ArchiveLimits;
use super::links::{resolve, under};
use super::metadata;

/// In an image's layer, a name that starts so deletes a file of the layers below.
const WHITEOUT: &[u8] = b".wh.";

pub struct Tree {
    root: PathBuf,
    links: BTreeMap<PathBuf, PathBuf>,
    patterns: Patterns,
    trimmed: Patterns,
    relative_links: bool,
    directories: BTreeMap<PathBuf, Attributes>,
    package: Package,
}

/// What has been written of one package.
struct Package {
    listing: Vec<Listed>,
    links: BTreeSet<PathBuf>,
    /// Counts parent directories too, which the archive's reader does not see.
    allowance: ArchiveLimits,
}

impl Package {
    fn new() -> Self {
        Self { listing: Vec::new(), links: BTreeSet::new(), allowance: ArchiveLimits::of_bytes(0) }
    }
}

impl Tree {
    /// `root` must be empty.
    pub fn new(root: &Path, layout: &Layout) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            links: layout.links.clone(),
            patterns: Patterns::new(&layout.filters)?,
            trimmed: Patterns::new(&[])?,
            relative_links: false,
            directories: BTreeMap::new(),
            package: Package::new(),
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
        Ok(Self { trimmed: Patterns::new(filters)?, ..self })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a file of this name would be written.
    pub fn keeps(&self, name: &Path) -> bool {
        self.patterns.keep(&absolute(name), false) && !self.trims(name)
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
        if !self.patterns.keep(&path, matches!(kind, Kind::Directory | Kind::Symlink(_))) || self.trims(&path)
        {
            return Ok(());
        }
        self.write(&path, kind, attributes).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Where an entry goes: a link in the last position is not followed.
    pub fn place(&self, name: &Path) -> Result<PathBuf> {
        let path = absolute(name);
        let (parent, name) = path.parent().zip(path.file_name()).context("the root must be a directory")?;
        Ok(self.follow(parent)?.join(name))
    }

    /// Ends a package, and returns what was written of it.
    pub fn take_listing(&mut self) -> Vec<Listed> {
        std::mem::replace(&mut self.package, Package::new()).listing
    }

    /// Moves the largest of these files, with its folders, into another empty root. One with several
    /// names stays, since a hard link cannot span layers.
    pub fn move_largest_file(&self, listing: &[Listed], other_root: &Path) -> Result<()> {
        let sized = listing.iter().filter(|entry| entry.role == Role::File).filter_map(|entry| {
            let found = under(&self.root, Path::new(&entry.path)).symlink_metadata().ok()?;
            (found.is_file() && found.nlink() == 1).then_some((found.len(), entry))
        });
        let Some((_, Listed { path, attributes, .. })) = sized.max_by_key(|(size, _)| *size) else {
            return Ok(());
        };
        let (path, mut other) = (Path::new(path), Self::new(other_root, &Layout::default())?);
        for (folder, attributes) in self.directories.iter().filter(|(folder, _)| path.starts_with(folder)) {
            other.add(folder, Kind::Directory, attributes.clone())?;
        }
        other.add(path, Kind::File(&mut File::open(under(&self.root, path))?), attributes.clone())?;
        fs::remove_file(under(&self.root, path))?;
        other.finish()
    }

    /// Directories come last, because writing into one changes its time.
    pub fn finish(self) -> Result<()> {
        self.directories.iter().rev().try_for_each(|(path, attributes)| {
            metadata::apply(&under(&self.root, path), &Role::Directory, attributes)
                .with_context(|| format!("cannot write {}", path.display()))
        })
    }

    fn write(&mut self, path: &Path, kind: Kind, attributes: Attributes) -> Result<()> {
        if let Kind::Directory = kind {
            return self.ensure_directory(&self.follow(path)?, Some(attributes));
        }
        let place = self.place(path)?;
        ensure!(!self.directories.contains_key(&place), "it is already a directory");
        self.ensure_directory(place.parent().unwrap_or(&place), None)?;
        let on_disk = under(&self.root, &place);
        let led_to = self.resolve(&place).ok();
        self.links.remove(&place);
        if on_disk.symlink_metadata().is_ok() {
            fs::remove_file(&on_disk)?;
        }
        let role = match kind {
            Kind::File(contents) => {
                let mut file = BufWriter::with_capacity(1 << 18, File::create_new(&on_disk)?);
                io::copy(contents, &mut file)?;
                file.flush()?;
                Role::File
            }
            Kind::HardLink(name) => {
                let original = self.place(name)?;
                ensure!(
                    under(&self.root, &original).symlink_metadata().is_ok_and(|found| found.is_file()),
                    "it links to {}, which is no earlier file, or is left out",
                    original.display()
                );
                fs::hard_link(under(&self.root, &original), &on_disk)?;
                Role::HardLink(original.to_string_lossy().into_owned())
            }
            Kind::Symlink(target) => {
                symlink(self.link_text(&place, target), &on_disk)?;
                self.links.insert(place.clone(), target.to_owned());
                // One that only repeats the base's changes nothing.
                if self.resolve(&place).ok() != led_to {
                    self.package.links.insert(place.clone());
                }
                Role::Symlink(target.to_string_lossy().into_owned())
            }
            Kind::Directory => unreachable!("handled above"),
        };
        metadata::apply(&on_disk, &role, &attributes)?;
        self.list(&place, role, attributes)
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        resolve(path, &|link| self.links.get(link).cloned())
    }

    /// Neither dpkg nor rpm lets a package write through a link that it has made itself.
    fn follow(&self, path: &Path) -> Result<PathBuf> {
        let own = OnceCell::new();
        let resolved = resolve(path, &|link| {
            let target = self.links.get(link)?;
            if self.package.links.contains(link) {
                own.get_or_init(|| link.to_owned());
            }
            Some(target.clone())
        });
        match own.get() {
            Some(link) => bail!("it is behind {}, a link that the same archive makes", link.display()),
            None => resolved,
        }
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
        self.list(path, role, attributes)
    }

    fn list(&mut self, path: &Path, role: Role, attributes: Attributes) -> Result<()> {
        let is_whiteout = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(WHITEOUT));
        ensure!(!is_whiteout, "in a layer, a name that starts with `.wh.` deletes other files");
        // A script gives it away later, by the listing's text.
        let has_named_owner = attributes.owner != Owner::default();
        ensure!(
            path.to_str().is_some() || !has_named_owner,
            "its name is not UTF-8, so only root can own it"
        );
        self.package.allowance.take_entry(path, Path::new(""))?;
        self.package.listing.push(Listed { path: path.to_string_lossy().into_owned(), role, attributes });
        Ok(())
    }
}
