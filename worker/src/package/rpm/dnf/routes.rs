//! Where dnf is to read each repository: on its servers, through mirrors, or inside the base.

use std::path::PathBuf;

use gpufile_model::url::Address;
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::faults::{Fault, REPAIR};
use super::ini::{COMMENTED_ADDRESS, Options};
use super::settings::Repository;
use super::variables::Variables;
use crate::fetch::Fetcher;
use crate::fs::Root;
use crate::package::rpm::index::START;

const USE_HTTP: &str =
    "give it a `baseurl` that starts with `https://` or `http://`, or disable it in the base";
/// The option under which `repositories.py` finds the header to send.
const AUTHORIZATION: &str = "#authorization";

pub struct Routed {
    /// The folders to record packages from, besides those of a list that is left to dnf.
    pub upstream: Vec<String>,
    /// The repository's, as dnf is to have them. They may hold logins.
    pub options: Options,
}

pub fn route(
    repository: &Repository,
    variables: &Variables,
    base: Root,
    fetcher: &Fetcher,
) -> Result<Routed, Fault> {
    let is_mirrored = |url: &str| fetcher.route(url).mirror.is_some();
    let is_special = |url: &str| is_mirrored(url) || fetcher.route(url).login.is_some();
    let mirrors_in = |list: &str| listed_mirrors(list).map(|url| variables.expand(url)).collect_vec();
    if repository.id.contains(|c: char| !c.is_ascii_alphanumeric() && !"-_.:".contains(c)) {
        return Err(Fault::lasting("its id may only have letters, digits and `-_.:`", REPAIR));
    }
    let mut upstream = repository.items("baseurl").map(str::to_owned).collect_vec();
    let commented = repository.option(COMMENTED_ADDRESS).filter(|_| repository.list().is_some());
    upstream.extend(commented.filter(|url| is_mirrored(url)).map(str::to_owned));

    let mut list = repository.list().filter(|_| !upstream.iter().any(|url| is_mirrored(url)));
    if let Some(file) = list.and_then(local_path) {
        match base.read(file) {
            Ok(text) => upstream.extend(mirrors_in(&text)),
            Err(error) if upstream.is_empty() => return Err(Fault::lasting(format!("{error:#}"), REPAIR)),
            Err(error) => eprintln!("{error:#}"),
        }
    }
    list = list.filter(|url| is_http(url));
    // Otherwise it is left to dnf, which checks an index against its metalink.
    if let Some(url) = list.filter(|_| !fetcher.is_direct()) {
        let mirrors = match fetcher.read(url) {
            Ok(text) => mirrors_in(&String::from_utf8_lossy(&text)),
            Err(error) if is_special(url) => return Err(Fault::of_download(error)),
            Err(_) => Vec::new(),
        };
        if is_special(url) || upstream.iter().chain(&mirrors).any(|url| is_special(url)) {
            upstream.extend(mirrors);
            list = None;
        }
    }
    // Whoever has a mirror of one of them wants no request to go to the others.
    if upstream.iter().any(|url| is_mirrored(url)) {
        upstream.retain(|url| is_mirrored(url));
    } else if repository.option("sslclientcert").is_some() {
        let remedy = "give it a rule in `GPUFILE_MIRROR`, or install its packages in a Dockerfile";
        return Err(Fault::lasting("it needs a client certificate, which gpufile cannot send", remedy));
    }

    for url in &upstream {
        fetcher.route(url).check_token().map_err(|error| Fault::of_download(error.into()))?;
    }
    // dnf sends a header to all of a repository's servers, so only those remain that it is meant for.
    let bearer = upstream.iter().find_map(|url| fetcher.route(url).bearer());
    if bearer.is_some() {
        upstream.retain(|url| fetcher.route(url).bearer() == bearer);
        list = None;
    }

    let has_special = upstream.iter().any(|url| is_special(url));
    let reachable = |url: &String| match local_path(url) {
        Some(folder) => Some(format!("file://{}", base.find(folder)?.to_str()?.replace(' ', "%20"))),
        None if is_special(url) => Some(fetcher.route(url).url_with_login()),
        None => is_http(url).then(|| url.clone()),
    };
    let addresses = upstream.iter().filter_map(reachable).join(" ");
    if addresses.is_empty() && list.is_none() {
        return Err(unreachable(upstream.first().map(String::as_str).or(repository.list())));
    }
    let mut options = repository.options.clone();
    options.insert("baseurl".to_owned(), addresses);
    options.extend(bearer.map(|header| (AUTHORIZATION.to_owned(), header)));
    // Each address then has its own login, so that a mirror never gets upstream's.
    let logins = ["username", "password"].into_iter().filter(|_| has_special);
    let lists = ["metalink", "mirrorlist"].into_iter().filter(|_| list.is_none());
    options.extend(logins.chain(lists).map(|name| (name.to_owned(), String::new())));
    let as_url = |url: String| local_path(&url).map_or(url, |path| format!("file://{}", path.display()));
    Ok(Routed { upstream: upstream.into_iter().map(as_url).collect(), options })
}

fn unreachable(address: Option<&str>) -> Fault {
    let Some(address) = address else { return Fault::lasting("it has no address", USE_HTTP) };
    let shown = Address::from(address);
    match local_path(address) {
        Some(_) => Fault::lasting(format!("the base has no repository at {shown}"), REPAIR),
        None if is_http(address) => Fault::lasting(format!("{shown} names no mirror"), REPAIR),
        None => Fault::lasting(format!("gpufile cannot read an address such as {shown}"), USE_HTTP),
    }
}

pub fn is_http(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

/// The path inside the base that an address means, if it means one.
pub fn local_path(url: &str) -> Option<PathBuf> {
    let Some(rest) = url.strip_prefix("file:") else { return url.starts_with('/').then(|| url.into()) };
    let path = rest.strip_prefix("//localhost/").unwrap_or(rest).trim_start_matches('/');
    Some(format!("/{}", percent_decode_str(path).decode_utf8_lossy()).into())
}

/// A mirror list has an address on each line; a metalink has each mirror's `repomd.xml` as an element's text.
fn listed_mirrors(list: &str) -> impl Iterator<Item = &str> {
    let urls = list.split(['\n', '<', '>']).map(str::trim);
    urls.filter(|url| is_http(url) || url.starts_with("file:")).map(|url| url.trim_end_matches(START))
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

    #[test]
    fn a_path_has_several_spellings() {
        for url in ["file:///opt/a%20b", "file:/opt/a b", "file://localhost/opt/a b", "/opt/a b"] {
            assert_eq!(local_path(url), Some("/opt/a b".into()));
        }
        assert_eq!(local_path("https://a/b"), None);
    }
}
