//! rpm's Berkeley databases: `Packages`, which holds the headers, and a file for each index.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::rpm_header;
use crate::package::rpm::berkeley::{COUNTER_KEY, Database};

const HEADERS: &str = "Packages";
const TRANSACTIONS: &str = "Installtid";
/// Locks and cached pages, which rpm makes anew. Left in place, they would bring the old pages back.
const ENVIRONMENT: &str = "__db.";

/// The new contents of each file.
type Normalized = BTreeMap<PathBuf, Database>;

/// `written` is every file that the step wrote.
pub fn normalize(written: &[PathBuf], during: &RangeInclusive<i64>) -> Result<()> {
    let by_folder = written.iter().filter_map(|path| Some((path.parent()?, path))).into_group_map();
    for (folder, files) in by_folder {
        if folder.ends_with("rpm") && folder.join(HEADERS).is_file() {
            normalize_directory(folder, files, during)?;
        }
    }
    Ok(())
}

fn normalize_directory(folder: &Path, written: Vec<&PathBuf>, during: &RangeInclusive<i64>) -> Result<()> {
    let mut files = BTreeMap::new();
    for path in written.into_iter().filter(|path| !is_environment(path)) {
        files.insert(path.clone(), fs::read(path)?);
    }
    files.retain(|_, contents| Database::is_one(contents));
    let Some(normalized) = normalized(folder, files, during) else {
        eprintln!("warning: this layer is not reproducible, because rpm's database has an unusual layout");
        return Ok(());
    };
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if is_environment(&path) {
            fs::remove_file(path)?;
        }
    }
    for (path, database) in normalized {
        fs::write(path, database.into_bytes())?;
    }
    Ok(())
}

fn is_environment(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(ENVIRONMENT))
}

/// All or nothing, since the headers and their index must agree.
fn normalized(
    folder: &Path,
    files: BTreeMap<PathBuf, Vec<u8>>,
    during: &RangeInclusive<i64>,
) -> Option<Normalized> {
    let mut normalized = Normalized::new();
    for (path, contents) in files {
        let mut database = Database::parse(contents)?;
        database.wipe_unused_bytes()?;
        // A new file's id is random. It only has to differ from its neighbours'.
        database.set_id(Sha256::digest(path.file_name()?.as_encoded_bytes()).first_chunk()?);
        normalized.insert(path, database);
    }
    if let Some(headers) = normalized.get_mut(&folder.join(HEADERS)) {
        let transactions = replace_times(headers, during)?;
        if let Some(index) = normalized.get_mut(&folder.join(TRANSACTIONS)) {
            index.replace_records(&transactions)?;
        }
    }
    Some(normalized)
}

/// Returns what the index of transactions must now hold.
fn replace_times(headers: &mut Database, during: &RangeInclusive<i64>) -> Option<BTreeMap<[u8; 4], Vec<u8>>> {
    let mut transactions = BTreeMap::<_, BTreeSet<u32>>::new();
    for (key, value) in headers.hashed_records()? {
        let key = headers.read(&key);
        if key == COUNTER_KEY {
            continue;
        }
        let number = u32::from_le_bytes(key.try_into().ok()?);
        let mut header = headers.read(&value);
        if rpm_header::replace_times(&mut header, during) {
            headers.overwrite(&value, &header);
        }
        if let Some(key) = rpm_header::transaction_key(&mut header) {
            transactions.entry(key).or_default().insert(number);
        }
    }
    // An index names a header, and which of the tag's values is meant.
    let entries = |numbers: BTreeSet<u32>| {
        numbers.into_iter().flat_map(|number| [number, 0]).flat_map(u32::to_le_bytes).collect()
    };
    Some(transactions.into_iter().map(|(key, numbers)| (key, entries(numbers))).collect())
}
