//! The recipes to run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::host::checkout;

/// Even locking has to pull the bases of the recipes in this folder, which have gigabytes.
const LARGE_BASES: &str = "large-bases";

pub struct Case {
    pub name: String,
    pub file: PathBuf,
    pub recipe: String,
    pub has_large_base: bool,
}

pub fn fixed_set() -> PathBuf {
    checkout().join("tests/live")
}

/// The cases in `folder` whose name contains one of `filters`, or all if there is none.
pub fn read(folder: &Path, filters: &[String]) -> Result<Vec<Case>> {
    let mut cases = recipes_in(folder, false)?;
    if folder.join(LARGE_BASES).exists() {
        cases.extend(recipes_in(&folder.join(LARGE_BASES), true)?);
    }
    ensure!(!cases.is_empty(), "{} has no recipe", folder.display());
    let names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
    for filter in filters {
        let is_used = names.iter().any(|name| name.contains(filter));
        ensure!(is_used, "no case has `{filter}` in its name; there are {}", names.join(", "));
    }
    cases.retain(|case| filters.is_empty() || filters.iter().any(|filter| case.name.contains(filter)));
    Ok(cases)
}

fn recipes_in(folder: &Path, has_large_base: bool) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".yaml") {
            let file = entry.path();
            cases.push(Case { name: name.into(), recipe: fs::read_to_string(&file)?, file, has_large_base });
        }
    }
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(cases)
}
