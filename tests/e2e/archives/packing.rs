//! Turns a test's package into a deb or an rpm.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tar::{EntryType, Header};
use xtask::process::Run;

use super::generated::{Entry, Kind, NOT_UTF8, Package};
use super::trial::Family;

const TIME: u64 = 1_500_000_000;
/// What a deb gives as every owner's number, root's too, as one made without fakeroot may.
const NUMBER: u64 = 1234;

pub fn pack(family: Family, package: &Package, file: &Path) -> Result<()> {
    match family {
        Family::Deb => deb(package, file),
        Family::Rpm => rpm(package, file),
    }
}

/// Has the real packer pack what is in `work/root/opt`.
pub fn pack_folder(family: Family, package: &Package, work: &Path, file: &Path) -> Result<()> {
    if family == Family::Rpm {
        return rpmbuild(package, "/opt/*\n", work, file);
    }
    let folder = work.join("root/DEBIAN");
    fs::create_dir(&folder)?;
    // With a list of sums, even an empty one, nothing has to be summed.
    for (name, text) in control_files(package).into_iter().chain([("md5sums", String::new())]) {
        fs::write(folder.join(name), text)?;
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755))?;
    }
    Command::new("dpkg-deb")
        .args(["--build", "-Zzstd", "-z1"])
        .args([&work.join("root"), file])
        .read()
        .map(drop)
}

fn bytes(text: &str) -> Vec<u8> {
    text.split(NOT_UTF8).map(str::as_bytes).collect::<Vec<_>>().join(&0xe9)
}

fn control_files(package: &Package) -> Vec<(&'static str, String)> {
    let Package { name, needs_first, before, after, entries, .. } = package;
    let needs = needs_first.iter().map(|name| format!("Pre-Depends: {name}\n")).collect::<String>();
    let conffiles = entries.iter().filter(|entry| entry.marks.starts_with("%config"));
    vec![
        (
            "control",
            format!(
                "Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: lab\n{needs}Description: A test\n"
            ),
        ),
        ("conffiles", conffiles.map(|entry| format!("{}\n", entry.path)).collect()),
        ("preinst", format!("#!/bin/sh -e\n{before}\n")),
        ("postinst", format!("#!/bin/sh -e\n{after}\n")),
    ]
}

fn deb(package: &Package, file: &Path) -> Result<()> {
    let control = control_files(package)
        .into_iter()
        .map(|(name, text)| Entry::new(&format!("/{name}"), Kind::File(text)));
    let mut listed = BTreeSet::new();
    let mut data = Vec::new();
    for entry in &package.entries {
        for (end, _) in
            entry.path.match_indices('/').skip(1).filter(|(end, _)| listed.insert(&entry.path[..*end]))
        {
            data.push(Entry::new(&entry.path[..end], Kind::Directory));
        }
        listed.insert(&entry.path);
        data.push(entry.clone());
    }
    let mut archive = ar::Builder::new(File::create(file)?);
    for (name, bytes) in
        [("debian-binary", b"2.0\n".to_vec()), ("control.tar", tar(control)?), ("data.tar", tar(data)?)]
    {
        archive.append(&ar::Header::new(name.into(), bytes.len() as u64), bytes.as_slice())?;
    }
    Ok(())
}

fn tar(entries: impl IntoIterator<Item = Entry>) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for Entry { path, kind, mode, user, group, .. } in entries {
        let mut header = Header::new_gnu();
        header.set_mode(mode);
        header.set_mtime(TIME);
        header.set_uid(NUMBER);
        header.set_gid(NUMBER);
        header.set_username(user)?;
        header.set_groupname(group)?;
        let mut append = |kind, contents: &[u8]| {
            header.set_entry_type(kind);
            header.set_size(contents.len() as u64);
            archive.append_data(&mut header, "unused", contents)
        };
        // The library would drop the `./` of a name that it was given.
        let mut name = |kind, text: String| append(kind, &bytes(&(text + "\0")));
        name(EntryType::GNULongName, format!(".{path}"))?;
        match kind {
            Kind::Directory => append(EntryType::Directory, &[]),
            Kind::File(text) => append(EntryType::Regular, text.as_bytes()),
            Kind::Symlink(target) => {
                name(EntryType::GNULongLink, target).and_then(|()| append(EntryType::Symlink, &[]))
            }
            Kind::HardLink(original) => name(EntryType::GNULongLink, format!(".{original}"))
                .and_then(|()| append(EntryType::Link, &[])),
        }?;
    }
    Ok(archive.into_inner()?)
}

fn rpm(package: &Package, file: &Path) -> Result<()> {
    let work = tempfile::tempdir()?;
    let on_disk =
        |path: &str| work.path().join(PathBuf::from(OsString::from_vec(bytes(&format!("root{path}")))));
    let mut files = String::new();
    for Entry { path, kind, mode, user, group, marks } in &package.entries {
        let place = on_disk(path);
        place.parent().map(fs::create_dir_all).transpose()?;
        match kind {
            Kind::Directory => fs::create_dir(place),
            Kind::File(text) => fs::write(place, text),
            Kind::Symlink(target) => symlink(target, place),
            Kind::HardLink(original) => fs::hard_link(on_disk(original), place),
        }?;
        let mode = if matches!(kind, Kind::Symlink(_)) { "-".into() } else { format!("{mode:04o}") };
        let marks = if *kind == Kind::Directory { "%dir" } else { marks };
        files += &format!("%attr({mode},{user},{group}) {marks} \"{path}\"\n");
    }
    rpmbuild(package, &files, work.path(), file)
}

fn rpmbuild(package: &Package, files: &str, work: &Path, file: &Path) -> Result<()> {
    let Package { name, needs_first, before, after, sections, payload, .. } = package;
    let needs = needs_first.iter().map(|name| format!("Requires(pre): {name}\n")).collect::<String>();
    let spec = format!(
        "Name: {name}\nVersion: 1\nRelease: 1\nSummary: A test\nLicense: MIT\nBuildArch: noarch\nAutoReqProv: no\n{needs}\
         %description\n%pre\n{before}\n%post\n{after}\n{sections}%files\n{files}"
    );
    fs::write(work.join("spec"), bytes(&spec))?;
    let macros = [
        format!("_topdir {}", work.display()),
        format!("_binary_payload {payload}"),
        "_rpmfilename package".into(),
        "_invalid_encoding_terminates_build 0".into(),
        "clamp_mtime_to_source_date_epoch 1".into(),
    ];
    Command::new("rpmbuild")
        .args(["-bb", "--quiet", "--nodeps"])
        .args(macros.map(|definition| format!("--define={definition}")))
        .arg("--buildroot")
        .args([work.join("root"), work.join("spec")])
        .env("SOURCE_DATE_EPOCH", TIME.to_string())
        .read()?;
    Ok(fs::copy(work.join("RPMS/package"), file).map(drop)?)
}
