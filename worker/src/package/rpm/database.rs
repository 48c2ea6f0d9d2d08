//! rpm's record of a base, and its settings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpufile_model::package::{Dependency, PackageMetadata, PackageVersion};
use itertools::iproduct;
use rusqlite::Connection;

use super::berkeley::{COUNTER_KEY, Database};
use crate::fs::Root;
use crate::package::inventory::{Installed, Terms};
use crate::package::multiarch;

const DNF_SETTINGS: [&str; 2] = ["/etc/dnf/dnf.conf", "/etc/yum.conf"];

pub fn find(root: Root) -> Option<PathBuf> {
    let places =
        iproduct!(["/var/lib/rpm", "/usr/lib/sysimage/rpm"], ["rpmdb.sqlite", "Packages.db", "Packages"]);
    places.into_iter().find_map(|(folder, file)| root.find(Path::new(folder).join(file)))
}

/// The library gives provided names without their versions.
pub fn installed(database: &Path) -> Result<Vec<PackageMetadata>> {
    let with_architecture = |package: rpmdb::Package| {
        let version = version(&package);
        let provides = package.provides.into_iter().map(Dependency::any).collect();
        (PackageMetadata { name: package.name, version, requires: Vec::new(), provides }, package.arch)
    };
    Ok(multiarch::records(packages(database)?.into_iter().map(with_architecture).collect()))
}

pub fn described(database: &Path) -> Result<Vec<Installed>> {
    let stated = |text: String| Some(text).filter(|text| !text.is_empty());
    let describe = |package: rpmdb::Package| Installed {
        version: version(&package),
        name: package.name,
        architecture: package.arch,
        source: stated(package.source_rpm),
        maker: stated(package.vendor),
        terms: stated(package.license).map(Terms::Tag),
    };
    // rpm keeps trusted keys as packages.
    Ok(packages(database)?.into_iter().filter(|package| package.name != "gpg-pubkey").map(describe).collect())
}

fn packages(database: &Path) -> Result<Vec<rpmdb::Package>> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("rpmdb.sqlite");
    if let Some(headers) = berkeley_headers(database)? {
        write_sqlite(&copy, &headers)?;
    } else {
        // SQLite writes even to read, and what was last written may still be in its log.
        fs::copy(database, &copy)?;
        let log = database.with_extension("sqlite-wal");
        if log.is_file() {
            fs::copy(log, copy.with_extension("sqlite-wal"))?;
        }
    }
    rpmdb::read_packages(copy).context("cannot read the base's rpm database")
}

/// The library's own reader passes over headers smaller than a quarter of a page, which can be 16 KiB.
fn berkeley_headers(database: &Path) -> Result<Option<Vec<Vec<u8>>>> {
    if !database.ends_with("Packages") {
        return Ok(None);
    }
    let Some(table) = Database::parse(fs::read(database)?) else { return Ok(None) };
    let records = table.hashed_records().context("the base's rpm database is damaged")?;
    let headers = records.iter().filter(|(key, _)| table.read(key) != COUNTER_KEY);
    Ok(Some(headers.map(|(_, header)| table.read(header)).collect()))
}

fn write_sqlite(path: &Path, headers: &[Vec<u8>]) -> Result<()> {
    let database = Connection::open(path)?;
    database.execute_batch("PRAGMA synchronous = OFF; BEGIN; CREATE TABLE Packages (blob)")?;
    for header in headers {
        database.execute("INSERT INTO Packages VALUES (?1)", [header])?;
    }
    Ok(database.execute_batch("COMMIT")?)
}

fn version(package: &rpmdb::Package) -> PackageVersion {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_that_fits_into_its_bucket_is_read() {
        const PAGE_SIZE: usize = 16384;
        let index = [3, 9, 1000, 6, 0, 1, 1001, 6, 5, 1, 1002, 6, 7, 1].map(u32::to_be_bytes).concat();
        let header = [&index[..], b"tiny\x001\x002\0"].concat();
        let number = 1u32.to_le_bytes();
        let mut file = vec![0; 2 * PAGE_SIZE];
        file[12..24].copy_from_slice(&[0x06_1561, 9, PAGE_SIZE as u32].map(u32::to_le_bytes).concat());
        (file[25], file[32]) = (8, 1);
        let bucket = &mut file[PAGE_SIZE..];
        (bucket[20], bucket[25]) = (4, 13);
        let mut start = PAGE_SIZE;
        for (slot, contents) in [&COUNTER_KEY[..], &number, &number, &header].into_iter().enumerate() {
            let item = [&[1], contents].concat();
            start -= item.len();
            bucket[start..][..item.len()].copy_from_slice(&item);
            bucket[26 + 2 * slot..][..2].copy_from_slice(&(start as u16).to_le_bytes());
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("Packages");
        fs::write(&path, file).unwrap();
        let found: Vec<_> =
            installed(&path).unwrap().into_iter().map(|each| (each.name, each.version)).collect();
        assert_eq!(found, [("tiny".to_owned(), "1-2".into())]);
    }
}
