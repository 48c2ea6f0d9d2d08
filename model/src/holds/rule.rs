//! The rules that keep an image's own package manager from moving its components.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::component::Component;

pub const ANY_VERSION: &str = "*";

/// In the order of their precedence. All but the last also keep a package as it is, once it is installed.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    /// What is installed, which may be any version.
    Hold,
    /// The only build that an install may choose.
    Take,
    /// The build to choose, for those of the names that have it.
    Prefer,
    /// Builds that an install must not choose.
    Refuse,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    pub component: Component,
    pub verb: Verb,
    /// A glob.
    pub name: String,
    /// A glob in a refusal; otherwise a whole version, or [`ANY_VERSION`] in a hold.
    pub version: String,
}

impl Rule {
    pub fn new(component: Component, verb: Verb, name: impl ToString, version: impl ToString) -> Self {
        Self { component, verb, name: name.to_string(), version: version.to_string() }
    }

    pub fn line(&self) -> String {
        format!("{} {} {} {}\n", self.component, self.verb, self.name, self.version)
    }

    /// None for a comment.
    pub fn parse(line: &str) -> Option<Self> {
        let (component, verb, name, version) = line.split_whitespace().collect_tuple()?;
        Some(Self::new(component.parse().ok()?, verb.parse().ok()?, name, version))
    }

    /// Whether it leaves a name only one version, so that another such rule would contradict it.
    pub fn is_exclusive(&self) -> bool {
        self.verb <= Verb::Take && self.version != ANY_VERSION
    }
}

/// What one build adds to its base's rules.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Holds {
    pub rules: Vec<Rule>,
    /// The components whose rules in the base no longer apply.
    pub lifted: Vec<Component>,
}

impl Holds {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.lifted.is_empty()
    }

    pub fn with_inherited(&self, inherited: &str) -> Vec<Rule> {
        let inherited = inherited.lines().filter_map(Rule::parse);
        let inherited = inherited.filter(|rule| !self.lifted.contains(&rule.component));
        let all = self.rules.iter().cloned().chain(inherited).sorted_by_key(|rule| rule.verb);
        let subject = |rule: &Rule| if rule.is_exclusive() { rule.name.clone() } else { rule.line() };
        all.unique_by(subject).collect()
    }
}
