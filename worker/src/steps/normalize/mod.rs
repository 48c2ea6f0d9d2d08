//! Takes the clock out of what a package manager has just done, so that its layer is the same on every run.
//!
//! This runs at the end of the very step that installs, because a later one could only add a layer.
//! The binary is the builder's, so it is native even where the rest of the step is emulated.

mod contents;
mod rpm_berkeley;
mod rpm_header;
mod rpm_sqlite;
#[cfg(test)]
mod tests;

use std::fs::{self, Metadata};
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use gpufile_model::protocol::normalize::{BEFORE, FIXED_TIME, start_mark};
use rustix::io::Errno;
use walkdir::WalkDir;

use crate::fs::{set_time, under};

/// rpm, and many scripts, go on after a failed write, and the layer would be cached without the file.
const MIN_FREE_MIB: u64 = 64;
const OUR_MOUNTS: &str = ".gpufile";

pub fn run() -> Result<()> {
    let disk = rustix::fs::statvfs("/")?;
    // Some file systems do not say how large they are.
    ensure!(
        disk.f_blocks == 0 || disk.f_bfree.saturating_mul(disk.f_frsize) >= MIN_FREE_MIB << 20,
        "next to no space left on the builder's disk: with under {MIN_FREE_MIB} MiB, a package's script may \
         have failed unnoticed"
    );
    let started = fs::metadata(start_mark())?.mtime();
    Change { root: Path::new("/"), before: Path::new(BEFORE), started }.normalize()
}

struct Change<'a> {
    root: &'a Path,
    before: &'a Path,
    /// In seconds since 1970.
    started: i64,
}

impl Change<'_> {
    fn normalize(&self) -> Result<()> {
        let mut written = Vec::new();
        for (path, _) in self.stamped()?.iter().filter(|(_, found)| found.is_file()) {
            self.normalize_contents(path).with_context(|| format!("cannot normalize {}", path.display()))?;
            written.push(under(self.root, path));
        }
        rpm_berkeley::normalize(&written, &self.during()).context("cannot normalize rpm's database")?;
        self.outdate_yums_cache(&written)?;
        // Afresh, because rewriting files has stamped others.
        for (path, found) in self.stamped()? {
            // Some differs take a file of the old size and time for unchanged.
            let looks_unchanged = self.earlier(&path).is_some_and(|earlier| {
                !found.is_dir() && (earlier.len(), earlier.mtime()) == (found.len(), FIXED_TIME.into())
            });
            match set_time(&under(self.root, &path), i64::from(FIXED_TIME) - i64::from(looks_unchanged)) {
                // One of the daemon's mounts, such as `/etc/hosts`.
                Err(error) if error.downcast_ref() == Some(&Errno::ROFS) => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// yum believes its own list of installed packages unless rpm's database is newer, which ours never is.
    fn outdate_yums_cache(&self, written: &[PathBuf]) -> Result<()> {
        let mark = under(self.root, Path::new("/var/lib/yum/rpmdb-indexes/version"));
        if written.iter().any(|file| file.ends_with("rpm/Packages")) && mark.is_file() {
            set_time(&mark, i64::from(FIXED_TIME) - 2)?;
        }
        Ok(())
    }

    /// What has its time from this step. A package's files have the package's, which `rpm -V` checks,
    /// and touching what the step left alone would copy it into the layer.
    fn stamped(&self) -> Result<Vec<(PathBuf, Metadata)>> {
        let device = self.root.metadata()?.dev();
        let mut stamped = Vec::new();
        let entries = WalkDir::new(self.root).min_depth(1).same_file_system(true).into_iter();
        for entry in entries.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != OUR_MOUNTS) {
            let entry = entry?;
            let (path, found) = (
                Path::new("/").join(entry.path().strip_prefix(self.root)?),
                entry.path().symlink_metadata()?,
            );
            let differs = |time: fn(&Metadata) -> (i64, i64)| {
                self.earlier(&path).is_none_or(|earlier| time(&earlier) != time(&found))
            };
            // Every directory on the way to a change is in the layer. Its time may be that of a pull
            // or of a mount stub, from before the step began.
            let is_stamped = if found.is_dir() {
                found.dev() == device && differs(|of| (of.ctime(), of.ctime_nsec()))
            } else {
                self.during().contains(&found.mtime()) && differs(|of| (of.mtime(), of.mtime_nsec()))
            };
            if is_stamped {
                stamped.push((path, found));
            }
        }
        Ok(stamped)
    }

    /// The step so far. A later time is a package's, on a builder whose clock is behind.
    fn during(&self) -> RangeInclusive<i64> {
        self.started..=UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed()
    }

    fn earlier(&self, path: &Path) -> Option<Metadata> {
        under(self.before, path).symlink_metadata().ok()
    }
}
