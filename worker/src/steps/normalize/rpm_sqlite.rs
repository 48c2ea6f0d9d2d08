//! rpm's SQLite database.

use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

use super::rpm_header;

/// Readers who cannot write to the folder need these to exist. What is in them is random.
const SIDE_FILES: [&str; 2] = ["sqlite-shm", "sqlite-wal"];

pub fn normalize(path: &Path, during: &RangeInclusive<i64>) -> Result<()> {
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

/// Returns whether any was replaced.
fn replace_times(database: &mut Connection, during: &RangeInclusive<i64>) -> Result<bool> {
    let transaction = database.transaction()?;
    let mut changed = Vec::new();
    let mut headers = transaction.prepare("SELECT hnum, blob FROM Packages")?;
    for row in headers.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?)))? {
        let (number, mut header) = row?;
        if rpm_header::replace_times(&mut header, during) {
            changed.push((number, header));
        }
    }
    drop(headers);
    for (number, header) in &mut changed {
        transaction.execute("UPDATE Packages SET blob = ?1 WHERE hnum = ?2", (&*header, *number))?;
        if let Some(key) = rpm_header::transaction_key(header) {
            transaction.execute("UPDATE Installtid SET key = ?1 WHERE hnum = ?2", (key, *number))?;
        }
    }
    transaction.commit()?;
    Ok(!changed.is_empty())
}
