//! dpkg's record of a base, and its settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use deb822_fast::{Deb822, Paragraph};
use gpufile_model::layout::PathFilter;
use gpufile_model::package::PackageMetadata;

use super::read_record;
use crate::fs::Root;
use crate::package::inventory::{Installed, Terms};
use crate::package::multiarch;

const STATUS: &str = "/var/lib/dpkg/status";
const SETTINGS: &str = "/etc/dpkg/dpkg.cfg";
const MORE_SETTINGS: &str = "/etc/dpkg/dpkg.cfg.d";

pub fn exists(root: Root) -> bool {
    root.find(STATUS).and_then(|path| path.metadata().ok()).is_some_and(|status| status.len() > 0)
}

pub fn stanzas(root: Root) -> Result<Vec<Paragraph>> {
    let status =
        Deb822::from_reader(root.read(STATUS)?.as_bytes()).context("cannot read the base's dpkg database")?;
    let is_installed = |stanza: &&Paragraph| {
        let state = stanza.get("Status").and_then(|status| status.rsplit(' ').next());
        matches!(state, Some("installed" | "triggers-pending" | "triggers-awaited"))
    };
    Ok(status.iter().filter(is_installed).cloned().collect())
}

pub fn installed(root: Root) -> Result<Vec<PackageMetadata>> {
    let with_architecture = |stanza: &Paragraph| {
        Ok((read_record(stanza)?, stanza.get("Architecture").unwrap_or_default().to_owned()))
    };
    stanzas(root)?.iter().map(with_architecture).collect::<Result<_>>().map(multiarch::records)
}

pub fn described(root: Root) -> Result<Vec<Installed>> {
    let describe = |stanza: &Paragraph| {
        let field = |name| stanza.get(name).unwrap_or_default();
        Installed {
            name: field("Package").into(),
            version: field("Version").into(),
            architecture: field("Architecture").into(),
            // Scanners expect `NAME@VERSION` for dpkg's `NAME (VERSION)`.
            source: stanza.get("Source").map(|source| source.replace(" (", "@").replace(')', "")),
            maker: stanza.get("Maintainer").map(Into::into),
            terms: root.read(format!("/usr/share/doc/{}/copyright", field("Package"))).ok().map(Terms::File),
        }
    };
    Ok(stanzas(root)?.iter().map(describe).collect())
}

/// The files of the debs that only recommend or suggest a library which is not installed. That is how
/// Debian ships a minor program without its needs; an rpm requires all that its files link with.
pub fn files_with_optional_libraries(root: Root) -> BTreeSet<PathBuf> {
    let stanzas = stanzas(root).unwrap_or_default();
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

/// The `path-exclude` and `path-include` settings, in the order in which dpkg reads them.
pub fn path_filters(root: Root) -> Result<Vec<PathFilter>> {
    let mut files = Vec::new();
    for entry in root.find(MORE_SETTINGS).map(std::fs::read_dir).transpose()?.into_iter().flatten() {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            files.push(format!("{MORE_SETTINGS}/{name}"));
        }
    }
    files.sort();
    files.push(SETTINGS.to_owned());
    let settings = files.iter().filter_map(|file| root.read(file).ok());
    Ok(settings.flat_map(|text| text.lines().filter_map(path_filter).collect::<Vec<_>>()).collect())
}

fn path_filter(line: &str) -> Option<PathFilter> {
    let (option, pattern) = line.split_once(['=', ' ', '\t'])?;
    let pattern =
        pattern.trim_start_matches(['=', ' ', '\t']).trim_end().trim_matches(['"', '\'']).to_owned();
    match option {
        "path-exclude" => Some(PathFilter::Exclude(pattern)),
        "path-include" => Some(PathFilter::Include(pattern)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_read_in_ubuntus_and_debians_spelling() {
        assert_eq!(
            path_filter("path-exclude=/usr/share/man/*"),
            Some(PathFilter::Exclude("/usr/share/man/*".into()))
        );
        assert_eq!(
            path_filter("path-include /a/*/copyright"),
            Some(PathFilter::Include("/a/*/copyright".into()))
        );
        assert_eq!(path_filter("# path-exclude=/a"), None);
    }
}
