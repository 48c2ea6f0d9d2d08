//! Reads a tar archive that is not trusted.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use tar::{EntryType, Header};

use super::decompress::decompress;
use super::entry::{Access, Attributes, Kind, special_file};
use super::limits::ArchiveLimits;

/// For one entry's long names and PAX records, which the tar library would read whole at any size.
const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_PADDING_BYTES: u64 = 16 << 20;

pub struct Member<'a> {
    /// Relative, and without `..`.
    pub name: &'a Path,
    pub kind: Kind<'a>,
    pub size: u64,
    pub attributes: Attributes,
}

pub fn read_tar(
    compressed: impl BufRead,
    allowance: ArchiveLimits,
    visit: impl FnMut(Member) -> Result<()>,
) -> Result<()> {
    read_members(decompress(compressed)?, allowance, visit)
}

pub fn read_tar_file(file: &Path, visit: impl FnMut(Member) -> Result<()>) -> Result<()> {
    read_tar(BufReader::new(File::open(file)?), ArchiveLimits::for_archive(file)?, visit)
}

/// For a file that no checksum vouches for: fails unless it is an archive to its last byte.
pub fn check_whole_tar(file: &Path) -> Result<()> {
    let mut stream = decompress(BufReader::new(File::open(file)?))?;
    let mut is_empty = true;
    read_members(&mut stream, ArchiveLimits::for_archive(file)?, |_| {
        is_empty = false;
        Ok(())
    })?;
    ensure!(!is_empty, "it holds no file");
    // The compression's own checksum comes last.
    let padding = io::copy(&mut stream.take(MAX_PADDING_BYTES), &mut io::sink())?;
    ensure!(
        padding < MAX_PADDING_BYTES,
        "it goes on for {} MiB or more after its last file",
        MAX_PADDING_BYTES >> 20
    );
    Ok(())
}

fn read_members(
    stream: impl Read,
    mut allowance: ArchiveLimits,
    mut visit: impl FnMut(Member) -> Result<()>,
) -> Result<()> {
    let left = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Metered { inner: stream, left: &left });
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (name, target) =
            (entry.path()?.into_owned(), entry.link_name()?.unwrap_or_default().into_owned());
        let (entry_type, size) = (entry.header().entry_type(), entry.size());
        allowance.take_entry(&name, &target)?;
        allowance.take_bytes(&name, size.saturating_add(MAX_HEADER_BYTES - left.replace(size)))?;
        if entry_type != EntryType::XGlobalHeader {
            check_name(&name)?;
            let attributes = attributes(entry.header())?;
            let kind = match entry_type {
                EntryType::Directory => Kind::Directory,
                // The oldest format has no other way to say it.
                EntryType::Regular if entry.path_bytes().ends_with(b"/") => Kind::Directory,
                EntryType::Regular | EntryType::Continuous => Kind::File(&mut entry),
                EntryType::Symlink => Kind::Symlink(&target),
                EntryType::Link => check_name(&target).map(|()| Kind::HardLink(&target))?,
                other => return Err(special_file(&name, other)),
            };
            visit(Member { name: &name, kind, size, attributes })?;
        }
        io::copy(&mut entry, &mut io::sink())?;
        ensure!(left.replace(MAX_HEADER_BYTES) == 0, "it ends in the middle of {}", name.display());
    }
    Ok(())
}

fn check_name(name: &Path) -> Result<()> {
    ensure!(name.is_relative(), "{} is an absolute path", name.display());
    ensure!(!name.components().any(|part| part == Component::ParentDir), "{} has `..` in it", name.display());
    Ok(())
}

fn attributes(header: &Header) -> Result<Attributes> {
    // Some packers leave the numbers blank, which dpkg and tar read as zero.
    let number = |field: &[u8], value: io::Result<u64>| -> Result<u32> {
        if field.iter().all(|byte| *byte == 0) { Ok(0) } else { Ok(value?.try_into()?) }
    };
    let (uid, gid) =
        (number(&header.as_old().uid, header.uid())?, number(&header.as_old().gid, header.gid())?);
    let access = Access { mode: header.mode()? & 0o7777, uid, gid };
    let [user, group] = [header.username_bytes(), header.groupname_bytes()]
        .map(|name| String::from_utf8_lossy(name.unwrap_or_default()));
    Ok(Attributes { access, modified: header.mtime()?.cast_signed(), ..Attributes::root(0) }
        .owned_by(&user, &group))
}

/// Fails once `left` is used up, which only a header can cause.
struct Metered<'a, R> {
    inner: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.get() == 0 && !buffer.is_empty() {
            let kibibytes = MAX_HEADER_BYTES >> 10;
            return Err(io::Error::other(format!("an entry's header is over the {kibibytes} KiB allowed")));
        }
        let count = (&mut self.inner).take(self.left.get()).read(buffer)?;
        self.left.update(|left| left - count as u64);
        Ok(count)
    }
}
