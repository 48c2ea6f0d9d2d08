//! Takes a step's downloads from the folder that `gpufile vendor` wrote.

use gpufile_llb::docker::NamedContext;
use gpufile_llb::llb::{Exec, Mount};
use gpufile_model::protocol::{Job, paths};
use itertools::Itertools;

pub const VENDOR_CONTEXT: &str = "gpufile-vendor";
/// In that context, the files by their checksums.
pub const VENDOR_FILES: &str = "files";
/// Marks the folder as ours, and keeps [`VENDOR_FILES`] there when a step's own files are not.
pub const VENDOR_NOTE: &str = "files/README";

/// Each step gets its own files alone, so that a change to another's leaves its cache key as it is.
pub fn with_vendored_files(command: Exec, job: &Job, vendor: &NamedContext) -> Exec {
    let files =
        job.downloads().iter().map(|file| format!("{VENDOR_FILES}/{}", file.sha256.hex())).collect_vec();
    if files.is_empty() {
        return command;
    }
    let folder = vendor.state_with(&files.iter().map(String::as_str).chain([VENDOR_NOTE]).collect_vec());
    command.mount(paths::VENDORED, Mount::read_only(&folder).selecting(VENDOR_FILES))
}
