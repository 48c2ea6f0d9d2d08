//! `gpufile.yaml`: from its text to a [`Request`].

mod outline;
mod reader;
mod request;
mod schema;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

pub use self::schema::schema;
use self::yaml::{Entry, Node, Value};
use crate::component::Component;
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS};
use crate::limits::at_most;
use crate::request::Request;
use crate::request_error::{Key, suggestion};

/// Options for which `false` is a value, and not a removal.
const SWITCHES: [&str; 2] = ["static", "compat"];
pub const MAX_BYTES: usize = 1 << 20;
const MAX_TARGETS: usize = 256;

/// The line that each part of a request came from.
pub type Lines = BTreeMap<Key, u32>;

#[derive(Debug, Clone)]
pub struct Recipe {
    top: Vec<Entry>,
    targets: Vec<Entry>,
}

impl Recipe {
    pub fn parse(data: &[u8]) -> Result<Self, Vec<Diagnostic>> {
        if data.len() > MAX_BYTES {
            return Err(vec![Diagnostic::new(1, format!("a recipe has a limit of {MAX_BYTES} bytes"))]);
        }
        let document = yaml::parse(data).map_err(|diagnostic| vec![diagnostic])?;
        let Value::Map(mut top) = document.value else {
            return Err(vec![Diagnostic::new(
                document.line,
                "a recipe is a map of keys, such as `base: ubuntu:22.04`, with a space after each key's colon",
            )]);
        };
        let targets = match top.extract_if(.., |entry| entry.key == "targets").next() {
            None | Some(Entry { node: Node { value: Value::Empty, .. }, .. }) => Vec::new(),
            Some(Entry { node: Node { value: Value::Map(targets), .. }, .. }) => targets,
            Some(other) => {
                return Err(vec![Diagnostic::new(other.line, "`targets` takes a map from names to keys")]);
            }
        };
        at_most(MAX_TARGETS, targets.len(), "targets")
            .map_err(|excess| vec![Diagnostic::new(targets[MAX_TARGETS].line, excess)])?;
        Ok(Self { top, targets })
    }

    /// The request of one target or, with none, of the top level.
    pub fn request(
        &self,
        target: Option<&str>,
        build_args: &BTreeMap<String, String>,
    ) -> Result<(Request, Lines), Vec<Diagnostic>> {
        let (entries, line) = self.entries(target).map_err(|diagnostic| vec![diagnostic])?;
        request::read(&entries, line, build_args)
    }

    /// The top level with a target applied, and the line where that target starts.
    fn entries(&self, target: Option<&str>) -> Result<(Vec<Entry>, u32), Diagnostic> {
        let mut entries = self.top.clone();
        let mut line = 1;
        if let Some(name) = target {
            let target = self.target(name)?;
            line = target.line;
            match &target.node.value {
                Value::Map(changes) => apply_target(&mut entries, changes, "")?,
                Value::Empty => {}
                _ => return Err(Diagnostic::new(line, format!("the target `{name}` takes a map of keys"))),
            }
        }
        Ok((entries, line))
    }

    /// The top level and all targets. A top level that only holds what its targets share has no `base`.
    pub fn buildable(&self) -> impl Iterator<Item = Option<&str>> {
        let top_is_buildable = self.targets.is_empty() || self.top.iter().any(|entry| entry.key == "base");
        let targets = self.targets.iter().map(|target| Some(target.key.as_str()));
        top_is_buildable.then_some(None).into_iter().chain(targets)
    }

    /// Every mistake in all that can be built.
    pub fn check(&self, build_args: &BTreeMap<String, String>) -> Vec<Diagnostic> {
        let mut diagnostics = BTreeSet::new();
        for target in self.buildable() {
            diagnostics.extend(self.request(target, build_args).err().into_iter().flatten());
            if diagnostics.len() >= MAX_DIAGNOSTICS {
                break;
            }
        }
        diagnostics.into_iter().take(MAX_DIAGNOSTICS).collect()
    }

    /// Says what is wrong with `name`, if it is not that of a target.
    pub fn refuse_target(&self, name: &str) -> Option<String> {
        self.target(name).err().map(|diagnostic| diagnostic.message)
    }

    fn target(&self, name: &str) -> Result<&Entry, Diagnostic> {
        let exact = self.targets.iter().find(|target| target.key == name);
        exact.or_else(|| self.targets.iter().find(|target| target.key.eq_ignore_ascii_case(name))).ok_or_else(
            || {
                let hint = suggestion(name, self.targets.iter().map(|target| target.key.as_str()));
                Diagnostic::new(
                    self.targets.first().map_or(1, |first| first.line),
                    format!("no target `{name}`; {hint}"),
                )
            },
        )
    }
}

/// Maps merge, anything else replaces, and `false` removes. `under` is the key that the entries belong to.
fn apply_target(entries: &mut Vec<Entry>, changes: &[Entry], under: &str) -> Result<(), Diagnostic> {
    let has = |entries: &[Entry], key: &str| entries.iter().any(|entry| entry.key == key);
    if let Some(version) =
        changes.iter().find(|change| change.key == "version" && under.parse::<Component>().is_ok())
        && let Some(stale) = ["url", "sha256"].into_iter().find(|key| has(entries, key) && !has(changes, key))
    {
        let message = format!(
            "this changes the version of {under} but keeps its `{stale}`; give a new one, or `{stale}: false`"
        );
        return Err(Diagnostic::new(version.line, message));
    }
    for change in changes {
        let removes = under != "args" && !SWITCHES.contains(&change.key.as_str());
        match (entries.iter().position(|entry| entry.key == change.key), &change.node.value) {
            (Some(position), Value::False) if removes => drop(entries.remove(position)),
            (Some(position), _) => override_entry(&mut entries[position], change.clone())?,
            (None, _) => entries.push(change.clone()),
        }
    }
    Ok(())
}

fn override_entry(entry: &mut Entry, mut change: Entry) -> Result<(), Diagnostic> {
    // `cuda: 12` is short for `cuda: {version: 12}`, and merges as that would.
    if change.key.parse::<Component>().is_ok() {
        for Entry { line, node, .. } in [&mut *entry, &mut change] {
            if let Value::Text(_) = node.value {
                node.value =
                    Value::Map(vec![Entry { key: "version".into(), line: *line, node: node.clone() }]);
            }
        }
    }
    match (&mut entry.node.value, &change.node.value) {
        (Value::Map(inherited), Value::Map(changes)) => {
            apply_target(inherited, changes, &change.key)?;
            entry.line = change.line;
        }
        (Value::Map(_), Value::Empty) => {}
        _ => *entry = change,
    }
    Ok(())
}
