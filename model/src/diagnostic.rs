//! What is wrong with a build file, and where.

use crate::limits::abridged;

/// Reading stops at this many.
pub const MAX_DIAGNOSTICS: usize = 100;

/// Something wrong on one line of a build file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub line: u32,
    pub message: String,
}

impl Diagnostic {
    pub fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: abridged(message.into()) }
    }

    /// On the first line of `text` that `is_wrong`, if there is one.
    pub fn first_in(text: &str, is_wrong: impl Fn(&str) -> bool, message: &str) -> Option<Self> {
        text.lines().zip(1..).find(|(line, _)| is_wrong(line)).map(|(_, number)| Self::new(number, message))
    }

    pub fn of_merge(text: &str) -> Option<Self> {
        Self::first_in(text, |line| line.starts_with("<<<<<<<"), "a merge left a conflict here")
    }

    pub fn of_encoding(line: u32) -> Self {
        Self::new(line, "this is not UTF-8 text; save the file as UTF-8")
    }

    pub fn describe(&self, file_name: &str) -> String {
        format!("{file_name}:{}: {}", self.line, self.message)
    }
}
