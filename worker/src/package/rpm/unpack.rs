//! Splits an rpm into files for a layer and its headers, which are all that `rpm --justdb` reads.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rpm::{FileEntry, FileFlags, FileType, IndexTag, PackageMetadata, ScriptletFlags};

use super::cpio::{Payload, Record};
use super::headers;
use crate::fs::{ArchiveLimits, Attributes, Kind, Tree, absolute, decompress, special_file, under};
use crate::package::checksums;
use crate::package::manifest::{Configuration, ForRpm, Manifest, Scriptlet, ScriptletKind};

pub fn unpack(package: &Path, tree: &mut Tree) -> Result<(Manifest, Vec<u8>)> {
    let mut file = BufReader::with_capacity(1 << 17, File::open(package)?);
    let headers = headers::read(&mut file)?;
    let metadata = PackageMetadata::parse(&mut headers.as_slice())?;
    let entries = metadata.get_file_entries()?;
    let mut allowance = ArchiveLimits::for_archive(package)?;
    entries.iter().try_for_each(|entry| allowance.take_entry(&entry.path(), link_target(entry)))?;
    let files = Files { inodes: inodes(&metadata, &entries), entries };
    files.unpack(Payload(decompress(file)?), allowance, tree)?;

    let prefixes =
        metadata.header.get_entry_data_as_string_array(IndexTag::RPMTAG_PREFIXES).unwrap_or_default();
    let rpm = ForRpm {
        scriptlets: scriptlets(&metadata),
        prefixes: prefixes.iter().map(ToString::to_string).collect(),
        configuration: files.configuration(tree)?,
    };
    Ok((Manifest { listing: tree.take_listing(), rpm, ..Manifest::default() }, headers))
}

/// A header's entries, and the file that each is a name of.
struct Files<'a> {
    entries: Vec<FileEntry<'a>>,
    inodes: Vec<Inode>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Inode {
    Stated { device: u32, number: u32 },
    OfEntry(usize),
}

impl Files<'_> {
    fn unpack(
        &self,
        mut payload: Payload<impl Read>,
        mut allowance: ArchiveLimits,
        tree: &mut Tree,
    ) -> Result<()> {
        let mut missing = BTreeMap::new();
        for (index, entry) in self.entries.iter().enumerate() {
            if !is_ghost(entry) && missing.insert(absolute(&entry.path()), index).is_some() {
                bail!("its header lists {} twice", entry.path().display());
            }
        }
        let mut names_to_come = self.inodes.iter().counts();
        let mut names = HashMap::<_, Vec<PathBuf>>::new();
        while let Some(record) = payload.next_record()? {
            let (name, stated_size) = match record {
                Record::Named { name, size } => (name, Some(size)),
                Record::Numbered(index) => (
                    self.entries.get(index).context("its payload has more files than its header")?.path(),
                    None,
                ),
            };
            // The library gives the header's names as text, so the payload's are the exact ones.
            let index = missing.remove(&absolute(Path::new(&*name.to_string_lossy())));
            let index = index
                .with_context(|| format!("its payload has {} more often than its header", name.display()))?;
            let (entry, inode) = (&self.entries[index], &self.inodes[index]);
            // Of a file with several names, only the last brings the contents.
            let is_last = *names_to_come.entry(inode).and_modify(|count| *count -= 1).or_default() == 0;
            let expected_size = match entry.file_type() {
                FileType::Regular if is_last => entry.size() as u64,
                FileType::SymbolicLink => stated_size.unwrap_or(link_target(entry).as_os_str().len() as u64),
                FileType::Regular | FileType::Dir => 0,
                other => return Err(special_file(&name, other)),
            };
            let size = stated_size.unwrap_or(expected_size);
            ensure!(size == expected_size, "its header and payload differ on the size of {}", name.display());
            allowance.take_bytes(&name, size)?;
            names.entry(inode).or_default().push(name);
            let names = if is_last { names.remove(inode).unwrap_or_default() } else { Vec::new() };
            payload.contents(size, |contents| write(entry, names, contents, tree))?;
        }
        if let Some(path) = missing.keys().next() {
            bail!("its payload lacks {}", path.display());
        }
        Ok(())
    }

    fn configuration(&self, tree: &Tree) -> Result<BTreeMap<String, Configuration>> {
        let mut configuration = BTreeMap::new();
        for entry in
            self.entries.iter().filter(|entry| entry.flags().contains(FileFlags::CONFIG) && !is_ghost(entry))
        {
            let place = tree.place(&entry.path())?;
            let file = under(tree.root(), &place);
            if file.symlink_metadata().is_ok_and(|found| found.is_file()) {
                let (checksum, noreplace) =
                    (checksums::of_file(&file)?, entry.flags().contains(FileFlags::NOREPLACE));
                configuration
                    .insert(place.to_string_lossy().into_owned(), Configuration { checksum, noreplace });
            }
        }
        Ok(configuration)
    }
}

