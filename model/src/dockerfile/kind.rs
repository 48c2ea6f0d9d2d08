//! Telling a recipe from a Dockerfile, even when it has mistakes.

use super::decode;
use super::instructions::{Keyword, is_blank_or_comment};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Recipe,
    Dockerfile,
}

impl Kind {
    /// By the file's name if that says anything, otherwise by its contents.
    pub fn of(path: Option<&str>, data: &[u8]) -> Self {
        let name = path.and_then(|path| path.rsplit('/').next()).unwrap_or_default().to_lowercase();
        if name.ends_with(".yaml") || name.ends_with(".yml") {
            return Self::Recipe;
        }
        if name.contains("dockerfile") || name.contains("containerfile") {
            return Self::Dockerfile;
        }
        let text = decode(data);
        let lines = text.lines().filter(|line| !is_blank_or_comment(line));
        // A misspelt line tells nothing, so the first one that does decides.
        lines
            .filter_map(|line| line.split_whitespace().next())
            .find_map(Self::by_first_word)
            .unwrap_or(Self::Dockerfile)
    }

    fn by_first_word(word: &str) -> Option<Self> {
        if word.parse::<Keyword>().is_ok() {
            return Some(Self::Dockerfile);
        }
        (word.contains(':') || word.starts_with('{')).then_some(Self::Recipe)
    }
}
