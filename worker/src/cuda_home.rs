//! Finds CUDA among an image's files.

use std::path::{Path, PathBuf};

use gpufile_model::toolkit::LINK;

use crate::fs::Root;

/// Where [`LINK`] leads, if the runtime is there.
pub fn linked_home(root: Root) -> Option<PathBuf> {
    let mut libraries = root.find(Path::new(LINK).join("lib64"))?.read_dir().ok()?.flatten();
    let has_runtime = libraries.any(|entry| entry.file_name().to_string_lossy().starts_with("libcudart.so"));
    root.resolve(LINK).ok().filter(|_| has_runtime)
}
