//! Takes a step's downloads from the folder that `gpufile vendor` wrote.

use std::collections::BTreeMap;

use gpufile_llb::llb::{Exec, Mount, State};
use gpufile_model::protocol::{Job, paths};
use gpufile_model::resolution::Resolved;
use itertools::Itertools;

use super::builder::{Builder, Task};

pub const VENDOR_CONTEXT: &str = "gpufile-vendor";
/// In that context, the files by their checksums.
pub const VENDOR_FILES: &str = "files";
/// Marks the folder as ours, and keeps [`VENDOR_FILES`] there when a step's own files are not.
pub const VENDOR_NOTE: &str = "files/README";

impl Builder<'_> {
    /// Folders with every file that a plan of `resolved` downloads, by checksum.
    pub fn all_downloads(&self, resolved: &Resolved) -> Vec<State> {
        // Each image numbers its own tokens, so a step can read those of one only.
        let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
        for download in resolved.downloads() {
            let image = download.login_from.as_ref().map(|from| from.image.exact_name().to_string());
            groups.entry(image).or_default().insert(download.sha256.hex(), download.clone());
        }
        let task = Task::new(resolved.stack.platform, "download everything", None);
        groups.into_values().map(|files| self.fetch(files, &task)).collect()
    }

    /// Each step gets its own files alone, so that a change to another's leaves its cache key as it is.
    pub(super) fn with_vendored_files(&self, command: Exec, job: &Job) -> Exec {
        let Some(vendor) = &self.vendor else { return command };
        let files =
            job.downloads().iter().map(|file| format!("{VENDOR_FILES}/{}", file.sha256.hex())).collect_vec();
        if files.is_empty() {
            return command;
        }
        let folder = vendor.state_with(&files.iter().map(String::as_str).chain([VENDOR_NOTE]).collect_vec());
        command.mount(paths::VENDORED, Mount::read_only(&folder).selecting(VENDOR_FILES))
    }
}
