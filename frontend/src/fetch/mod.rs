//! Every download: retried, resumed, checked against its SHA-256 and kept in a cache mount.

mod http;
#[cfg(test)]
mod tests;
mod trust;
mod vendored;

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpufile_llb::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
pub use trust::write_certificate_bundle;

use crate::site::Site;
use crate::steps::paths;

/// For files whose size nothing states in advance.
const MAX_UNPINNED_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    pub url: String,
    pub sha256: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

#[derive(Debug)]
pub struct FetchError {
    pub url: String,
    pub cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    Status(u16),
    Mismatch { expected: Digest, found: Digest },
    TooLarge(u64),
    Transfer(String),
}

impl FetchError {
    pub fn is_missing(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self { cause: Cause::Status(404 | 410), .. }))
    }
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot download {}: {}", shown(&self.url), self.cause)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "the server answered {status}"),
            Self::Mismatch { expected, found } => {
                write!(f, "its checksum is {found}, but should be {expected}")
            }
            Self::TooLarge(limit) => write!(f, "it is larger than the {limit} bytes expected"),
            Self::Transfer(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for FetchError {}

pub struct Fetcher {
    client: http::Client,
    cache: PathBuf,
    /// A folder from `gpufile vendor`, which takes the place of both network and cache.
    vendored: Option<PathBuf>,
}

impl Fetcher {
    pub fn new(cache: impl Into<PathBuf>, site: &Site) -> Result<Self> {
        let vendored = Some(PathBuf::from(paths::VENDORED)).filter(|folder| folder.is_dir());
        Ok(Self { client: http::Client::new(site)?, cache: cache.into(), vendored })
    }

    /// The path of the checked file. The cache is not trusted: a copy found there is checked too.
    pub fn get(&self, download: &Download) -> Result<PathBuf> {
        if let Some(folder) = &self.vendored {
            return vendored::find(folder, download);
        }
        let path = self.cache.join(download.sha256.hex());
        // Steps that want the same file take turns, and all but the first find it done.
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        if checksum(&path).is_ok_and(|found| found == download.sha256) {
            return Ok(path);
        }
        let partial = path.with_extension("part");
        let mut file = File::options().create(true).append(true).open(&partial)?;
        // What is there may be stale or damaged, and a mirror may be in mid-update: start over once.
        let mut found = None;
        for _ in 0..2 {
            self.client.download(&download.url, &mut file, download.size.unwrap_or(MAX_UNPINNED_BYTES))?;
            if *found.insert(checksum(&partial)?) == download.sha256 {
                fs::rename(&partial, &path)?;
                return Ok(path);
            }
            file.set_len(0)?;
        }
        let cause =
            Cause::Mismatch { expected: download.sha256, found: found.context("no attempt was made")? };
        Err(FetchError { url: download.url.clone(), cause }.into())
    }

    /// As [`Fetcher::get`], over several connections.
    pub fn get_all<'a>(&self, downloads: impl IntoIterator<Item = &'a Download>) -> Result<Vec<PathBuf>> {
        crate::parallel::map(&Vec::from_iter(downloads), |download| self.get(download))
    }

    /// Downloads a file whose checksum nobody publishes, to learn it.
    pub fn pin(&self, url: &str) -> Result<Download> {
        let mut file = tempfile::Builder::new().append(true).tempfile_in(&self.cache)?;
        self.client.download(url, file.as_file_mut(), MAX_UNPINNED_BYTES)?;
        let (sha256, size) = (checksum(file.path())?, file.as_file().metadata()?.len());
        file.persist(self.cache.join(sha256.hex()))?;
        Ok(Download { url: url.to_owned(), sha256, size: Some(size) })
    }

    /// A small file as it is now.
    pub fn read(&self, url: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.cache.join(self.pin(url)?.sha256.hex()))?)
    }
}

/// An address without the user and password that a base's own sources may have in it.
pub fn shown(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let host_start = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

fn checksum(path: &Path) -> io::Result<Digest> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 18]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.into()),
            length => hasher.update(&buffer[..length]),
        }
    }
}
