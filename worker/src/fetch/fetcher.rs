//! Chooses where a file comes from: a vendored folder, an image, the cache or the network.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail, ensure};
use gpufile_model::download::Download;
use gpufile_model::protocol::paths;
use gpufile_model::site::Site;
use gpufile_model::url::{Mirrors, Tokens, resolved, shown, without_userinfo};
use gpufile_oci::Digest;

use super::cache::{Entry, checksum};
use super::error::{Cause, FetchError, cannot_keep};
use super::http::{self, Expected};
use super::in_image::{self, is_in_image, listed_image};
use super::logins::{BaseLogins, Logins};
use super::proxy::proxy_variables;
use super::route::Route;
use super::{retry, snapshots, vendored};
use crate::parallel;

/// For files of which nothing is known in advance.
const MAX_UNPINNED_BYTES: u64 = 1 << 30;
/// For those of them that are read into memory.
const MAX_SMALL_BYTES: u64 = 16 << 20;

pub struct Fetcher {
    pub(super) client: http::Client,
    pub(super) mirrors: Mirrors,
    pub(super) logins: Logins,
    pub(super) cache: PathBuf,
    /// A folder from `gpufile vendor`, which takes the place of both network and cache.
    pub(super) vendored: Option<PathBuf>,
}

impl Fetcher {
    /// Takes mirrors, proxies and secrets from the step's surroundings.
    pub fn new(cache: impl Into<PathBuf>, site: &Site, of_images: BaseLogins) -> Result<Self> {
        let BaseLogins { logins: of_base, addresses, secret_values } = of_images;
        let logins = Logins { of_base, ..Logins::given()? };
        let given: Vec<_> = logins.given.iter().filter_map(|login| login.token.as_deref()).collect();
        Tokens::new(&addresses, &secret_values, &given).adopt();
        let proxies = proxy_variables()?;
        let variable = |name: &str| proxies.get(name).cloned().or_else(|| std::env::var(name).ok());
        Ok(Self {
            client: http::Client::new(site, http::READ_TIMEOUT, variable)?,
            mirrors: Mirrors::from_ftp_proxy(&std::env::var("ftp_proxy").unwrap_or_default())?
                .before(site.mirror_rules()?),
            logins,
            cache: cache.into(),
            vendored: Some(PathBuf::from(paths::VENDORED)).filter(|folder| folder.is_dir()),
        })
    }

    /// The path of the checked file, from its distro's archive if it has left its address.
    pub fn get(&self, download: &Download) -> Result<PathBuf> {
        match self.get_in_place(download) {
            Err(error) if self.may_ask_archive(download, &error) => {
                snapshots::get(self, download).ok_or(error)
            }
            outcome => outcome,
        }
    }

    fn may_ask_archive(&self, download: &Download, error: &Error) -> bool {
        let Route { mirror, login, .. } = self.route(&download.url);
        // The name of a private package is not for a public server to hear.
        let is_public = download.login_from.is_none() && (login.is_none() || mirror.is_some());
        // A volunteer's mirror may be gone altogether. The user's own is not bypassed for an outage.
        let is_gone = FetchError::is_missing(error) || (error.is::<FetchError>() && mirror.is_none());
        is_public && is_gone
    }

    /// As [`Fetcher::get`], from its own address alone. The cache is not trusted: a copy found there
    /// is checked too.
    pub fn get_in_place(&self, download: &Download) -> Result<PathBuf> {
        if let Some(folder) = &self.vendored {
            return vendored::find(folder, download);
        }
        if is_in_image(&download.url) {
            return in_image::find(download);
        }
        let entry = self.entry(&download.sha256, &download.url)?;
        if checksum(&entry.path).is_ok_and(|found| found == download.sha256) {
            return Ok(entry.path);
        }
        let file = entry.open_partial().with_context(|| cannot_keep(&download.url))?;
        // What an earlier build left may be damaged, which says nothing of the server.
        let mut retries = if file.metadata()?.len() > 0 { 2 } else { 1 };
        let mut expected = Expected::Pinned { size: download.size };
        while let Err(error) = self.transfer_checked(download, &entry, &file, expected) {
            if retries == 0 || !FetchError::is_other_file(&error) {
                return Err(error);
            }
            eprintln!("{error}; trying again");
            std::thread::sleep(retry::pause(1, None));
            retries -= 1;
            // A mirror may be in mid-update, or a proxy may keep a bad copy.
            expected = Expected::Current { max_bytes: expected.max_bytes() };
        }
        fs::rename(&entry.partial, &entry.path).with_context(|| cannot_keep(&download.url))?;
        Ok(entry.path)
    }

