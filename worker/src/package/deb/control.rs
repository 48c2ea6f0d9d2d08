//! Copies a deb's control archive, and notes what unpacking and registering must know of it.

use std::collections::HashSet;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::Result;
use deb822_fast::Deb822;
use gpufile_model::package::Alternatives;

use super::archive::Builder;
use super::list;
use crate::fs::{ArchiveLimits, Kind, MAX_METADATA_BYTES, Member, Tree, absolute, read_tar};
use crate::package::manifest::ForDpkg;

pub struct Control {
    pub archive: Builder,
    pub conffiles: HashSet<PathBuf>,
    pub has_checksums: bool,
    pub notes: ForDpkg,
}

impl Control {
    pub fn read(input: impl BufRead, tree: &Tree) -> Result<Self> {
        let (conffiles, has_checksums, notes) = Default::default();
        let mut control = Self { archive: Builder::new(), conffiles, has_checksums, notes };
        read_tar(
            input,
            ArchiveLimits::of_bytes(MAX_METADATA_BYTES),
            |Member { name, kind, attributes, .. }| {
                let Kind::File(file) = kind else { return control.archive.add(name, kind, &attributes) };
                let mut contents = Vec::new();
                file.read_to_end(&mut contents)?;
                let text = String::from_utf8_lossy(&contents);
                match absolute(name).to_str().unwrap_or_default() {
                    "/control" => {
                        control.notes.pre_depends = names(&text, "Pre-Depends");
                        control.notes.replaces = names(&text, "Replaces");
                    }
                    "/preinst" => control.notes.may_divert = text.contains("dpkg-divert"),
                    "/conffiles" => {
                        // Other lines start with a flag, and name no file of the package.
                        let lines = str::from_utf8(&contents)?.lines().filter(|line| line.starts_with('/'));
                        control.conffiles = lines.map(|line| line.trim_end().into()).collect();
                    }
                    "/md5sums" => {
                        control.has_checksums = true;
                        contents = without_trimmed(&contents, tree);
                    }
                    _ => {}
                }
                control.archive.add(name, Kind::File(&mut contents.as_slice()), &attributes)
            },
        )?;
        Ok(control)
    }
}

/// The packages in a field. Whether the file is well formed is for dpkg to say.
fn names(control: &str, field: &str) -> Vec<String> {
    let stanzas = Deb822::from_reader(control.as_bytes()).ok();
    let listed = stanzas.and_then(|stanzas| list::<Alternatives>(stanzas.iter().next()?, &[field]).ok());
    listed.into_iter().flatten().flat_map(|any| any.0).map(|relation| relation.name).collect()
}

fn without_trimmed(checksums: &[u8], tree: &Tree) -> Vec<u8> {
    let is_trimmed = |line: &[u8]| {
        String::from_utf8_lossy(line)
            .trim_end()
            .split_once("  ")
            .is_some_and(|(_, name)| tree.trims(Path::new(name)))
    };
    checksums
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| !is_trimmed(line))
        .flatten()
        .copied()
        .collect()
}
