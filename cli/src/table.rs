//! The form in which commands print facts.

use std::fmt::Display;

use itertools::Itertools;

pub fn table(rows: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>) -> String {
    rows.into_iter().map(|(key, value)| format!("{:<10} {value}", key.as_ref())).join("\n")
}
