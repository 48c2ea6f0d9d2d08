//! What the package database of any image says. One that is absent or unreadable says nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use deb822_fast::Paragraph;
use gpufile_model::package::Record;

use super::{deb, rpm};
use crate::fs::Root;

pub fn installed(root: Root) -> Vec<Record> {
    let rpms = rpm::database::find(root).and_then(|database| rpm::database::installed(&database).ok());
    deb::database::installed(root).into_iter().chain(rpms).flatten().collect()
}

/// The files of the debs that only recommend or suggest a library which is not installed. That is how
/// Debian ships a minor program without its needs; an rpm requires all that its files link with.
pub fn files_with_optional_libraries(root: Root) -> BTreeSet<PathBuf> {
    let stanzas = deb::database::stanzas(root).unwrap_or_default();
    let installed: BTreeSet<_> = stanzas.iter().filter_map(|stanza| stanza.get("Package")).collect();
    let does_without = |stanza: &&Paragraph| {
        let wishes = ["Recommends", "Suggests"].into_iter().filter_map(|field| stanza.get(field));
        let mut names =
            wishes.flat_map(|list| list.split(',')).filter_map(|wish| wish.split_whitespace().next());
        names.any(|name| is_shared_library(name) && !installed.contains(name))
    };
    let list_of = |stanza: &Paragraph| {
        let (name, architecture) = (stanza.get("Package")?, stanza.get("Architecture")?);
        let read = |stem: &str| root.read(format!("/var/lib/dpkg/info/{stem}.list")).ok();
        read(name).or_else(|| read(&format!("{name}:{architecture}")))
    };
    let lists: Vec<_> = stanzas.iter().filter(does_without).filter_map(list_of).collect();
    lists.iter().flat_map(|list| list.lines()).filter_map(|file| root.resolve(Path::new(file)).ok()).collect()
}

/// Debian's policy puts the soname's number in such a package's name.
fn is_shared_library(package: &str) -> bool {
    package.starts_with("lib") && package.contains(|c: char| c.is_ascii_digit())
}
