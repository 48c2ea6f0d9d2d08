//! Finds a package that has left its mirror in its distro's snapshot or vault.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use gpufile_model::download::Download;
use gpufile_model::template::fill;
use gpufile_model::url::{Address, resolved};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_with::DisplayFromStr;
use serde_with::serde_as;

use super::Fetcher;
use super::error::FetchError;

/// RHEL and its rebuilds end a major release there.
const LAST_MINOR: u32 = 10;

static SNAPSHOTS: LazyLock<Vec<Snapshot>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../data/snapshots.yaml"))
        .expect("the built-in catalog is valid")
});

#[serde_as]
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Snapshot {
    /// Matches the addresses of the distro's packages.
    #[serde_as(as = "DisplayFromStr")]
    path: Regex,
    /// Where to look, in order. `${NAME}` is a group of `path`. `{minor}` is the group of that name
    /// or, if the address does not say, each minor release in turn.
    places: Vec<String>,
    /// A server to ask last, which has the interface of snapshot.debian.org.
    debian_snapshot: Option<String>,
}

/// The checked file, if an archive has it. What was tried goes to the log.
pub fn get(fetcher: &Fetcher, download: &Download) -> Option<PathBuf> {
    let address = resolved(&download.url);
    let (snapshot, groups) = snapshot_of(&address)?;
    let report =
        |error: &anyhow::Error| eprintln!("{} is gone, and its archive failed: {error:#}", download.url);
    let first_of = |urls: Vec<String>| {
        for url in urls.into_iter().filter(|url| *url != address).map(Address::from) {
            match fetcher.get_in_place(&Download { url: url.clone(), ..download.clone() }).inspect_err(report)
            {
                Ok(path) => {
                    eprintln!("{} is gone; took it from {url}", download.url);
                    return Some(path);
                }
                Err(error) if FetchError::is_missing(&error) || FetchError::is_other_file(&error) => {}
                // The other addresses are on the same server.
                Err(_) => break,
            }
        }
        None
    };
    snapshot.places.iter().find_map(|place| first_of(expand(place, &groups))).or_else(|| {
        let server = snapshot.debian_snapshot.as_ref()?;
        first_of(ask_debian(fetcher, server, &download.url).inspect_err(report).ok()?)
    })
}

fn snapshot_of(url: &str) -> Option<(&'static Snapshot, Captures<'_>)> {
    SNAPSHOTS.iter().find_map(|snapshot| Some((snapshot, snapshot.path.captures(url)?)))
}

fn expand(place: &str, groups: &Captures) -> Vec<String> {
    let minors = match groups.name("minor") {
        Some(minor) => vec![minor.as_str().to_owned()],
        None => (0..=LAST_MINOR).rev().map(|minor| minor.to_string()).collect(),
    };
    let address = |minor: &String| {
        let mut url = String::new();
        groups.expand(&fill(place, &[("minor", minor)]), &mut url);
        url
    };
    minors.iter().map(address).dedup().collect()
}

/// That server keeps files by their SHA-1, and knows versions by an epoch that file names leave out.
fn ask_debian(fetcher: &Fetcher, server: &str, url: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Version {
        binary_version: String,
    }
    #[derive(Deserialize)]
    struct File {
        architecture: String,
        hash: String,
    }

    let file = percent_decode_str(url.rsplit('/').next().unwrap_or_default()).decode_utf8()?;
    let (name, version, architecture) =
        file.trim_end_matches(".deb").split('_').collect_tuple().context("the file has an unusual name")?;
    let versions: Vec<Version> = results(fetcher, &format!("{server}/mr/binary/{name}/"))?;
    let mut versions = versions.iter().map(|listed| &listed.binary_version);
    let whole = versions
        .find(|whole| whole.split_once(':').map_or(whole.as_str(), |(_, rest)| rest) == version)
        .with_context(|| format!("{server} has no {name} {version}"))?;
    let files: Vec<File> = results(fetcher, &format!("{server}/mr/binary/{name}/{whole}/binfiles"))?;
    let files = files.iter().filter(|file| file.architecture == architecture);
    Ok(files.map(|file| format!("{server}/file/{}", file.hash)).collect())
}

fn results<T: DeserializeOwned>(fetcher: &Fetcher, url: &str) -> Result<Vec<T>> {
    #[derive(Deserialize)]
    struct Reply<T> {
        result: Vec<T>,
    }
    let reply: Reply<T> =
        serde_json::from_slice(&fetcher.read(url)?).with_context(|| format!("cannot read {url}"))?;
    Ok(reply.result)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(url: &str) -> Vec<String> {
        let Some((snapshot, groups)) = snapshot_of(url) else { return Vec::new() };
        snapshot.places.iter().flat_map(|place| expand(place, &groups)).collect()
    }

    #[test]
    fn each_distro_has_its_archive_whatever_the_mirror() {
        for (gone, kept) in [
            (
                "http://m/debian-security/pool/updates/main/c/curl/curl_7-1_amd64.deb",
                "https://archive.debian.org/debian-security/pool/updates/main/c/curl/curl_7-1_amd64.deb",
            ),
            (
                "http://m/ubuntu-ports/pool/main/g/gcc/g%2b%2b_9-1_arm64.deb",
                "https://launchpad.net/ubuntu/+archive/primary/+files/g%2b%2b_9-1_arm64.deb",
            ),
            (
                "http://m/pub/alma/9.4/BaseOS/x86_64/os/Packages/make-4.rpm",
                "https://vault.almalinux.org/9.4/BaseOS/x86_64/os/Packages/make-4.rpm",
            ),
            (
                "http://m/rocky/9/CRB/ppc64le/os/Packages/m/make-4.rpm",
                "https://dl.rockylinux.org/vault/rocky/9.3/CRB/ppc64le/os/Packages/m/make-4.rpm",
            ),
            (
                "http://m/centos/8.5.2111/BaseOS/x86_64/os/Packages/make-4.rpm",
                "https://vault.centos.org/8.5.2111/BaseOS/x86_64/os/Packages/make-4.rpm",
            ),
        ] {
            assert!(places(gone).iter().any(|place| place == kept), "{:?}", places(gone));
        }
        assert_eq!(places("http://m/alma/9.4/BaseOS/x86_64/os/Packages/make-4.rpm").len(), 2);
        assert!(places("https://m/compute/cuda/repos/ubuntu2004/x86_64/cuda_12_amd64.deb").is_empty());
    }
}
