//! Adds to a vendored folder without a moment in which it does not work.
//!
//! Files and the blobs of images are named for their contents, so new ones can join the old ones.
//! Each is exported to a hidden folder first, and takes its place only when it is whole.

use std::fs::{self, DirEntry, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpufile_frontend::plan::VENDOR_NOTE;
use walkdir::WalkDir;

use crate::writing::{Turn, folder_of};

const PREFIX: &str = ".unfinished-";

pub struct Staging {
    folder: PathBuf,
    _turn: Turn,
}

impl Staging {
    /// Refuses a folder that holds something else, and clears away what an interrupted command left.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let turn = Turn::wait_for(folder);
        let entries: Vec<_> = folder.read_dir()?.collect::<Result<_, _>>()?;
        let is_unfinished = |entry: &DirEntry| entry.file_name().to_string_lossy().starts_with(PREFIX);
        let is_ours = folder.join(VENDOR_NOTE).exists() || entries.iter().all(is_unfinished);
        ensure!(is_ours, "{} holds other files; name a new or empty folder", folder.display());
        for entry in entries.iter().filter(|entry| is_unfinished(entry) && turn.is_exclusive()) {
            // Its buildx may still be writing there. Then it goes the next time.
            let _ = fs::remove_dir_all(entry.path());
        }
        Ok(Self { folder: folder.to_owned(), _turn: turn })
    }

    /// Has `export` fill an empty folder, and adds what it wrote to `place` in the vendored one.
    pub fn add<T>(&self, place: &Path, export: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let staged = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&self.folder)?;
        let (source, destination) = (staged.path().join("export"), self.folder.join(place));
        let outcome = export(&source)?;
        merge(&source, &destination).with_context(|| format!("cannot write in {}", destination.display()))?;
        Ok(outcome)
    }
}

fn merge(source: &Path, destination: &Path) -> Result<()> {
    if !destination.exists() {
        fs::create_dir_all(folder_of(destination))?;
        return Ok(fs::rename(source, destination)?);
    }
    if source.is_file() {
        // Or a power cut could leave an empty file where there was a whole one.
        File::open(source)?.sync_all()?;
        return Ok(fs::rename(source, destination)?);
    }
    // Folders first, so that an image's index never names a blob that is yet to come.
    let entries =
        WalkDir::new(source).min_depth(1).max_depth(1).sort_by_key(|entry| !entry.file_type().is_dir());
    for entry in entries {
        let entry = entry?;
        merge(entry.path(), &destination.join(entry.file_name()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn write(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
        for (name, text) in files {
            fs::create_dir_all(folder_of(&folder.join(name)))?;
            fs::write(folder.join(name), text)?;
        }
        Ok(())
    }

    fn contents(folder: &Path) -> Vec<String> {
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        entries.filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect()
    }

    #[test]
    fn only_a_whole_export_reaches_the_folder_and_it_removes_nothing() -> Result<()> {
        let folder = tempfile::tempdir()?;
        write(folder.path(), &[(VENDOR_NOTE, "note"), ("files/a", "damaged"), ("files/b", "old")])?;
        let staging = Staging::open(folder.path())?;
        let cut_off = |staged: &Path| -> Result<()> {
            write(staged, &[("files/b", "ha")])?;
            bail!("cut off")
        };
        assert!(staging.add(Path::new(""), cut_off).is_err());
        assert_eq!(contents(folder.path()), ["note", "damaged", "old"]);
        staging.add(Path::new(""), |staged| write(staged, &[("files/a", "mended"), ("files/c", "new")]))?;
        assert_eq!(contents(folder.path()), ["note", "mended", "old", "new"]);
        Ok(())
    }

    #[test]
    fn what_a_killed_command_left_is_cleared_and_other_files_are_refused() -> Result<()> {
        let folder = tempfile::tempdir()?;
        write(folder.path(), &[(&format!("{PREFIX}1/export/a"), "ha")])?;
        Staging::open(folder.path())?;
        assert_eq!(folder.path().read_dir()?.count(), 0);
        write(folder.path(), &[("thesis.tex", "mine")])?;
        assert!(Staging::open(folder.path()).is_err());
        Ok(())
    }
}
