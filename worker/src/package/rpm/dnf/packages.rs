//! From a package that dnf has listed to a download that is known to work.

use gpufile_model::download::Download;
use gpufile_model::package::PackageVersion;
use gpufile_oci::Digest;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Deserialize;

use super::faults::Fault;
use super::routes::is_http;
use crate::fetch::{Fetcher, is_in_image};

const MIRRORS_TO_TRY: usize = 5;
/// An index gives a file's name, in which these mean nothing but themselves.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'?').add(b'^').add(b'`').add(b'|');

#[derive(Deserialize)]
pub struct Listed {
    pub name: String,
    pub version: PackageVersion,
    /// Its id.
    pub repository: String,
    /// The index's `xml:base`, which takes the place of the mirrors.
    folder: Option<String>,
    location: String,
    sha256: Option<Digest>,
    size: u64,
}

impl Listed {
    /// Mirrors come and go and lag behind, so the one to record is the first that delivers.
    pub fn download(
        &self,
        mirrors: &[String],
        is_signed: bool,
        fetcher: &Fetcher,
    ) -> Result<Download, Fault> {
        let folders = self.folder.as_ref().map_or(mirrors, std::slice::from_ref);
        let urls: Vec<String> = folders.iter().map(|folder| address(folder, &self.location)).collect();
        let mut worst: Option<Fault> = None;
        for url in urls.iter().filter(|url| is_http(url) || is_in_image(url)).take(MIRRORS_TO_TRY) {
            let url = fetcher.address_to_record(url);
            let outcome = match self.sha256 {
                Some(sha256) => fetcher
                    .listed(&url, sha256, self.size)
                    .and_then(|download| fetcher.get_in_place(&download).map(|_| download)),
                None if is_signed || is_in_image(&url) => fetcher.pin_signed(&url),
                None => fetcher.pin(&url),
            };
            match outcome {
                Ok(download) => return Ok(download),
                Err(error) => {
                    eprintln!("{error:#}");
                    worst = worst.filter(|known| !known.lasts).or_else(|| Some(Fault::of_download(error)));
                }
            }
        }
        Err(worst.unwrap_or_else(|| {
            let remedy = format!("install {} in a Dockerfile, or serve the repository over HTTP", self.name);
            Fault::lasting(format!("its package {} has no HTTP or HTTPS address", self.name), remedy)
        }))
    }
}

/// As dnf joins them: with one slash, and with the folder's query at the end.
fn address(folder: &str, location: &str) -> String {
    if location.contains("://") {
        return location.to_owned();
    }
    let (path, query) = folder.split_at(folder.find('?').unwrap_or(folder.len()));
    let file = utf8_percent_encode(location.trim_start_matches('/'), ESCAPED);
    format!("{}/{file}{query}", path.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_joined_as_dnf_joins_it() {
        for (folder, location, joined) in [
            ("https://a/os//", "/Packages/c++-1.rpm", "https://a/os/Packages/c++-1.rpm"),
            ("https://a/os?token=b/", "c-1^git#2%.rpm", "https://a/os/c-1%5Egit%232%25.rpm?token=b/"),
            ("https://a/os", "https://b/c%5E.rpm", "https://b/c%5E.rpm"),
        ] {
            assert_eq!(address(folder, location), joined);
        }
    }
}
