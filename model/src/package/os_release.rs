//! Which distro an image says it is.

use std::collections::HashMap;
use std::fmt;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct OsRelease {
    pub id: String,
    pub like: Vec<String>,
    pub version: String,
}

impl OsRelease {
    pub fn parse(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let fields: HashMap<_, _> =
            pairs.map(|(key, value)| (key, value.trim().trim_matches(['"', '\'']))).collect();
        let field = |key| fields.get(key).copied().unwrap_or_default();
        let like = field("ID_LIKE").split_whitespace().map(Into::into).collect();
        Self { id: field("ID").into(), like, version: field("VERSION_ID").into() }
    }
}

impl fmt::Display for OsRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.id.is_empty() {
            f.write_str("a distro without os-release")
        } else {
            write!(f, "{} {}", self.id, self.version)
        }
    }
}
