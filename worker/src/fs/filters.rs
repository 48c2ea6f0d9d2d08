//! What a base's package manager is set to leave out.

use std::path::Path;

use anyhow::{Context, Result};
use glob::Pattern;
use gpufile_model::layout::PathFilter;

pub(super) struct Patterns(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    /// What comes before the first wildcard.
    fixed_start: String,
    includes: bool,
}

impl Patterns {
    pub fn new(filters: &[PathFilter]) -> Result<Self> {
        let mut rules = Vec::new();
        for filter in filters {
            let (PathFilter::Exclude(text) | PathFilter::Include(text)) = filter;
            let fixed_start = text.split(['*', '?', '[', '\\']).next().unwrap_or_default();
            rules.push(Rule {
                pattern: Pattern::new(&from_fnmatch(text))
                    .with_context(|| format!("`{text}` is not a path pattern"))?,
                fixed_start: fixed_start.trim_end_matches('/').to_owned(),
                includes: matches!(filter, PathFilter::Include(_)),
            });
        }
        Ok(Self(rules))
    }

    /// The last match decides. As dpkg does, keeps an excluded directory or link if an included path
    /// might be below it.
    pub fn keep(&self, path: &Path, may_have_children: bool) -> bool {
        let path = path.to_string_lossy();
        let last_match = self.0.iter().rev().find(|rule| rule.pattern.matches(&path));
        let leads_to_included = |rule: &Rule| rule.includes && path.starts_with(&rule.fixed_start);
        last_match.is_none_or(|rule| rule.includes)
            || (may_have_children && self.0.iter().any(leads_to_included))
    }
}

/// To dpkg `**` is `*`, `[^` negates and a backslash quotes; the glob library differs on all three.
fn from_fnmatch(pattern: &str) -> String {
    let (mut glob, mut rest) = (String::new(), pattern.chars());
    while let Some(next) = rest.next() {
        match next {
            '*' if glob.ends_with('*') => {}
            '^' if glob.ends_with('[') => glob.push('!'),
            '\\' => glob.extend(rest.next().map(|quoted| Pattern::escape(&quoted.to_string()))),
            _ => glob.push(next),
        }
    }
    glob
}
