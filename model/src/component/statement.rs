//! The variables and labels in which an image says which versions it has.

use gpufile_oci::ImageConfig;
use serde::{Deserialize, Serialize};

use super::Component;
use crate::version::Version;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub component: Component,
    pub name: String,
    pub value: String,
    pub is_label: bool,
}

impl Statement {
    pub fn all(config: &ImageConfig) -> Vec<Self> {
        let made = |(component, name, is_label): (Component, &str, bool)| {
            let value = if is_label { config.label(name) } else { config.env(name) };
            Some(Self { component, name: name.into(), value: value?.into(), is_label })
        };
        names().filter_map(made).collect()
    }

    /// The component that a variable or label of this name is about.
    pub fn subject(name: &str) -> Option<Component> {
        names().find(|(_, known, _)| *known == name).map(|(component, ..)| component)
    }

    pub fn version(&self) -> Option<Version> {
        version_in(self.value.trim_start_matches(|c: char| !c.is_ascii_digit()), self.component)
    }

    /// Besides versions, images have such as `cu124`. A value without a number says nothing.
    pub fn fits(&self, version: &Version) -> bool {
        let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
        let is_series = digits(&self.value) == digits(&version.series().to_string());
        is_series || self.version().is_none_or(|stated| agree(&stated, version))
    }

    pub fn replace(&self, config: &mut ImageConfig, version: &Version) {
        match self.is_label {
            true => config.set_label(&self.name, &version.to_string()),
            false => config.set_env(&self.name, &version.to_string()),
        }
    }
}

/// Each variable, then each label, with its component and whether it is a label.
fn names() -> impl Iterator<Item = (Component, &'static str, bool)> {
    let variables =
        Component::iter().filter_map(|it| Some((it, it.definition().variable.as_deref()?, false)));
    let labels = Component::iter().filter_map(|it| Some((it, it.definition().label.as_deref()?, true)));
    variables.chain(labels)
}

/// The version at the start of a value.
pub(super) fn version_in(value: &str, component: Component) -> Option<Version> {
    // NGC's images have such as `8.9.7.29+cuda12.2` and `2.29.stable.20260109`.
    let numbers = value.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let version: Version = numbers.trim_end_matches('.').parse().ok()?;
    // NGC's images put a build number after CUDA's three.
    Some(if component == Component::CUDA { version.shortened(3) } else { version })
}

/// Whether two versions are the same as far as both go. A file's name, a package and a variable each tell more or less.
pub fn agree(one: &Version, other: &Version) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
