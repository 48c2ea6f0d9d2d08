//! Text with placeholders: `{name}` in built-in data, and `${NAME}` or `$NAME` in a user's text.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// Fills each `{name}` in built-in text. Values are not read again, and `${name}` is left for a shell.
///
/// # Panics
/// If `values` lacks a name, which is a typo in the data.
pub fn fill(text: &str, values: &[(&str, &str)]) -> String {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\$?)\{([A-Za-z][A-Za-z0-9_./-]*)\}").expect("the pattern is valid"));
    let filled = PLACEHOLDER.replace_all(text, |found: &Captures<'_>| {
        let (whole, [dollar, name]) = found.extract();
        if !dollar.is_empty() {
            return whole.to_owned();
        }
        let value = values.iter().find(|(known, _)| *known == name);
        value.unwrap_or_else(|| panic!("`{text}` has the unknown placeholder `{whole}`")).1.to_owned()
    });
    filled.into_owned()
}

/// For other programs' variables, such as the loader's, which have no way to escape one.
pub fn replace_variable(text: &str, name: impl fmt::Display, value: &str) -> String {
    text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
}

/// A user's text with variables in it. `$$` is a dollar sign.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Template(Vec<Piece>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Piece {
    Text(String),
    Variable(String),
}

impl Template {
    /// Fills in the variables that `lookup` knows. Their values stay text, whatever they hold.
    pub fn substitute<'a>(&self, lookup: impl Fn(&str) -> Option<&'a str>) -> Self {
        let filled = |piece: &Piece| match piece {
            Piece::Variable(name) => {
                lookup(name).map_or_else(|| piece.clone(), |value| Piece::Text(value.into()))
            }
            Piece::Text(_) => piece.clone(),
        };
        Self(self.0.iter().map(filled).collect())
    }

    /// How many bytes it would have after [`Template::substitute`]; a variable that is left counts by its name.
    pub fn length_with<'a>(&self, lookup: impl Fn(&str) -> Option<&'a str>) -> usize {
        let length = |piece: &Piece| match piece {
            Piece::Text(text) => text.len(),
            Piece::Variable(name) => lookup(name).map_or(name.len(), str::len),
        };
        self.0.iter().map(length).sum()
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    /// The finished text, or the name of the first variable that is left.
    pub fn finish(&self) -> Result<String, String> {
        let text = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => Ok(text.as_str()),
            Piece::Variable(name) => Err(name.clone()),
        });
        text.collect()
    }
}

pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("`${{` has no closing `}}`; `$$` is a dollar sign")]
    Unclosed,
    #[error("`${{{0}}}` is not of the form `${{NAME}}`; defaults go under `args`")]
    NotAName(String),
}

impl FromStr for Template {
    type Err = TemplateError;

    fn from_str(mut text: &str) -> Result<Self, TemplateError> {
        let mut pieces = Vec::new();
        while let Some((before, after)) = text.split_once('$') {
            pieces.push(Piece::Text(before.into()));
            let (piece, rest) = if let Some(braced) = after.strip_prefix('{') {
                let (name, rest) = braced.split_once('}').ok_or(TemplateError::Unclosed)?;
                if !is_variable_name(name) {
                    return Err(TemplateError::NotAName(name.into()));
                }
                (Piece::Variable(name.into()), rest)
            } else {
                match after.split_at(name_length(after)) {
                    ("", rest) => (Piece::Text("$".into()), rest.strip_prefix('$').unwrap_or(rest)),
                    (name, rest) => (Piece::Variable(name.into()), rest),
                }
            };
            pieces.push(piece);
            text = rest;
        }
        pieces.push(Piece::Text(text.into()));
        Ok(Self(pieces))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(&text.replace('$', "$$")),
            Piece::Variable(name) => write!(f, "${{{name}}}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn expand(text: &str, value: &str) -> Result<String, String> {
        text.parse::<Template>()
            .map_err(|error| error.to_string())?
            .substitute(|name| (name == "A").then_some(value))
            .finish()
    }

    #[test]
    fn placeholders_are_filled_once_and_other_braces_stay() {
        let values = [("a", "{b}"), ("b", "2"), ("unused", "")];
        assert_eq!(fill("{a}/{b}{b} ${a} {} {a,b} x{2}", &values), "{b}/22 ${a} {} {a,b} x{2}");
    }

    #[test]
    #[should_panic(expected = "unknown placeholder `{verison}`")]
    fn a_misspelt_placeholder_does_not_stay_in_the_text() {
        fill("v{verison}", &[("version", "1")]);
    }

    #[test]
    fn both_spellings_and_the_escape_work() {
        assert_eq!(expand("${A}b $A/c $$A $5 $", "x").unwrap(), "xb x/c $A $5 $");
        assert_eq!(expand("$Ab", "x"), Err("Ab".into()));
        let refusal = |text| expand(text, "x").unwrap_err();
        assert_eq!(refusal("${A:-y}"), "`${A:-y}` is not of the form `${NAME}`; defaults go under `args`");
        assert_eq!(refusal("${A"), "`${` has no closing `}`; `$$` is a dollar sign");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_value_is_never_expanded_again(value in "[A${}a-c ]{0,12}") {
            let half_done = "${A}:${B}".parse::<Template>().unwrap().substitute(|name| (name == "A").then_some(&value));
            let reread: Template = half_done.to_string().parse().unwrap();
            prop_assert_eq!(reread.substitute(|_| Some("b")).finish().unwrap(), format!("{value}:b"));
        }
    }
}
