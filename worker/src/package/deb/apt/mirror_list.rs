//! apt's `mirror` transport. We choose the mirror, so that a lock has a real address, and the same
//! one each time: apt draws lots among mirrors of one priority.

use std::io::Read;

use anyhow::Result;
use gpufile_model::arch::Arch;
use itertools::Itertools;

use super::fault::{Fault, REMOVE};
use super::source_list::{Repository, without_login};
use crate::fetch::{FetchError, Fetcher, is_in_image};
use crate::fs::decompress;

/// apt's own limit.
const MAX_BYTES: u64 = 1 << 20;
/// A country's list has dozens, and each that is down costs its retries.
const MAX_TRIED: usize = 5;

/// The address of the list, if `uri` names one.
pub fn address(uri: &str) -> Option<String> {
    match uri.split_once(':')? {
        ("mirror" | "mirror+http", rest) => Some(format!("http:{rest}")),
        ("mirror+https", rest) => Some(format!("https:{rest}")),
        ("mirror+file" | "mirror+copy", rest) => Some(format!("file:{rest}")),
        _ => None,
    }
}

/// The addresses to try, in order.
pub fn read(list: &str, repository: &Repository, arch: Arch, fetcher: &Fetcher) -> Result<Vec<String>> {
    let bytes = fetcher.read(list).map_err(|error| match error.downcast_ref::<FetchError>() {
        Some(failure) if failure.lasts() => Fault::lasting(failure.to_string(), REMOVE).into(),
        _ => error,
    })?;
    let mut text = Vec::new();
    decompress(bytes.as_slice())?.take(MAX_BYTES).read_to_end(&mut text)?;
    let mut mirrors = suitable(&String::from_utf8_lossy(&text), repository, arch);
    // A server may not point into the base.
    mirrors.retain(|mirror| is_in_image(list) || mirror.starts_with("http"));
    mirrors.truncate(MAX_TRIED);
    Ok(mirrors)
}

/// Those that have both the repository's indexes and its packages, by priority.
pub fn suitable(list: &str, repository: &Repository, arch: Arch) -> Vec<String> {
    let mirror = |line: &str| {
        let mut words = line.split_whitespace();
        let uri = words.next().filter(|uri| !uri.starts_with('#'))?;
        let tags = words.filter_map(|tag| tag.split_once(':')).into_group_map();
        let allows = |tag: &str, value: &str| tags.get(tag).is_none_or(|values| values.contains(&value));
        let names = ["suite", "codename"].iter().filter_map(|tag| tags.get(tag)).flatten().collect_vec();
        let has_all = allows("arch", arch.deb())
            && allows("type", "index")
            && allows("type", "deb")
            && repository.components().all(|component| allows("component", component))
            && (names.is_empty() || names.contains(&&repository.suite.as_str()));
        let priority = tags.get("priority").and_then(|values| values[0].parse().ok()).unwrap_or(u64::MAX);
        has_all.then(|| (priority, without_login(uri).trim_end_matches('/').to_owned()))
    };
    list.lines().filter_map(mirror).sorted_by_key(|(priority, _)| *priority).map(|(_, uri)| uri).collect()
}
