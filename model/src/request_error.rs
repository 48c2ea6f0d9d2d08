//! Faults in what the user asked for, as opposed to failures of the machine or the network.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::component::Component;

/// A part of a request. Only the recipe knows its line, so that moving it changes no cache key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Base,
    Flavor,
    Driver,
    Gpus,
    Component(Component),
    Packages,
    Package(String),
    Env(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestError {
    pub key: Key,
    pub message: String,
}

impl RequestError {
    pub fn new(key: impl Into<Key>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }

    pub fn on(self, platform: Arch) -> Self {
        Self { message: format!("on {platform}, {}", self.message), ..self }
    }
}

impl From<Component> for Key {
    fn from(component: Component) -> Self {
        Self::Component(component)
    }
}

impl fmt::Display for RequestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for RequestError {}

/// A value, and what the user should hear about how it was found.
pub struct Warned<T> {
    pub value: T,
    pub warnings: Vec<RequestError>,
    /// What it had to do without, that a server may have again another time.
    pub missing: Vec<String>,
}

/// The items with commas between them, or `none`.
pub fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    Some(items.into_iter().join(", ")).filter(|list| !list.is_empty()).unwrap_or_else(|| "none".to_owned())
}

/// How to go on from a mistyped name: the nearest known one or, if none is near, all of them.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    /// Comparing takes the product of two lengths.
    const MAX_COMPARED: usize = 64;
    const MAX_LISTED: usize = 50;
    let known = known.into_iter().collect_vec();
    let fold = |name: &str| name.chars().take(MAX_COMPARED).collect::<String>().to_lowercase();
    let distance = |name: &str| strsim::osa_distance(&fold(typed), &fold(name));
    match known.iter().min_by_key(|name| (distance(name), !name.starts_with(typed))) {
        Some(nearest) if distance(nearest) <= nearest.len().div_ceil(3) || nearest.starts_with(typed) => {
            format!("did you mean `{nearest}`?")
        }
        _ => {
            let more = (known.len() > MAX_LISTED).then_some(&"...");
            format!("known: {}", listed(known.iter().take(MAX_LISTED).chain(more)))
        }
    }
}
