//! `cargo xtask dist`: the files that a release is made of.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::host::{self, checkout};
use crate::lab::Lab;
use crate::process::Run;

const IMAGE_LIMIT_BYTES: u64 = 15_000_000;

/// Returns the folder that holds `gpufile` and `gpufile-image.tar`.
pub fn write(lab: &Lab) -> Result<PathBuf> {
    let folder = checkout().join("target/dist");
    fs::create_dir_all(&folder)?;
    fs::copy(host::gpufile_binary()?, folder.join("gpufile"))?;
    lab.command("docker")
        .args([
            "buildx",
            "build",
            "--provenance=false",
            "--build-context=binary=.",
            "--build-context=compile=.",
        ])
        .arg("--output=type=docker,name=gpufile,dest=gpufile-image.tar,compression=gzip,compression-level=9")
        .arg(checkout())
        .current_dir(&folder)
        .read()?;
    let size = folder.join("gpufile-image.tar").metadata()?.len();
    ensure!(size < IMAGE_LIMIT_BYTES, "the image has {size} bytes, over the limit of {IMAGE_LIMIT_BYTES}");
    Ok(folder)
}
