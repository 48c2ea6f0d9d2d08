//! Answers to `docker buildx build --call`, which asks about a build file and builds nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::SourceFile;
use crate::gateway::BuildResult;

/// The `requestid` that asks which others there are.
pub const DESCRIBE: &str = "frontend.subrequests.describe";
/// The `requestid` that asks for a file's targets.
pub const TARGETS: &str = "frontend.targets";
/// The `requestid` that asks for a target's arguments.
pub const OUTLINE: &str = "frontend.outline";
/// The `requestid` of `--check`.
pub const LINT: &str = "frontend.lint";
/// The `requestid` that asks for the whole graph.
pub const CONVERT_LLB: &str = "frontend.convertllb";

const VERSION: &str = "1.0.0";

/// A target, an argument or a finding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    /// Empty for the default target. For a finding, the rule that it breaks.
    pub name: String,
    /// A target's description, an argument's value or a finding's message.
    pub text: String,
    /// Counted from 1.
    pub line: u32,
}

/// Lists subrequests, as pairs of `requestid` and description.
pub fn describe(requests: &[(&str, &str)]) -> BuildResult {
    let json = requests.iter().map(|(name, description)| {
        json!({ "name": name, "version": VERSION, "type": "rpc", "description": description })
    });
    answer(&json.collect(), table(("NAME", "DESCRIPTION"), requests.iter().copied()), false)
}

/// Answers [`TARGETS`].
pub fn targets(file: &Arc<SourceFile>, targets: &[Item]) -> BuildResult {
    let json = to_json(
        file,
        targets,
        |target| json!({ "name": target.name, "default": target.name.is_empty(), "description": target.text }),
    );
    let rows = targets.iter().map(|Item { name, text, .. }| match name.as_str() {
        "" => ("(default)", text.as_str()),
        name => (name, text.as_str()),
    });
    let json = json!({ "targets": json, "sources": [file.info_json()["data"]] });
    answer(&json, table(("TARGET", "DESCRIPTION"), rows), false)
}

/// Answers [`OUTLINE`].
pub fn outline(file: &Arc<SourceFile>, target: Option<&str>, args: &[Item]) -> BuildResult {
    let json = to_json(file, args, |arg| json!({ "name": arg.name, "value": arg.text }));
    let json = json!({ "name": target, "args": json, "sources": [file.info_json()["data"]] });
    let rows = args.iter().map(|arg| (arg.name.as_str(), arg.text.as_str()));
    answer(&json, table(("BUILD ARG", "VALUE"), rows), false)
}

/// Answers [`LINT`]. Clients exit with a failure if there is any finding.
pub fn lint(file: &Arc<SourceFile>, findings: &[Item]) -> BuildResult {
    let json = to_json(file, findings, |finding| json!({ "ruleName": finding.name, "detail": finding.text }));
    let lines = findings.iter().map(|finding| format!("{}:{}: {}\n", file.name, finding.line, finding.text));
    answer(&json!({ "warnings": json, "sources": [file.info_json()] }), lines.collect(), !findings.is_empty())
}

/// Answers a request of the frontend's own, whose text clients print as it is.
pub fn text(text: String) -> BuildResult {
    answer(&json!({ "text": text }), text, false)
}

fn to_json(file: &Arc<SourceFile>, items: &[Item], members: impl Fn(&Item) -> Value) -> Value {
    let located = |item: &Item| {
        let mut json = members(item);
        json["location"] = json!({ "ranges": file.line(item.line).ranges_json() });
        json
    };
    items.iter().map(located).collect()
}

fn table<'a>(heading: (&'a str, &'a str), rows: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let rows: Vec<_> = std::iter::once(heading).chain(rows).collect();
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    rows.iter().map(|(name, text)| format!("{name:width$} {text}\n")).collect()
}

fn answer(json: &Value, text: String, failed: bool) -> BuildResult {
    BuildResult::metadata([
        ("result.json", format!("{json:#}")),
        ("result.txt", text),
        ("result.statuscode", u8::from(failed).to_string()),
        ("version", VERSION.to_owned()),
    ])
}
