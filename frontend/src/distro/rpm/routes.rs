//! Where dnf is to read each repository when mirrors or logins are in play.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::index::START;
use crate::fetch::Fetcher;
use crate::template::replace_variable;

/// An enabled repository, as the base's files have it.
#[derive(Deserialize)]
pub struct Described {
    pub id: String,
    addresses: Vec<String>,
    /// Of a mirror list or metalink.
    list: Option<String>,
    /// The distro's own server, which stock files have in a comment beside the list.
    commented: Option<String>,
    keys: Vec<String>,
    variables: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Routed {
    /// What to record.
    upstream: Vec<String>,
    /// What to read, with logins.
    addresses: Vec<String>,
    keys: Vec<String>,
}

impl Described {
    /// None leaves the repository to dnf, which knows whether it may be skipped.
    pub fn route(&self, fetcher: &Fetcher) -> Result<Option<Routed>> {
        let is_mirrored = |url: &String| fetcher.route(url).mirror.is_some();
        let is_special = |url: &String| is_mirrored(url) || fetcher.route(url).login.is_some();
        let commented = self.commented.iter().filter(|_| self.list.is_some()).map(|url| self.expand(url));
        let mut upstream = self.addresses.iter().cloned().chain(commented.filter(is_mirrored)).collect_vec();
        if let Some(list) = self.list.as_ref().filter(|_| !upstream.iter().any(is_mirrored)) {
            match fetcher.read(list) {
                Ok(text) => upstream
                    .extend(listed_mirrors(&String::from_utf8_lossy(&text)).map(|url| self.expand(url))),
                Err(error) if is_special(list) => return Err(error),
                Err(_) => return Ok(None),
            }
        }
        if !upstream.iter().chain(&self.list).chain(&self.keys).any(is_special) {
            return Ok(None);
        }
        // Whoever has a mirror of one of them wants no request to go to the others.
        if upstream.iter().any(is_mirrored) {
            upstream.retain(is_mirrored);
        }
        let reachable =
            |urls: &[String]| urls.iter().map(|url| fetcher.route(url).url_with_login()).collect();
        Ok(Some(Routed { addresses: reachable(&upstream), keys: reachable(&self.keys), upstream }))
    }

    fn expand(&self, url: &str) -> String {
        // Backwards, so that `$releasever` leaves `$releasever_major` alone.
        self.variables
            .iter()
            .rev()
            .fold(url.to_owned(), |url, (name, value)| replace_variable(&url, name, value))
    }
}

/// A mirror list has an address on each line; a metalink has each mirror's `repomd.xml` as an element's text.
fn listed_mirrors(list: &str) -> impl Iterator<Item = &str> {
    let urls = list.split(['\n', '<', '>']).map(str::trim);
    urls.filter(|url| url.starts_with("http://") || url.starts_with("https://"))
        .map(|url| url.trim_end_matches(START))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_list_give_their_mirrors() {
        let metalink = r#"<metalink xmlns="http://www.metalinker.org/"><resources>
            <url protocol="https">https://a/os/repodata/repomd.xml</url>
            <url protocol="rsync">rsync://a/os/repodata/repomd.xml</url></resources></metalink>"#;
        assert_eq!(listed_mirrors(metalink).collect_vec(), ["https://a/os/"]);
        assert_eq!(
            listed_mirrors("# http://old/\r\nhttp://a/$basearch/\r\n").collect_vec(),
            ["http://a/$basearch/"]
        );
    }
}
