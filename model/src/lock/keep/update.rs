//! What the user allows to move.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::component::Component;
use crate::lock::lock_keys::LockKey;
use crate::request_error::suggestion;

/// What `--update` can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Base,
    Component(Component),
    /// The distro's, and the recipe's `packages`.
    Packages,
    Toolchain,
}

const OTHER_PARTS: [(&str, Part); 3] =
    [("base", Part::Base), ("packages", Part::Packages), ("toolchain", Part::Toolchain)];

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let other = OTHER_PARTS.iter().find(|(name, _)| *name == text).map(|&(_, part)| part);
        other.or(text.parse().ok().map(Self::Component)).ok_or_else(|| {
            let known = Component::names().chain(OTHER_PARTS.map(|(name, _)| name));
            format!("`{text}` is nothing that a lock pins; {}", suggestion(text, known))
        })
    }
}

/// The parts whose pins may move.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Update(pub BTreeSet<Part>);

impl Update {
    pub fn everything() -> Self {
        Self(Component::iter().map(Part::Component).chain(OTHER_PARTS.map(|(_, part)| part)).collect())
    }

    pub fn moves(&self, part: Part) -> bool {
        self.0.contains(&part)
    }

    pub fn touches(&self, lock_key: &LockKey) -> bool {
        self.0.iter().any(|part| match part {
            Part::Base | Part::Packages => true,
            Part::Component(component) => {
                lock_key.requirements.iter().any(|all| all.components.contains_key(component))
            }
            Part::Toolchain => false,
        })
    }
}
