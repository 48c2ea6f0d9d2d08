//! Splits a deb into files for a layer and a hollow deb for dpkg.
//!
//! The hollow deb lists every file, empty. dpkg unpacks it with those paths excluded, and so writes
//! its own database entries, checks for conflicts and runs scripts and triggers as it always does.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tar::EntryType;

use super::checksums::Hashing;
use super::{append_file, assemble, tar_header};
use crate::distro::Receipt;
use crate::tree::{Access, Attributes, Kind, Tree, decompress};

/// For the control archive and the configuration files, the only parts that are held in memory.
const MAX_METADATA_BYTES: u64 = 32 << 20;

struct Control {
    archive: tar::Builder<Vec<u8>>,
    conffiles: Vec<String>,
    /// dpkg works these out from the contents when a package brings none, and it will not see those.
    missing_checksums: Option<Checksums>,
}

#[derive(Default)]
struct Checksums {
    by_path: HashMap<PathBuf, String>,
    text: Vec<u8>,
}

pub fn unpack(package: &Path, tree: &mut Tree) -> Result<(Receipt, Vec<u8>)> {
    let mut members = ar::Archive::new(File::open(package)?);
    let mut control = None;
    while let Some(member) = members.next_entry() {
        let member = member?;
        let name = member.header().identifier().to_owned();
        let contents = BufReader::with_capacity(1 << 17, member);
        if name.starts_with(b"control.tar") {
            control = Some(read_control(decompress(contents)?, tree)?);
        } else if name.starts_with(b"data.tar") {
            let mut control = control.context("it has no control archive")?;
            let data = unpack_data(decompress(contents)?, &mut control, tree)?;
            if let Some(checksums) = control.missing_checksums {
                append_file(&mut control.archive, "md5sums", 0o644, &checksums.text)?;
            }
            let receipt =
                Receipt { listing: tree.take_listing(), conffiles: control.conffiles, ..Receipt::default() };
            return Ok((receipt, assemble(&control.archive.into_inner()?, &data)?));
        }
    }
    bail!("it has no data archive")
}

fn read_control(input: impl Read, tree: &Tree) -> Result<Control> {
    let archive = tar::Builder::new(Vec::new());
    let mut control =
        Control { archive, conffiles: Vec::new(), missing_checksums: Some(Checksums::default()) };
    for entry in tar::Archive::new(input.take(MAX_METADATA_BYTES)).entries()? {
        let mut entry = entry?;
        let mut contents = Vec::new();
        entry.read_to_end(&mut contents)?;
        match entry.path()?.file_name().and_then(|name| name.to_str()) {
            Some("md5sums") => {
                control.missing_checksums = None;
                let is_trimmed = |line: &[u8]| {
                    String::from_utf8_lossy(line)
                        .trim_end()
                        .split_once("  ")
                        .is_some_and(|(_, name)| tree.trims(Path::new(name)))
                };
                contents = contents
                    .split_inclusive(|&byte| byte == b'\n')
                    .filter(|line| !is_trimmed(line))
                    .flatten()
                    .copied()
                    .collect();
            }
            Some("conffiles") => {
                let lines = std::str::from_utf8(&contents)?.lines().filter(|line| line.starts_with('/'));
                control.conffiles = lines.map(|line| line.trim_end().to_owned()).collect();
            }
            _ => {}
        }
        let mut header = entry.header().clone();
        header.set_size(contents.len() as u64);
        header.set_cksum();
        control.archive.append(&header, contents.as_slice())?;
    }
    Ok(control)
}

/// Returns the hollow data archive.
fn unpack_data(input: impl Read, control: &mut Control, tree: &mut Tree) -> Result<Vec<u8>> {
    let mut hollow = tar::Builder::new(Vec::new());
    let mut kept_bytes = 0;
    for entry in tar::Archive::new(input).entries()? {
        let mut entry = entry?;
        let (mut header, path) = (entry.header().clone(), entry.path()?.into_owned());
        if tree.trims(&path) {
            continue;
        }
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let attributes = attributes(&header)?;
        let is_conffile =
            control.conffiles.iter().any(|conffile| Path::new("/").join(&path) == Path::new(conffile));
        let mut kept = Vec::new();
        match header.entry_type() {
            EntryType::Directory => tree.add(&path, Kind::Directory, attributes)?,
            EntryType::Symlink => tree.add(&path, Kind::Symlink(&target), attributes)?,
            EntryType::Link => {
                tree.add(&path, Kind::HardLink(&target), attributes)?;
                if let Some(checksums) = &mut control.missing_checksums {
                    checksums.add(tree, &path, checksums.by_path.get(&target).cloned().unwrap_or_default());
                }
                header.set_entry_type(EntryType::Regular);
            }
            EntryType::Regular | EntryType::Continuous => {
                let mut contents = Hashing::new(&mut entry, control.missing_checksums.is_some());
                if is_conffile {
                    kept_bytes += (&mut contents).take(MAX_METADATA_BYTES).read_to_end(&mut kept)? as u64;
                    anyhow::ensure!(
                        kept_bytes < MAX_METADATA_BYTES,
                        "its configuration files are over 32 MiB"
                    );
                } else {
                    tree.add(&path, Kind::File(&mut contents), attributes)?;
                }
                if let Some((checksums, checksum)) = control.missing_checksums.as_mut().zip(contents.finish())
                {
                    checksums.add(tree, &path, checksum);
                }
            }
            other => {
                bail!("{} is a special file ({other:?}), which is not allowed in a layer", path.display())
            }
        }
        append_verbatim(&mut hollow, header, &path, &target, &kept)?;
    }
    Ok(hollow.into_inner()?)
}

/// dpkg's path filters skip a name's first byte, taking it for the dot of `./`, which the tar library
/// would drop, and has dropped from our own packages. So names go in GNU's long-name entries.
fn append_verbatim(
    archive: &mut tar::Builder<Vec<u8>>,
    mut header: tar::Header,
    path: &Path,
    target: &Path,
    contents: &[u8],
) -> Result<()> {
    let path = Path::new(".").join(path.strip_prefix(".").unwrap_or(path));
    for (kind, text) in [(EntryType::GNULongLink, target), (EntryType::GNULongName, path.as_path())] {
        let text = [text.as_os_str().as_encoded_bytes(), b"\0"].concat();
        if text.len() > 1 {
            archive.append_data(&mut tar_header(kind, 0o644, text.len()), "@LongLink", text.as_slice())?;
        }
    }
    header.set_size(contents.len() as u64);
    header.set_cksum();
    Ok(archive.append(&header, contents)?)
}

fn attributes(header: &tar::Header) -> Result<Attributes> {
    let name =
        |name: Option<&str>, id: u64| name.filter(|name| !name.is_empty()).map_or(id.to_string(), Into::into);
    let (uid, gid) = (header.uid()?, header.gid()?);
    let (user, group) = (name(header.username()?, uid), name(header.groupname()?, gid));
    Ok(Attributes {
        access: Access { mode: header.mode()? & 0o7777, uid: uid.try_into()?, gid: gid.try_into()? },
        owner: Attributes::owner_by_name(&user, &group).filter(|owner| owner != "0:0"),
        modified: header.mtime()?,
    })
}

impl Checksums {
    fn add(&mut self, tree: &Tree, path: &Path, checksum: String) {
        if tree.keeps(path) {
            let name = path.strip_prefix(".").unwrap_or(path).as_os_str().as_encoded_bytes();
            self.text.extend([checksum.as_bytes(), b"  ", name, b"\n"].concat());
            self.by_path.insert(path.to_owned(), checksum);
        }
    }
}
