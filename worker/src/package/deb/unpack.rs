//! Splits a deb into files for a layer and a deb without contents for dpkg.
//!
//! The deb without contents lists every file, empty. dpkg unpacks it with those paths excluded, and so writes
//! its own database entries, checks for conflicts and runs scripts and triggers as it always does.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::archive::{Builder, Reader, assemble};
use super::control::Control;
use crate::fs::{ArchiveLimits, Kind, MAX_METADATA_BYTES, Member, Tree, absolute, read_tar};
use crate::package::checksums::Hashing;
use crate::package::manifest::Manifest;

pub fn unpack(package: &Path, tree: &mut Tree) -> Result<(Manifest, Vec<u8>)> {
    let mut members = Reader::open(package)?;
    let Control { mut archive, conffiles, has_checksums, mut notes } =
        Control::read(members.member("control.tar")?, tree).context("its control archive")?;
    let mut split = Split {
        tree,
        metadata_package: Builder::new(),
        for_dpkg: conffiles,
        allowance_for_dpkg: ArchiveLimits::of_bytes(MAX_METADATA_BYTES),
        included: Vec::new(),
        checksums: (!has_checksums).then(IndexMap::new),
    };
    read_tar(members.member("data.tar")?, ArchiveLimits::for_archive(package)?, |member| split.add(member))?;

    if let Some(checksums) = &split.checksums {
        let line = |(path, checksum): (&PathBuf, &String)| {
            [checksum.as_bytes(), b"  ", &path.as_os_str().as_encoded_bytes()[1..], b"\n"].concat()
        };
        archive.add_file("md5sums", 0o644, &checksums.iter().flat_map(line).collect::<Vec<_>>())?;
    }
    notes.own_files = split.included;
    let manifest = Manifest { listing: split.tree.take_listing(), dpkg: notes, ..Manifest::default() };
    Ok((manifest, assemble(archive, split.metadata_package)?))
}

struct Split<'a> {
    tree: &'a mut Tree,
    metadata_package: Builder,
    /// What stays whole in the deb without contents, because only dpkg can merge a conffile with the base's.
    for_dpkg: HashSet<PathBuf>,
    allowance_for_dpkg: ArchiveLimits,
    /// Those of them that the package has, and the base does not exclude.
    included: Vec<String>,
    /// dpkg works these out from the contents when a package brings none, and it will not see those.
    checksums: Option<IndexMap<PathBuf, String>>,
}

impl Split<'_> {
    fn add(&mut self, Member { name, kind, size, attributes }: Member) -> Result<()> {
        let path = absolute(name);
        if self.tree.trims(&path) {
            return Ok(());
        }
        if matches!(kind, Kind::HardLink(original) if self.for_dpkg.contains(&absolute(original))) {
            self.for_dpkg.insert(path.clone());
        }
        let is_for_dpkg = self.for_dpkg.contains(&path) && !matches!(kind, Kind::Directory);
        if is_for_dpkg {
            self.allowance_for_dpkg.take_bytes(&path, size).context("its conffiles")?;
            self.included.extend(self.tree.keeps(&path).then(|| path.to_string_lossy().into_owned()));
        } else {
            let metadata_package = match kind {
                Kind::Directory => Kind::Directory,
                Kind::Symlink(target) => Kind::Symlink(target),
                Kind::File(_) | Kind::HardLink(_) => Kind::File(&mut io::empty()),
            };
            self.metadata_package.add(&path, metadata_package, &attributes)?;
        }
        let mut write = |kind: Kind| match is_for_dpkg {
            true => self.metadata_package.add(&path, kind, &attributes),
            false => self.tree.add(&path, kind, attributes.clone()),
        };
        let checksum = match kind {
            Kind::File(contents) => {
                let mut contents = Hashing::new(contents, self.checksums.is_some());
                write(Kind::File(&mut contents))?;
                contents.finish()
            }
            Kind::HardLink(original) => {
                write(kind)?;
                self.checksums.as_ref().and_then(|checksums| checksums.get(&absolute(original)).cloned())
            }
            other => write(other).map(|()| None)?,
        };
        if let Some((checksums, checksum)) =
            self.checksums.as_mut().zip(checksum).filter(|_| self.tree.keeps(&path))
        {
            checksums.insert(path, checksum);
        }
        Ok(())
    }
}
