//! rpm's SQLite database. Its Berkeley databases hold random ids, and are left alone.

use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use anyhow::Result;
use rpm::IndexTag;
use rusqlite::Connection;

use super::FIXED_TIME;

/// No signature or digest covers these two.
const TIMES: [IndexTag; 2] = [IndexTag::RPMTAG_INSTALLTIME, IndexTag::RPMTAG_INSTALLTID];
/// Readers who cannot write to the folder need these to exist. What is in them is random.
const SIDE_FILES: [&str; 2] = ["sqlite-shm", "sqlite-wal"];

pub fn settle(path: &Path, during: &RangeInclusive<i64>) -> Result<()> {
    let side_files = SIDE_FILES.map(|extension| path.with_extension(extension));
    let side_files = side_files.map(|file| (file.metadata().ok(), file));
    let mut database = Connection::open(path)?;
    database.execute_batch("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY")?;
    if replace_times(&mut database, during)? {
        // Old rows linger in unused space.
        database.execute_batch("VACUUM")?;
    }
    // This moves the log into the database.
    database.close().map_err(|(_, error)| error)?;
    for (found, file) in side_files {
        let Some(found) = found else { continue };
        File::create(&file)?;
        chown(&file, Some(found.uid()), Some(found.gid()))?;
        fs::set_permissions(&file, found.permissions())?;
    }
    Ok(())
}

/// Not every rpm takes both times from `SOURCE_DATE_EPOCH`. Returns whether any was replaced.
fn replace_times(database: &mut Connection, during: &RangeInclusive<i64>) -> Result<bool> {
    let transaction = database.transaction()?;
    let mut changed = Vec::new();
    let mut headers = transaction.prepare("SELECT hnum, blob FROM Packages")?;
    for row in headers.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?)))? {
        let (number, original) = row?;
        let mut header = original.clone();
        for tag in TIMES {
            let is_stamped = |time: &&mut [u8; 4]| during.contains(&u32::from_be_bytes(**time).into());
            if let Some(time) = value_of(&mut header, tag).filter(is_stamped) {
                *time = FIXED_TIME.to_be_bytes();
            }
        }
        changed.extend((header != original).then_some((number, header)));
    }
    drop(headers);
    for (number, header) in &mut changed {
        transaction.execute("UPDATE Packages SET blob = ?1 WHERE hnum = ?2", (&*header, *number))?;
        if let Some(id) = value_of(header, IndexTag::RPMTAG_INSTALLTID) {
            // An index has the target's byte order, and all targets are little-endian.
            let key = u32::from_be_bytes(*id).to_le_bytes();
            transaction.execute("UPDATE Installtid SET key = ?1 WHERE hnum = ?2", (key, *number))?;
        }
    }
    transaction.commit()?;
    Ok(!changed.is_empty())
}

/// A header is a count and a size, that many entries of tag, type, offset and count, and the values.
fn value_of(header: &mut [u8], tag: IndexTag) -> Option<&mut [u8; 4]> {
    let words = header.as_chunks::<4>().0;
    let number = |word: &[u8; 4]| u32::from_be_bytes(*word) as usize;
    let entries = words.get(2..2 + 4 * number(words.first()?))?;
    let [_, _, offset, _] =
        entries.as_chunks::<4>().0.iter().find(|[found, ..]| number(found) == tag as usize)?;
    let start = 4 * (2 + entries.len()) + number(offset);
    header.get_mut(start..)?.first_chunk_mut()
}