fn write(entry: &FileEntry, mut names: Vec<PathBuf>, contents: &mut dyn Read, tree: &mut Tree) -> Result<()> {
    let mut attributes =
        Attributes { modified: entry.modified_at().0.into(), ..Attributes::root(entry.permissions().into()) }
            .owned_by(entry.user(), entry.group());
    let kind = match entry.file_type() {
        FileType::Dir => Kind::Directory,
        FileType::SymbolicLink => Kind::Symlink(link_target(entry)),
        _ => {
            attributes.capabilities = entry.caps().filter(|text| !text.is_empty()).map(Into::into);
            names.retain(|name| tree.keeps(name));
            Kind::File(contents)
        }
    };
    let Some(first) = names.pop() else { return Ok(()) };
    tree.add(&first, kind, attributes.clone())?;
    names.iter().try_for_each(|name| tree.add(name, Kind::HardLink(&first), attributes.clone()))
}

fn inodes(metadata: &PackageMetadata, entries: &[FileEntry]) -> Vec<Inode> {
    let [devices, numbers] = [IndexTag::RPMTAG_FILEDEVICES, IndexTag::RPMTAG_FILEINODES]
        .map(|tag| metadata.header.get_entry_data_as_u32_array(tag).unwrap_or_default());
    let inode = |(index, entry): (usize, &FileEntry)| match devices.get(index).zip(numbers.get(index)) {
        Some((&device, &number))
            if number > 0 && entry.file_type() == FileType::Regular && !is_ghost(entry) =>
        {
            Inode::Stated { device, number }
        }
        _ => Inode::OfEntry(index),
    };
    entries.iter().enumerate().map(inode).collect()
}

fn is_ghost(entry: &FileEntry) -> bool {
    entry.flags().contains(FileFlags::GHOST)
}

fn link_target<'a>(entry: &'a FileEntry) -> &'a Path {
    Path::new(entry.linkto().unwrap_or_default())
}

fn scriptlets(metadata: &PackageMetadata) -> Vec<Scriptlet> {
    use IndexTag::*;
    let tags = [
        (ScriptletKind::PreTrans, RPMTAG_PRETRANSPROG, RPMTAG_PRETRANS, RPMTAG_PRETRANSFLAGS),
        (ScriptletKind::Pre, RPMTAG_PREINPROG, RPMTAG_PREIN, RPMTAG_PREINFLAGS),
        (ScriptletKind::Post, RPMTAG_POSTINPROG, RPMTAG_POSTIN, RPMTAG_POSTINFLAGS),
        (ScriptletKind::PostTrans, RPMTAG_POSTTRANSPROG, RPMTAG_POSTTRANS, RPMTAG_POSTTRANSFLAGS),
        (ScriptletKind::PreUn, RPMTAG_PREUNPROG, RPMTAG_PREUN, RPMTAG_PREUNFLAGS),
        (ScriptletKind::PostUn, RPMTAG_POSTUNPROG, RPMTAG_POSTUN, RPMTAG_POSTUNFLAGS),
    ];
    let header = &metadata.header;
    let scriptlet = |(kind, interpreter, body, flags)| {
        let body = header.get_entry_data_as_string(body).unwrap_or_default().to_owned();
        // An interpreter without arguments is stored as a plain string.
        let interpreter = match header.get_entry_data_as_string_array(interpreter) {
            Ok(words) => words.iter().map(ToString::to_string).collect(),
            Err(_) => match header.get_entry_data_as_string(interpreter) {
                Ok(program) => vec![program.to_owned()],
                Err(_) if body.is_empty() => return None,
                Err(_) => vec!["/bin/sh".to_owned()],
            },
        };
        let flags = ScriptletFlags::from_bits_retain(header.get_entry_data_as_u32(flags).unwrap_or_default());
        let (has_macros, is_query_format) =
            (flags.contains(ScriptletFlags::EXPAND), flags.contains(ScriptletFlags::QFORMAT));
        Some(Scriptlet { kind, interpreter, body, has_macros, is_query_format })
    };
    tags.into_iter().filter_map(scriptlet).collect()
}
