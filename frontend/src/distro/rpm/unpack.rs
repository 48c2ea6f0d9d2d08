//! Splits an rpm into files for a layer and its headers, which are all that `rpm --justdb` reads.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rpm::{FileFlags, FileType, IndexTag, PackageMetadata, PackageReader};

use crate::distro::Receipt;
use crate::distro::receipt::{Moment, Scriptlet};
use crate::tree::{Attributes, Kind, Tree, decompress};

pub fn unpack(package: &Path, tree: &mut Tree) -> Result<(Receipt, Vec<u8>)> {
    let mut file = BufReader::with_capacity(1 << 17, File::open(package)?);
    let metadata = PackageMetadata::parse(&mut file)?;
    let mut headers = vec![0; file.stream_position()?.try_into()?];
    file.rewind()?;
    file.read_exact(&mut headers)?;
    // The library would decompress on one thread, so it gets the payload ready-made.
    let plain = BufReader::new(Cursor::new(headers.clone()).chain(decompress(file)?));
    unpack_payload(PackageReader::parse(plain)?, tree)?;

    let prefixes =
        metadata.header.get_entry_data_as_string_array(IndexTag::RPMTAG_PREFIXES).unwrap_or_default();
    let receipt = Receipt {
        listing: tree.take_listing(),
        scriptlets: scriptlets(&metadata),
        prefixes: prefixes.iter().map(ToString::to_string).collect(),
        ..Receipt::default()
    };
    Ok((receipt, headers))
}

fn unpack_payload(mut payload: PackageReader, tree: &mut Tree) -> Result<()> {
    let numbers = |tag| payload.metadata.header.get_entry_data_as_u32_array(tag).unwrap_or_default();
    let inodes = numbers(IndexTag::RPMTAG_FILEDEVICES).into_iter().zip(numbers(IndexTag::RPMTAG_FILEINODES));
    let inodes: HashMap<_, _> = payload.metadata.get_file_paths()?.into_iter().zip(inodes).collect();
    // Of a file with several names, only the last brings the contents.
    let mut earlier_names = HashMap::<_, Vec<PathBuf>>::new();
    while let Some(mut file) = payload.next_file()? {
        let entry = file.metadata.clone();
        let path = entry.path();
        if entry.flags().contains(FileFlags::GHOST) {
            continue;
        }
        ensure!(
            entry.caps().is_none_or(str::is_empty),
            "{} has file capabilities, which are not supported",
            path.display()
        );
        let attributes = Attributes {
            owner: Attributes::owner_by_name(entry.user(), entry.group()),
            modified: entry.modified_at().0.into(),
            ..Attributes::root(entry.permissions().into())
        };
        match entry.file_type() {
            FileType::Dir => tree.add(&path, Kind::Directory, attributes)?,
            FileType::SymbolicLink => {
                tree.add(&path, Kind::Symlink(Path::new(entry.linkto().unwrap_or_default())), attributes)?;
            }
            FileType::Regular if !file.has_payload() => {
                earlier_names.entry(inodes.get(&path)).or_default().push(path)
            }
            FileType::Regular => {
                let mut names = earlier_names.remove(&inodes.get(&path)).unwrap_or_default();
                names.push(path);
                names.retain(|name| tree.keeps(name));
                let Some(first) = names.pop() else { continue };
                tree.add(&first, Kind::File(&mut file), attributes.clone())?;
                names
                    .iter()
                    .try_for_each(|name| tree.add(name, Kind::HardLink(&first), attributes.clone()))?;
            }
            other => {
                bail!("{} is a special file ({other:?}), which is not allowed in a layer", path.display())
            }
        }
    }
    Ok(())
}

fn scriptlets(metadata: &PackageMetadata) -> Vec<Scriptlet> {
    let tags = [
        (Moment::BeforeAll, IndexTag::RPMTAG_PRETRANSPROG, IndexTag::RPMTAG_PRETRANS),
        (Moment::Before, IndexTag::RPMTAG_PREINPROG, IndexTag::RPMTAG_PREIN),
        (Moment::After, IndexTag::RPMTAG_POSTINPROG, IndexTag::RPMTAG_POSTIN),
        (Moment::AfterAll, IndexTag::RPMTAG_POSTTRANSPROG, IndexTag::RPMTAG_POSTTRANS),
        (Moment::BeforeRemoval, IndexTag::RPMTAG_PREUNPROG, IndexTag::RPMTAG_PREUN),
        (Moment::AfterRemoval, IndexTag::RPMTAG_POSTUNPROG, IndexTag::RPMTAG_POSTUN),
    ];
    let header = &metadata.header;
    let scriptlet = |(moment, interpreter, body)| {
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
        Some(Scriptlet { moment, interpreter, body })
    };
    tags.into_iter().filter_map(scriptlet).collect()
}
