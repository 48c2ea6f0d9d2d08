//! The things that a recipe can name. Each is a definition in `components/`.

mod definition;
mod library;
mod releases;
mod source;
pub mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use gpufile_oci::ImageConfig;
use itertools::Itertools;
use serde_with::{DeserializeFromStr, SerializeDisplay};

pub use self::definition::Definition;
pub use self::library::Library;
pub use self::releases::{ReleaseDistro, Releases};
pub use self::source::{OfDistro, OwnPackage, Source};
use crate::version::{Version, VersionReq};

/// The name and text of each file in `components/`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

static DEFINITIONS: LazyLock<BTreeMap<Component, Definition>> = LazyLock::new(|| {
    let read = |(file, text): &(&'static str, &str)| {
        let component = Component(file.strip_suffix(".yaml")?);
        let definition = serde_saphyr::from_str(text);
        Some((component, definition.unwrap_or_else(|error| panic!("components/{file}: {error}"))))
    };
    FILES.iter().filter_map(read).collect()
});

static BUILD_ORDER: LazyLock<Vec<Component>> = LazyLock::new(|| {
    in_dependency_order(Component::names().map(Component).collect(), Component::dependencies)
});

/// A handle on a definition. They compare by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Component(&'static str);

pub type Versions = BTreeMap<Component, Version>;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a component")]
pub struct UnknownComponent(pub String);

impl Component {
    pub const CUDA: Self = Self("cuda");

    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        FILES.iter().filter_map(|(file, _)| file.strip_suffix(".yaml"))
    }

    /// All of them, each after those that it depends on.
    pub fn iter() -> impl Iterator<Item = Self> + Clone {
        BUILD_ORDER.iter().copied()
    }

    /// Those in NVIDIA's repository beside CUDA.
    pub fn libraries() -> impl Iterator<Item = (Self, &'static Library)> + Clone {
        Self::iter().filter_map(|component| Some((component, component.library()?)))
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn definition(self) -> &'static Definition {
        &DEFINITIONS[&self]
    }

    pub fn library(self) -> Option<&'static Library> {
        self.definition().nvidia.as_ref()
    }

    pub fn is_from_nvidia(self) -> bool {
        self.definition().source.is_none()
    }

    /// Panics if it [is from NVIDIA](Self::is_from_nvidia).
    pub fn source(self) -> &'static Source {
        self.definition().source.as_ref().expect("only a component with a source is packaged")
    }

    /// The scripts beside its definition, by what follows its name: `sh` for `NAME.sh`.
    pub fn scripts(self) -> BTreeMap<&'static str, &'static str> {
        let own = |&(file, text): &(&'static str, &'static str)| {
            let (name, ending) = file.split_once('.')?;
            (name == self.0 && ending != "yaml").then_some((ending, text))
        };
        FILES.iter().filter_map(own).collect()
    }

    /// What it requires or uses. Each of NVIDIA's libraries is built for one CUDA.
    pub fn dependencies(self) -> Vec<Self> {
        let Definition { requires, uses, nvidia, .. } = self.definition();
        let cuda = nvidia.as_ref().map(|_| Self::CUDA);
        requires.keys().chain(uses).copied().chain(cuda).collect()
    }

    /// Those, and theirs.
    pub fn all_dependencies(self) -> Vec<Self> {
        let with_theirs = |dependency: Self| dependency.all_dependencies().into_iter().chain([dependency]);
        self.dependencies().into_iter().flat_map(with_theirs).unique().collect()
    }

    pub fn uses_cuda(self) -> bool {
        self.dependencies().contains(&Self::CUDA)
    }

    /// The keys of its map form in a recipe.
    pub fn options(self) -> Vec<&'static str> {
        let mut options = vec!["version"];
        if self == Self::CUDA {
            options.extend(["libraries", "static", "compat"]);
        }
        if let Some(source) = &self.definition().source {
            options.extend(source.releases.as_ref().map(|_| "from"));
            options.extend(["url", "sha256"]);
            options.extend(source.takes_configure.then_some("configure"));
        }
        options
    }

    /// The component that one of NVIDIA's packages is part of.
    pub fn owning(package: &str) -> Self {
        let owner = Self::libraries().find(|(_, library)| library.owns(package));
        owner.map_or(Self::CUDA, |(component, _)| component)
    }

    /// The version that an image says it has, in the way that NVIDIA's and ours do.
    pub fn version_in(self, config: &ImageConfig) -> Option<Version> {
        let Definition { variable, label, .. } = self.definition();
        let stated = match label {
            Some(label) => config.label(label),
            None => config.env(variable.as_ref()?),
        };
        statement::version_in(stated?, self)
    }

    /// Whether these words, on a base that has the component, only stand for the base's version. A fuller
    /// flavor implies them, so they bind no other target.
    pub fn takes_any_of_base(self, wanted: &VersionReq) -> bool {
        self == Self::CUDA && *wanted == VersionReq::Latest
    }

    pub fn versions_in(config: &ImageConfig) -> Versions {
        Self::iter().filter_map(|component| Some((component, component.version_in(config)?))).collect()
    }
}

/// The items in their order, except that each waits for its dependencies.
fn in_dependency_order<T: Copy + PartialEq + fmt::Debug>(
    mut waiting: Vec<T>,
    dependencies: impl Fn(T) -> Vec<T>,
) -> Vec<T> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |item: &T| dependencies(*item).iter().all(|dependency| ordered.contains(dependency));
        let Some(place) = waiting.iter().position(is_ready) else {
            panic!("there is a circle among the dependencies of {waiting:?}");
        };
        ordered.push(waiting.remove(place));
    }
    ordered
}

impl FromStr for Component {
    type Err = UnknownComponent;

    fn from_str(text: &str) -> Result<Self, UnknownComponent> {
        Self::names().find(|name| *name == text).map(Self).ok_or_else(|| UnknownComponent(text.to_owned()))
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}
