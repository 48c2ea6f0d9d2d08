//! Makes debs: of files that we package ourselves, and ones without contents for files that came out of an rpm.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use gpufile_model::arch::Arch;
use gpufile_model::package::PackageMetadata;
use gpufile_model::shell::Script;

use super::archive::{Builder, assemble};
use super::list_field;
use crate::fs::{Attributes, Kind, Listed, Role, under};
use crate::package::manifest::ScriptletKind;
use crate::package::{PackageSpec, checksums};

/// dpkg's script for each of rpm's, the action on which it runs, and the number that rpm would pass.
const SCRIPTS: [(&str, &str, &[ScriptletKind], &str); 4] = [
    ("preinst", "install", &[ScriptletKind::PreTrans, ScriptletKind::Pre], "1"),
    ("postinst", "configure", &[ScriptletKind::Post, ScriptletKind::PostTrans], "1"),
    ("prerm", "remove", &[ScriptletKind::PreUn], "0"),
    ("postrm", "remove", &[ScriptletKind::PostUn], "0"),
];

pub fn pack(spec: &PackageSpec) -> Result<Vec<u8>> {
    let mut data = directories(spec.files.iter().flat_map(|file| Path::new(file).parent()))?;
    let (mut bytes, mut conffiles) = (0, String::new());
    for file in spec.files {
        let source = under(spec.root, Path::new(file));
        let metadata = source.symlink_metadata()?;
        if metadata.is_symlink() {
            data.add(Path::new(file), Kind::Symlink(&fs::read_link(source)?), &Attributes::root(0o777))?;
        } else {
            data.add_file(file, metadata.permissions().mode() & 0o777, &fs::read(source)?)?;
            bytes += metadata.len();
            conffiles.extend(file.starts_with("/etc/").then(|| format!("{file}\n")));
        }
    }
    let mut control = control(spec.record, spec.replaces, spec.arch, bytes, spec.made)?;
    if !conffiles.is_empty() {
        control.add_file("conffiles", 0o644, conffiles.as_bytes())?;
    }
    assemble(control, data)
}

/// `listing` is what was written under `root`.
pub fn metadata_package(
    record: &PackageMetadata,
    arch: Arch,
    listing: &[Listed],
    scriptlets: &[(ScriptletKind, String)],
    root: &Path,
) -> Result<Vec<u8>> {
    let folders = listing.iter().flat_map(|Listed { path, role, .. }| {
        if role.is_directory() { Some(Path::new(path)) } else { Path::new(path).parent() }
    });
    let mut data = directories(folders)?;
    let (mut bytes, mut checksums) = (0, String::new());
    for Listed { path, role, attributes } in listing {
        match role {
            Role::Directory | Role::Parent => {}
            Role::Symlink(target) => {
                data.add(Path::new(path), Kind::Symlink(Path::new(target)), attributes)?
            }
            Role::File | Role::HardLink(_) => {
                data.add_file(path, attributes.access.mode, &[])?;
                let file = under(root, Path::new(path));
                bytes += file.metadata()?.len();
                checksums += &format!("{}  {}\n", checksums::of_file(&file)?, &path[1..]);
            }
        }
    }
    let mut control = control(record, &[], arch, bytes, "repackaged from NVIDIA's rpm")?;
    control.add_file("md5sums", 0o644, checksums.as_bytes())?;
    for (name, action, kinds, count) in SCRIPTS {
        let mut script = Script::new();
        script.run_then(["test", action], r#"= "$1" || exit 0"#);
        let mut bodies = scriptlets
            .iter()
            .filter(|(kind, body)| kinds.contains(kind) && !body.trim().is_empty())
            .peekable();
        if bodies.peek().is_some() {
            // To rpm, most failures of a script are warnings.
            bodies.for_each(|(_, body)| _ = script.run_then(["bash", "-c", body, name, count], "|| true"));
            control.add_file(name, 0o755, format!("#!/bin/sh\n{script}").as_bytes())?;
        }
    }
    assemble(control, data)
}

/// A data archive that starts with these folders and their parents.
fn directories<'a>(folders: impl Iterator<Item = &'a Path>) -> Result<Builder> {
    let mut data = Builder::new();
    for directory in folders.flat_map(Path::ancestors).collect::<BTreeSet<_>>() {
        data.add(directory, Kind::Directory, &Attributes::root(0o755))?;
    }
    Ok(data)
}

fn control(
    record: &PackageMetadata,
    replaces: &[String],
    arch: Arch,
    bytes: u64,
    made: &str,
) -> Result<Builder> {
    let fields = [
        format!("Package: {}\nVersion: {}\nArchitecture: {}\n", record.name, record.version, arch.deb()),
        format!("Maintainer: gpufile\nInstalled-Size: {}\n", bytes.div_ceil(1024)),
        list_field("Depends", &record.requires),
        list_field("Provides", &record.provides),
        list_field("Conflicts", replaces),
        list_field("Replaces", replaces),
        format!("Description: {}, {made} by gpufile\n", record.name),
    ];
    let mut control = Builder::new();
    control.add_file("control", 0o644, fields.concat().as_bytes())?;
    control.add_file("triggers", 0o644, b"activate-noawait ldconfig\n")?;
    Ok(control)
}
