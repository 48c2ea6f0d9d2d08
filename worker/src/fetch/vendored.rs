//! Files from a folder that `gpufile vendor` wrote, each named by its SHA-256.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gpufile_model::download::Download;

use super::cache::checksum;

pub fn find(folder: &Path, download: &Download) -> Result<PathBuf> {
    let name = download.sha256.hex();
    let path = folder.join(&name);
    let fault = match checksum(&path) {
        Ok(found) if found == download.sha256 => return Ok(path),
        Ok(found) => format!("has changed: its checksum is {found}"),
        Err(error) if error.kind() == ErrorKind::NotFound => "is missing".to_owned(),
        Err(error) => format!("cannot be read: {error}"),
    };
    bail!("the vendored copy of {}, the file {name}, {fault}; run `gpufile vendor` again", download.url)
}
