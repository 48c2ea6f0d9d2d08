//! dpkg's record of a base, and its settings.

use anyhow::{Context, Result};
use deb822_fast::{Deb822, Paragraph};
use gpufile_model::layout::PathFilter;
use gpufile_model::package::Record;

use super::read_record;
use crate::fs::Root;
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

pub fn installed(root: Root) -> Result<Vec<Record>> {
    let with_architecture = |stanza: &Paragraph| {
        Ok((read_record(stanza)?, stanza.get("Architecture").unwrap_or_default().to_owned()))
    };
    stanzas(root)?.iter().map(with_architecture).collect::<Result<_>>().map(multiarch::records)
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
