//! Makes debs: of files that we package ourselves, and hollow ones for files that came out of an rpm.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use tar::{Builder, EntryType};

use super::checksums::Hashing;
use super::{append_file, assemble, list_field, tar_header};
use crate::arch::Arch;
use crate::distro::receipt::Moment;
use crate::distro::{Parcel, Record};
use crate::shell::Script;
use crate::tree::{Listed, Role, under};

/// dpkg's script for each of rpm's, the action on which it runs, and the number that rpm would pass.
const SCRIPTS: [(&str, &str, &[Moment], &str); 4] = [
    ("preinst", "install", &[Moment::BeforeAll, Moment::Before], "1"),
    ("postinst", "configure", &[Moment::After, Moment::AfterAll], "1"),
    ("prerm", "remove", &[Moment::BeforeRemoval], "0"),
    ("postrm", "remove", &[Moment::AfterRemoval], "0"),
];

pub fn pack(parcel: &Parcel) -> Result<Vec<u8>> {
    let mut data = directories(parcel.files.iter().flat_map(|file| Path::new(file).parent()))?;
    let (mut bytes, mut conffiles) = (0, String::new());
    for file in parcel.files {
        let (source, name) = (under(parcel.root, Path::new(file)), format!(".{file}"));
        let metadata = source.symlink_metadata()?;
        if metadata.is_symlink() {
            data.append_link(&mut tar_header(EntryType::Symlink, 0o777, 0), name, fs::read_link(source)?)?;
        } else {
            append_file(&mut data, &name, metadata.permissions().mode() & 0o777, &fs::read(source)?)?;
            bytes += metadata.len();
            conffiles.extend(file.starts_with("/etc/").then(|| format!("{file}\n")));
        }
    }
    let mut control = control(parcel.record, parcel.replaces, parcel.arch, bytes, parcel.made)?;
    if !conffiles.is_empty() {
        append_file(&mut control, "conffiles", 0o644, conffiles.as_bytes())?;
    }
    assemble(&control.into_inner()?, &data.into_inner()?)
}

/// `listing` is what was written under `root`.
pub fn hollow(
    record: &Record,
    arch: Arch,
    listing: &[Listed],
    scriptlets: &[(Moment, String)],
    root: &Path,
) -> Result<Vec<u8>> {
    let folders = listing.iter().flat_map(|entry| match entry.role {
        Role::Directory | Role::Parent => Some(Path::new(&entry.path)),
        Role::File | Role::Symlink(_) => Path::new(&entry.path).parent(),
    });
    let mut data = directories(folders)?;
    let (mut bytes, mut checksums) = (0, String::new());
    for Listed { path, role, attributes } in listing {
        match role {
            Role::Directory | Role::Parent => {}
            Role::Symlink(target) => {
                data.append_link(&mut tar_header(EntryType::Symlink, 0o777, 0), format!(".{path}"), target)?
            }
            Role::File => {
                append_file(&mut data, &format!(".{path}"), attributes.access.mode, &[])?;
                let mut contents = Hashing::new(File::open(under(root, Path::new(path)))?, true);
                bytes += std::io::copy(&mut contents, &mut std::io::sink())?;
                checksums.extend(contents.finish().map(|checksum| format!("{checksum}  {}\n", &path[1..])));
            }
        }
    }
    let mut control = control(record, &[], arch, bytes, "repackaged from NVIDIA's rpm")?;
    append_file(&mut control, "md5sums", 0o644, checksums.as_bytes())?;
    for (name, action, moments, count) in SCRIPTS {
        let mut script = Script::new();
        script.run_then(["test", action], r#"= "$1" || exit 0"#);
        let mut bodies = scriptlets
            .iter()
            .filter(|(moment, body)| moments.contains(moment) && !body.trim().is_empty())
            .peekable();
        if bodies.peek().is_some() {
            // To rpm, most failures of a script are warnings.
            bodies.for_each(|(_, body)| _ = script.run_then(["bash", "-c", body, name, count], "|| true"));
            append_file(&mut control, name, 0o755, format!("#!/bin/sh\n{script}").as_bytes())?;
        }
    }
    assemble(&control.into_inner()?, &data.into_inner()?)
}

/// A data archive that starts with these folders and their parents.
fn directories<'a>(folders: impl Iterator<Item = &'a Path>) -> Result<Builder<Vec<u8>>> {
    let mut data = Builder::new(Vec::new());
    for directory in folders.flat_map(Path::ancestors).collect::<BTreeSet<_>>() {
        data.append_data(
            &mut tar_header(EntryType::Directory, 0o755, 0),
            under(Path::new("."), directory),
            &[][..],
        )?;
    }
    Ok(data)
}

fn control(
    record: &Record,
    replaces: &[String],
    arch: Arch,
    bytes: u64,
    made: &str,
) -> Result<Builder<Vec<u8>>> {
    let fields = [
        format!("Package: {}\nVersion: {}\nArchitecture: {}\n", record.name, record.version, arch.deb()),
        format!("Maintainer: gpufile\nInstalled-Size: {}\n", bytes.div_ceil(1024)),
        list_field("Depends", &record.requires),
        list_field("Provides", &record.provides),
        list_field("Conflicts", replaces),
        list_field("Replaces", replaces),
        format!("Description: {}, {made} by gpufile\n", record.name),
    ];
    let mut control = Builder::new(Vec::new());
    append_file(&mut control, "control", 0o644, fields.concat().as_bytes())?;
    append_file(&mut control, "triggers", 0o644, b"activate-noawait ldconfig\n")?;
    Ok(control)
}
