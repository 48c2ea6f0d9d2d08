//! Takes values out of a recipe's tree, filling in arguments and collecting every mistake.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use super::yaml::{Entry, Node, Value};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS};
use crate::limits::{ExpansionBudget, fits_in_a_value};
use crate::request_error::suggestion;
use crate::template::{Template, is_variable_name};

#[derive(Default)]
pub struct Reader {
    /// An argument without a default has no value until the user gives one.
    args: BTreeMap<String, Option<String>>,
    allowance: ExpansionBudget,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader {
    pub fn refuse<T>(&mut self, line: u32, message: impl Into<String>) -> Option<T> {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(Diagnostic::new(line, message));
        }
        None
    }

    pub fn declare_args(&mut self, args: &Entry, build_args: &BTreeMap<String, String>) {
        for arg in self.map(args) {
            if !is_variable_name(&arg.key) {
                self.refuse::<()>(
                    arg.line,
                    format!("`{}` is not a name of letters, digits and `_`", arg.key),
                );
            }
            let value = build_args.get(&arg.key).cloned().or_else(|| match arg.node.value {
                Value::Empty => None,
                _ => self.text(&arg.key, &arg.node),
            });
            self.args.insert(arg.key.clone(), value);
        }
    }

    pub fn only_keys(&mut self, entries: &[Entry], known: &[&str]) {
        let unknown = entries.iter().filter(|entry| !known.contains(&entry.key.as_str()));
        for Entry { key, line, .. } in unknown.take(MAX_DIAGNOSTICS) {
            self.refuse::<()>(
                *line,
                format!("unknown key `{key}`; {}", suggestion(key, known.iter().copied())),
            );
        }
    }

    pub fn map<'a>(&mut self, entry: &'a Entry) -> &'a [Entry] {
        match &entry.node.value {
            Value::Map(entries) => entries,
            Value::Empty | Value::False => &[],
            _ => self
                .refuse(entry.line, format!("`{}` takes lines of `NAME: VALUE`", entry.key))
                .unwrap_or(&[]),
        }
    }

    /// A single value counts as a list of one.
    pub fn list<T: FromStr<Err: Display>>(&mut self, entry: &Entry) -> Vec<(u32, T)> {
        let items = match &entry.node.value {
            Value::List(items) => items.as_slice(),
            Value::Empty | Value::False => &[],
            _ => std::slice::from_ref(&entry.node),
        };
        items.iter().filter_map(|item| Some((item.line, self.parsed(&entry.key, item)?))).collect()
    }

    /// With the arguments filled in, and other variables left.
    pub fn template(&mut self, key: &str, node: &Node) -> Option<Template> {
        if self.diagnostics.len() >= MAX_DIAGNOSTICS || self.allowance.is_overdrawn() {
            return None;
        }
        let written = match &node.value {
            Value::Text(text) => text,
            Value::False => "false",
            Value::Empty => return self.refuse(node.line, format!("`{key}` has no value")),
            Value::List(_) | Value::Map(_) => {
                return self.refuse(node.line, format!("`{key}` takes a single value"));
            }
        };
        if written.contains('\0') {
            return self.refuse(node.line, format!("`{key}` holds a NUL character"));
        }
        self.fill_in(key, written).map_or_else(|message| self.refuse(node.line, message), Some)
    }

    fn fill_in(&mut self, key: &str, written: &str) -> Result<Template, String> {
        let too_long = |excess| format!("`{key}` {excess}");
        fits_in_a_value(written.len()).map_err(too_long)?;
        let template = written.parse::<Template>().map_err(|error| error.to_string())?;
        let lookup = |name: &str| self.args.get(name)?.as_deref();
        self.allowance.spend(template.length_with(lookup)).map_err(too_long)?;
        Ok(template.substitute(lookup))
    }

    /// The names of those that a single value reads.
    pub fn arguments_in(&self, node: &Node) -> Vec<String> {
        let Value::Text(text) = &node.value else { return Vec::new() };
        let Ok(template) = text.parse::<Template>() else { return Vec::new() };
        template.variables().filter(|name| self.args.contains_key(*name)).map(Into::into).collect()
    }

    pub fn text(&mut self, key: &str, node: &Node) -> Option<String> {
        let name = match self.template(key, node)?.finish() {
            Ok(text) => return Some(text),
            Err(name) => name,
        };
        if self.args.contains_key(&name) {
            let message =
                format!("`{name}` has no value; give it a default, or pass `--build-arg {name}=...`");
            return self.refuse(node.line, message);
        }
        let hint = suggestion(&name, self.args.keys().map(String::as_str));
        self.refuse(node.line, format!("`{name}` is not declared under `args`; {hint}"))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&mut self, key: &str, node: &Node) -> Option<T> {
        let parsed = self.text(key, node)?.trim().parse();
        parsed.map_or_else(|error| self.refuse(node.line, format!("{key}: {error}")), Some)
    }
}
