//! All that unpacking needs to know about a base. Bases that agree on it share their layers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use glob::Pattern;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Root;

/// No package installs here, and they can be huge.
const NOT_FOR_PACKAGES: [&str; 6] = ["dev", "home", "proc", "root", "sys", "tmp"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Links to directories. A directory of that name in a layer would replace the link.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// Which paths to leave out; the last match decides.
    pub filters: Vec<PathFilter>,
}

/// A pattern in which `*` also matches `/`, as in dpkg's `path-exclude`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PathFilter {
    Exclude(String),
    Include(String),
}

impl Layout {
    pub fn of(root: Root, filters: Vec<PathFilter>) -> Result<Self> {
        let mut links = BTreeMap::new();
        let for_packages = |entry: &walkdir::DirEntry| {
            entry.depth() != 1
                || !NOT_FOR_PACKAGES
                    .iter()
                    .any(|name| entry.file_name() == *name && entry.file_type().is_dir())
        };
        for entry in WalkDir::new(root.0).into_iter().filter_entry(for_packages) {
            let entry = entry?;
            let path = Path::new("/").join(entry.path().strip_prefix(root.0)?);
            if entry.path_is_symlink() && root.find(&path).is_some_and(|target| target.is_dir()) {
                let target = root.resolve(&path)?;
                // The layout travels as JSON.
                if path.to_str().and(target.to_str()).is_some() {
                    links.insert(path, target);
                }
            }
        }
        Ok(Self { links, filters })
    }
}

pub(super) struct Filters(Vec<(Pattern, bool)>);

impl Filters {
    pub fn new(filters: &[PathFilter]) -> Result<Self> {
        let compile = |filter: &PathFilter| {
            let (PathFilter::Exclude(text) | PathFilter::Include(text)) = filter;
            let pattern = Pattern::new(text).with_context(|| format!("`{text}` is not a path pattern"))?;
            Ok((pattern, matches!(filter, PathFilter::Include(_))))
        };
        filters.iter().map(compile).collect::<Result<_>>().map(Self)
    }

    /// As dpkg does, keeps an excluded directory or link if an included path might be below it.
    pub fn keep(&self, path: &Path, may_have_children: bool) -> bool {
        let path = path.to_string_lossy();
        let last_match = self.0.iter().rev().find(|(pattern, _)| pattern.matches(&path));
        let leads_to_included = |(pattern, includes): &(Pattern, bool)| {
            let fixed_start = pattern.as_str().split(['*', '?', '[', '\\']).next().unwrap_or_default();
            *includes && path.starts_with(fixed_start.trim_end_matches('/'))
        };
        last_match.is_none_or(|(_, includes)| *includes)
            || (may_have_children && self.0.iter().any(leads_to_included))
    }
}
