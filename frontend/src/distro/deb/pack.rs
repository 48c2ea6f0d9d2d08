//! Makes a deb of files that we compiled.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use tar::EntryType;

use super::{append_file, assemble, list_field, tar_header};
use crate::distro::Parcel;
use crate::tree::under;

pub fn pack(parcel: &Parcel) -> Result<Vec<u8>> {
    let mut data = tar::Builder::new(Vec::new());
    let directories: BTreeSet<_> =
        parcel.files.iter().flat_map(|file| Path::new(file).ancestors().skip(1)).collect();
    for directory in directories {
        data.append_data(
            &mut tar_header(EntryType::Directory, 0o755, 0),
            under(Path::new("."), directory),
            &[][..],
        )?;
    }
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

    let mut control = tar::Builder::new(Vec::new());
    append_file(&mut control, "control", 0o644, control_file(parcel, bytes).as_bytes())?;
    append_file(&mut control, "triggers", 0o644, b"activate-noawait ldconfig\n")?;
    if !conffiles.is_empty() {
        append_file(&mut control, "conffiles", 0o644, conffiles.as_bytes())?;
    }
    assemble(&control.into_inner()?, &data.into_inner()?)
}

fn control_file(Parcel { record, replaces, arch, .. }: &Parcel, bytes: u64) -> String {
    [
        format!("Package: {}\nVersion: {}\nArchitecture: {}\n", record.name, record.version, arch.deb()),
        format!("Maintainer: gpufile\nInstalled-Size: {}\n", bytes.div_ceil(1024)),
        list_field("Depends", &record.requires),
        list_field("Provides", &record.provides),
        list_field("Conflicts", replaces),
        list_field("Replaces", replaces),
        format!("Description: {}, compiled by gpufile\n", record.name),
    ]
    .concat()
}