    /// Completes the entry's partial `file`, and empties it if that gives another checksum.
    fn transfer_checked(
        &self,
        download: &Download,
        entry: &Entry,
        file: &File,
        expected: Expected,
    ) -> Result<()> {
        self.transfer(&download.url, file, expected)?;
        let found = checksum(&entry.partial)?;
        if found != download.sha256 {
            file.set_len(0)?;
            bail!(self.route(&download.url).failure(Cause::Mismatch { expected: download.sha256, found }));
        }
        Ok(())
    }

    /// As [`Fetcher::get`], over several connections.
    pub fn get_all<'a>(&self, downloads: impl IntoIterator<Item = &'a Download>) -> Result<Vec<PathBuf>> {
        parallel::map(&Vec::from_iter(downloads), |download| self.get(download))
    }

    /// Downloads a file whose checksum nobody publishes, to learn it. Only TLS vouches for it.
    pub fn pin(&self, url: &str) -> Result<Download> {
        let route = self.route(url);
        ensure!(
            route.upstream.starts_with("https://") && route.url().starts_with("https://"),
            "{route} has no known SHA-256, so it can only be taken over HTTPS"
        );
        self.pin_signed(url)
    }

    /// As [`Fetcher::pin`] over any protocol, for a caller that checks the file's signature.
    pub fn pin_signed(&self, url: &str) -> Result<Download> {
        // Under a name that the next build uses again, if this one is interrupted.
        let unnamed = self.entry(&Digest::of(format!("file at {url}")), url)?;
        let file = unnamed.open_partial().with_context(|| cannot_keep(url))?;
        self.save(url, &file, None)?;
        let (sha256, size) = (checksum(&unnamed.partial)?, file.metadata()?.len());
        fs::rename(&unnamed.partial, self.entry(&sha256, url)?.path).with_context(|| cannot_keep(url))?;
        self.listed(url, sha256, size)
    }

    /// A small file as it is now, unchecked.
    pub fn read(&self, url: &str) -> Result<Vec<u8>> {
        let file = tempfile::Builder::new().append(true).tempfile().with_context(|| cannot_keep(url))?;
        self.save(url, file.as_file(), Some(MAX_SMALL_BYTES))?;
        Ok(fs::read(file.path())?)
    }

    /// Puts `url` as it is now, unchecked, in a file that is open for reading and appending.
    pub fn save(&self, url: &str, file: &File, max_bytes: Option<u64>) -> Result<()> {
        self.transfer(url, file, Expected::Current { max_bytes: max_bytes.unwrap_or(MAX_UNPINNED_BYTES) })
    }

    fn transfer(&self, url: &str, file: &File, expected: Expected) -> Result<()> {
        let route = self.route(url);
        ensure!(
            self.vendored.is_none(),
            "a vendored build cannot download {route}; run `gpufile vendor` again"
        );
        if is_in_image(url) {
            return in_image::save(url, file, expected.max_bytes());
        }
        self.client.download(&route, file, expected)
    }

    fn entry(&self, name: &Digest, url: &str) -> Result<Entry> {
        Entry::lock(&self.cache, name).with_context(|| cannot_keep(url))
    }

    /// What to record of a file that a package manager listed: where its login is, not what it is.
    pub fn listed(&self, url: &str, sha256: Digest, size: u64) -> Result<Download> {
        let (url, whole) = (shown(url), self.route(url).upstream);
        let needs_base = is_in_image(&url) || self.logins.base_has(&whole) || whole != url;
        let login_from = if needs_base { listed_image()? } else { None };
        Ok(Download { url: url.into(), sha256, size: Some(size), login_from: login_from.map(Box::new) })
    }

    /// Resolved, unless that leaves the folder whose login in the base the file needs.
    pub fn address_to_record(&self, url: &str) -> String {
        let as_written = self.route(url).upstream;
        let resolved = resolved(&as_written);
        let loses_login = self.logins.base_has(&as_written) && !self.logins.base_has(&resolved);
        shown(if loses_login { &as_written } else { &resolved })
    }

    /// Where a request for `url` goes, and as whom.
    pub fn route(&self, url: &str) -> Route<'_> {
        let upstream = Tokens::of_step().revealed(&without_userinfo(url));
        let mirror = self.mirrors.rewrite(&upstream);
        let login = self.logins.find(mirror.as_ref().unwrap_or(&upstream));
        Route { upstream: upstream.into(), mirror: mirror.map(Into::into), login }
    }

    /// Whether no request needs a mirror or a login.
    pub fn is_direct(&self) -> bool {
        self.mirrors.is_empty() && self.logins.is_empty()
    }
}
