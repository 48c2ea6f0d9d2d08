//! What a recipe offers to the one who builds it: targets and arguments.

use super::Recipe;
use super::yaml::{Entry, Value};
use crate::diagnostic::Diagnostic;

impl Recipe {
    /// Each target's name and line.
    pub fn targets(&self) -> impl Iterator<Item = (&str, u32)> {
        self.targets.iter().map(|target| (target.key.as_str(), target.line))
    }

    /// The name, default and line of each of a target's arguments.
    pub fn args(&self, target: Option<&str>) -> Result<Vec<(String, String, u32)>, Diagnostic> {
        let (entries, _) = self.entries(target)?;
        let Some(Value::Map(args)) = entries.into_iter().find(|e| e.key == "args").map(|e| e.node.value)
        else {
            return Ok(Vec::new());
        };
        let describe = |Entry { key, line, node }| match node.value {
            Value::Text(default) => (key, default, line),
            _ => (key, String::new(), line),
        };
        Ok(args.into_iter().map(describe).collect())
    }
}
