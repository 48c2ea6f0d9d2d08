//! Files with a `file:` address, which belong to a repository inside the base. The download names that
//! image, so the step has it mounted.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpufile_model::download::{Download, LoginImage};
use gpufile_model::protocol::LISTED_IMAGE_VARIABLE;
use gpufile_model::protocol::paths::LOGIN_IMAGES;
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::cache::checksum;
use super::error::{Cause, FetchError, cannot_keep};
use crate::fs::Root;

const SCHEME: &str = "file:";

pub fn is_in_image(url: &str) -> bool {
    url.starts_with(SCHEME)
}

/// The checked file, where it lies.
pub(super) fn find(download: &Download) -> Result<PathBuf> {
    find_among(&mounted_images(), download)
}

fn find_among(images: &[PathBuf], download: &Download) -> Result<PathBuf> {
    let mut cause = Cause::NotInImage;
    for path in copies(images, &download.url) {
        let found = checksum(&path).with_context(|| format!("cannot read {}", download.url))?;
        if found == download.sha256 {
            return Ok(path);
        }
        cause = Cause::Mismatch { expected: download.sha256, found };
    }
    Err(failure(&download.url, cause))
}

/// Puts the file in `target`, unchecked.
pub(super) fn save(url: &str, mut target: &File, max_bytes: u64) -> Result<()> {
    let path = copies(&mounted_images(), url).into_iter().next();
    let mut source = File::open(path.ok_or_else(|| failure(url, Cause::NotInImage))?)?;
    if source.metadata()?.len() > max_bytes {
        return Err(failure(url, Cause::TooLarge(max_bytes)));
    }
    target.set_len(0)?;
    io::copy(&mut source, &mut target).with_context(|| cannot_keep(url))?;
    Ok(())
}

/// Links are followed inside each image, so no address leads to the step's own files.
fn copies(images: &[PathBuf], url: &str) -> Vec<PathBuf> {
    let path = percent_decode_str(url.trim_start_matches(SCHEME)).decode_utf8_lossy();
    images.iter().filter_map(|image| Root(image).find(&*path)).filter(|found| found.is_file()).collect()
}

fn failure(url: &str, cause: Cause) -> anyhow::Error {
    FetchError { url: url.into(), mirror: None, cause }.into()
}

pub(super) fn listed_image() -> Result<Option<LoginImage>> {
    Ok(std::env::var(LISTED_IMAGE_VARIABLE).ok().map(|json| serde_json::from_str(&json)).transpose()?)
}

pub fn mounted_images() -> Vec<PathBuf> {
    entries(Path::new(LOGIN_IMAGES))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).sorted().collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use gpufile_oci::Digest;

    use super::*;

    #[test]
    fn a_file_is_checked_and_never_found_outside_its_image() {
        let folder = tempfile::tempdir().unwrap();
        let (image, outside) = (folder.path().join("image"), folder.path().join("outside"));
        fs::create_dir_all(image.join("pool")).unwrap();
        fs::write(image.join("pool/g++.deb"), "right").unwrap();
        fs::write(&outside, "right").unwrap();
        symlink("/pool", image.join("repo")).unwrap();
        symlink(&outside, image.join("link")).unwrap();
        let images = [image.clone()];
        let find = |url: &str, contents| find_among(&images, &Download::new(url, Digest::of(contents), None));

        assert_eq!(find("file:///repo/./g%2b%2b.deb", "right").unwrap(), image.join("pool/g++.deb"));
        assert!(FetchError::is_other_file(&find("file:/repo/g++.deb", "other").unwrap_err()));
        for url in ["file:/link", "file:/../outside", "file:/%2e%2e/outside", "file:/pool"] {
            assert!(FetchError::is_missing(&find(url, "right").unwrap_err()), "{url}");
        }
    }
}
