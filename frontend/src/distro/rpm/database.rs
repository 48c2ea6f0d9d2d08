//! rpm's record of a base, and its settings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::iproduct;

use crate::distro::{PackageVersion, Record, Relation};
use crate::tree::Root;

const DNF_SETTINGS: [&str; 2] = ["/etc/dnf/dnf.conf", "/etc/yum.conf"];

pub fn find(root: Root) -> Option<PathBuf> {
    let places =
        iproduct!(["/var/lib/rpm", "/usr/lib/sysimage/rpm"], ["rpmdb.sqlite", "Packages.db", "Packages"]);
    places.into_iter().find_map(|(folder, file)| root.find(Path::new(folder).join(file)))
}

/// The library gives provided names without their versions.
pub fn installed(database: &Path) -> Result<Vec<Record>> {
    let record = |package: rpmdb::Package| Record {
        version: version(&package),
        name: package.name,
        requires: Vec::new(),
        provides: package.provides.into_iter().map(Relation::any).collect(),
    };
    Ok(packages(database)?.into_iter().map(record).collect())
}

pub fn packages(database: &Path) -> Result<Vec<rpmdb::Package>> {
    // SQLite writes even to read, and what was last written may still be in its log.
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("rpmdb.sqlite");
    fs::copy(database, &copy)?;
    let log = database.with_extension("sqlite-wal");
    if log.is_file() {
        fs::copy(log, copy.with_extension("sqlite-wal"))?;
    }
    rpmdb::read_packages(copy).context("cannot read the base's rpm database")
}

pub fn version(package: &rpmdb::Package) -> PackageVersion {
    super::version(&package.epoch.to_string(), &package.version, &package.release)
}

/// Whether dnf or yum would tell rpm to leave it out. rpm reads its own macros itself.
pub fn omits_documentation(root: Root) -> bool {
    let settings = DNF_SETTINGS.iter().find_map(|file| root.read(file).ok()).unwrap_or_default();
    let flags = settings
        .lines()
        .filter_map(|line| line.split_once('='))
        .rfind(|(key, _)| key.trim_end() == "tsflags");
    flags.is_some_and(|(_, flags)| flags.split([' ', '\t', ',']).any(|flag| flag == "nodocs"))
}
