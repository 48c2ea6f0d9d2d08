//! The signed files of NVIDIA's repositories. A key comes from the repository's own folder, and
//! counts only if its fingerprint is pinned.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use gpufile_model::fingerprint::Fingerprint;
use gpufile_model::lists::Patterns;
use gpufile_model::request_error::listed;
use gpufile_model::site::Site;
use gpufile_oci::Digest;
use itertools::Itertools;

use super::error::FetchError;
use super::openpgp::{PublicKey, Signature};
use super::retry::retry_index;
use super::{Fetcher, openpgp};

static PINNED: LazyLock<BTreeMap<Fingerprint, Patterns>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../data/nvidia-keys.yaml"))
        .expect("the built-in catalog is valid")
});

pub struct SignedFolder<'a> {
    pub fetcher: &'a Fetcher,
    pub site: &'a Site,
    /// Ends in a slash.
    pub url: &'a str,
    /// Where its key is expected.
    pub key_file: &'a str,
    /// Whether the index may lack a signature, since each package has its own.
    pub packages_are_signed: bool,
}

/// The pinned key that signs a folder, and nothing else that its file held.
pub struct Signer {
    pub file: String,
    pub key: PublicKey,
    /// If not, the index's checksums count only once each package has been found signed.
    pub vouches_for_index: bool,
}

/// A folder's index, signature and key do not fit together.
#[derive(Debug)]
struct Disagreement(String);

impl SignedFolder<'_> {
    /// The signed text of a file that holds its own signature. None if there is no such file.
    pub fn read_inline(&self, name: &str) -> Result<Option<(Vec<u8>, Signer)>> {
        let url = format!("{}{name}", self.url);
        let Some(file) = self.read_if_present(&url)? else { return Ok(None) };
        let (text, signatures) = openpgp::split_cleartext(&file).with_context(|| self.unreadable(&url))?;
        let signer = self.verify(&url, &text, &signatures)?;
        Ok(Some((text, signer)))
    }

    /// A file whose signature is beside it.
    pub fn read_detached(&self, name: &str, extension: &str) -> Result<(Vec<u8>, Signer)> {
        let url = format!("{}{name}", self.url);
        let (contents, signature_url) = (self.fetcher.read(&url)?, format!("{url}.{extension}"));
        let signer = match self.read_if_present(&signature_url)? {
            Some(file) => {
                let signatures =
                    Signature::parse_all(&file).with_context(|| self.unreadable(&signature_url))?;
                self.verify(&signature_url, &contents, &signatures)?
            }
            None if self.site.checksums.get(&url) == Some(&Digest::of(&contents)) => self.own_key()?,
            None if self.packages_are_signed => Signer { vouches_for_index: false, ..self.own_key()? },
            None => bail!(Disagreement(format!(
                "{url} is not signed: {} does not exist. If the repository is frozen and you have checked \
                 the file, give its SHA-256 under `checksums` in the site settings",
                self.fetcher.route(&signature_url)
            ))),
        };
        Ok((contents, signer))
    }

    /// A folder that has its key is a repository, even while its index is missing.
    pub fn has_key(&self) -> Result<bool> {
        Ok(self.read_if_present(&format!("{}{}", self.url, self.key_file))?.is_some())
    }

    fn verify(&self, url: &str, contents: &[u8], signatures: &[Signature]) -> Result<Signer> {
        let (trusted, route) = (self.trusted(), self.fetcher.route(url));
        let mut pairs = signatures.iter().cartesian_product(&trusted);
        let Some((signature, &pin)) = pairs.find(|(signature, pin)| signature.claims(pin)) else {
            bail!(
                "{route} is signed with the key {}, which is not trusted there. Trusted: {}. If NVIDIA has \
                 announced a new key, add its fingerprint to `nvidia-keys` in the site settings",
                listed(signatures.iter().map(Signature::issuer)),
                listed(&trusted)
            );
        };
        // NVIDIA names a key's file after it, in either case.
        let named = [pin.short_id(), pin.short_id().to_lowercase()].map(|id| format!("{id}.pub"));
        let signer = self.find_key(&[pin], [self.key_file.to_owned()].into_iter().chain(named).collect())?;
        ensure!(
            signature.signs_document(contents, &signer.key),
            Disagreement(format!(
                "the signature in {route} does not match: the index is not what {pin} signed"
            ))
        );
        Ok(signer)
    }

    fn own_key(&self) -> Result<Signer> {
        self.find_key(&self.trusted(), vec![self.key_file.to_owned()])
    }

    fn trusted(&self) -> Vec<Fingerprint> {
        let pinned = PINNED.iter().filter(|(_, repositories)| repositories.matches(self.url));
        pinned.map(|(pin, _)| pin).chain(&self.site.nvidia_keys).copied().collect()
    }

    fn find_key(&self, wanted: &[Fingerprint], files: Vec<String>) -> Result<Signer> {
        let mut faults = Vec::new();
        for file in files.into_iter().unique() {
            let url = format!("{}{file}", self.url);
            let fault = match self.read_if_present(&url)?.map(|bytes| PublicKey::parse_all(&bytes)) {
                None => "does not exist".to_owned(),
                Some(Err(error)) => format!("is not a usable key: {error}"),
                Some(Ok(keys)) => match keys.iter().find(|key| wanted.contains(&key.fingerprint)) {
                    Some(key) => return Ok(Signer { file, key: key.clone(), vouches_for_index: true }),
                    None => format!("holds the key {}", listed(keys.iter().map(|key| key.fingerprint))),
                },
            };
            faults.push(format!("{} {fault}", self.fetcher.route(&url)));
        }
        bail!(Disagreement(format!(
            "cannot find the key {}: {}",
            wanted.iter().join(" or "),
            faults.join("; ")
        )))
    }

    fn read_if_present(&self, url: &str) -> Result<Option<Vec<u8>>> {
        match self.fetcher.read(url) {
            Err(error) if FetchError::is_missing(&error) => Ok(None),
            file => file.map(Some),
        }
    }

    fn unreadable(&self, url: &str) -> Disagreement {
        Disagreement(format!("cannot read the signature in {}", self.fetcher.route(url)))
    }
}

/// Reads again while a folder's files disagree, or one that another names is missing.
pub fn until_consistent<T>(read_index: impl Fn() -> Result<T>) -> Result<T> {
    let disagrees = |error: &anyhow::Error| {
        error.is::<Disagreement>() || FetchError::is_other_file(error) || FetchError::is_missing(error)
    };
    retry_index(read_index, disagrees).map_err(|error| match disagrees(&error) {
        true => error.context("the repository is being updated, or has been tampered with"),
        false => error,
    })
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Disagreement {}
