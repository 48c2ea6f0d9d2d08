//! What is wrong with a repository, whether it will pass, and what would cure it.

use std::fmt;
use std::net::ToSocketAddrs;
use std::sync::LazyLock;

use anyhow::{Error, anyhow};
use gpufile_model::secret::{NETRC, PRIVATE_CA};
use gpufile_model::url::{redact, shown};
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use super::settings::Repository;
use super::variables::first_unknown;
use crate::fetch::{Cause, FetchError};

pub const REPAIR: &str = "correct or disable it in the base";
const WAIT: &str = "try again later, give it a rule in `GPUFILE_MIRROR`, or disable it in the base";
/// How dnf tells of a malformed address, a missing file, a bad signature and the like.
const LASTING: [&str; 6] = [
    "certificate has expired",
    "No URLs in mirrorlist",
    "Curl error (3)",
    "Curl error (37)",
    "GPG signature verification error",
    "Loading repository",
];
const UNTRUSTED: &str = "Curl error (60)";

#[derive(Debug)]
pub struct Fault {
    pub cause: Error,
    pub remedy: String,
    /// If not, it is an outage, or something that the build could have been given.
    pub lasts: bool,
}

/// A fault, with the id of the repository that has it.
#[derive(Debug)]
pub struct Blamed(pub String, pub Fault);

/// What dnf said of an index that it could not read.
#[derive(Deserialize)]
pub struct Unread {
    pub id: String,
    error: String,
    /// One for each way in which a mirror failed.
    mirror_errors: Vec<String>,
}

impl Fault {
    pub fn lasting(cause: impl fmt::Display, remedy: impl Into<String>) -> Self {
        Self { cause: anyhow!("{cause}"), remedy: remedy.into(), lasts: true }
    }

    /// Only a server's fault can last: a full disk says nothing of a repository.
    pub fn of_download(cause: Error) -> Self {
        let lasts = cause.downcast_ref().is_some_and(FetchError::lasts);
        Self { cause, remedy: if lasts { REPAIR } else { WAIT }.to_owned(), lasts }
    }

    /// It lasts only if it does on every mirror.
    pub fn of_index(unread: &Unread, repository: &Repository, is_mirrored: bool) -> Self {
        let Unread { error, mirror_errors, .. } = unread;
        let mut errors = mirror_errors.iter().map(String::as_str).sorted().collect_vec();
        if !error.contains("All mirrors were tried") || errors.is_empty() {
            errors.insert(0, error);
        }
        let lasts = errors.iter().all(|error| index_error_lasts(error, is_mirrored));
        let says = |words: &str| errors.iter().any(|error| error.contains(words));
        let addresses = repository.addresses().map(shown).join(" ");
        let remedy = match first_unknown(&addresses) {
            Some(name) if lasts => {
                format!("write the value of `${name}` to /etc/dnf/vars/{name} in the base")
            }
            _ if lasts => REPAIR.to_owned(),
            _ if says("Status code: 401") => format!("give its login as `--secret id={},src=FILE`", NETRC.id),
            _ if says(UNTRUSTED) => {
                format!(
                    "give its certificate's authority as `--secret id={},src=FILE`, or {REPAIR}",
                    PRIVATE_CA.id
                )
            }
            _ => WAIT.to_owned(),
        };
        // A metalink may name a hundred mirrors.
        let cause = redact(&errors.iter().take(2).join(", and "));
        Self { cause: Error::msg(cause), remedy, lasts }
    }

    pub fn of(self, id: &str) -> Error {
        Blamed(id.to_owned(), self).into()
    }
}

/// As [`FetchError::lasts`], for dnf, which gives its errors only as text.
fn index_error_lasts(error: &str, is_mirrored: bool) -> bool {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("Status code: ([0-9]{3})").expect("it is valid"));
    static UNRESOLVED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("Could not resolve host: ([^] ]+)").expect("it is valid"));
    if let Some(found) = STATUS.captures(error) {
        return found[1].parse().is_ok_and(Cause::status_lasts);
    }
    if let Some(found) = UNRESOLVED.captures(error).filter(|_| !is_mirrored) {
        // curl has the same words for a name server that does not answer.
        return (&found[1], 0)
            .to_socket_addrs()
            .is_err_and(|error| Cause::is_no_such_host(&error.to_string()));
    }
    LASTING.iter().any(|words| error.contains(words))
}

impl fmt::Display for Blamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the repository `{}`: {:#}", self.0, self.1.cause)
    }
}

impl std::error::Error for Blamed {}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(error: &str, mirror_errors: &[&str]) -> Fault {
        let mirror_errors = mirror_errors.iter().map(ToString::to_string).collect();
        let repository = Repository { id: "a".into(), file: "/a.repo".into(), options: Default::default() };
        Fault::of_index(&Unread { id: "a".into(), error: error.into(), mirror_errors }, &repository, false)
    }

    #[test]
    fn a_fault_lasts_only_if_it_does_on_every_mirror() {
        let tried = "Cannot download repodata/repomd.xml: All mirrors were tried";
        let gone = "Status code: 404 for https://me:hunter2@a/repodata/repomd.xml (IP: 192.0.2.1)";
        for outage in [
            "Status code: 503 for https://b/",
            "Status code: 429 for https://b/",
            "Status code: 401 for https://b/",
            "Curl error (28): Timeout was reached for https://b/",
            "Curl error (56): Failure when receiving data from the peer for https://b/",
            "Curl error (56): CONNECT tunnel failed, response 403",
            "Downloading successful, but checksum doesn't match.",
        ] {
            assert!(!fault(tried, &[gone, outage]).lasts, "{outage}");
        }
        assert!(!fault(tried, &[]).lasts);
        assert!(fault("repomd.xml GPG signature verification error: Bad GPG signature", &[]).lasts);
        let lasting = fault(tried, &[gone]);
        assert!(lasting.lasts && lasting.cause.to_string().contains("404 for https://a/repodata"));
    }

    #[test]
    fn a_missing_secret_is_named() {
        assert!(fault("Status code: 401 for https://a/", &[]).remedy.contains("gpufile-netrc"));
        assert!(fault("Curl error (60): SSL peer certificate", &[]).remedy.contains("gpufile-ca"));
    }
}
