//! The shape of `data/checks.yaml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::arch::Arch;
use crate::component::Component;
use crate::lists::Patterns;

pub static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../data/checks.yaml")).expect("the built-in facts are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Facts {
    /// A file for any other machine is a GPU kernel or firmware.
    pub processors: Vec<Processor>,
    /// glibc's loader.
    pub interpreters: BTreeMap<Arch, PathBuf>,
    /// Paths that are not looked at, nor into.
    pub unchecked: Patterns,
    /// Paths of helpers and plug-ins, whose hosts arrange what they load and often do without them.
    pub private: Patterns,
    /// Names of files that NVIDIA's packages install without what they need.
    pub optional: Patterns,
    /// What the toolkit's files may need although their packages do not say so.
    pub undeclared: Patterns,
    /// What conda leaves to the system, for programs that draw.
    pub desktop: Patterns,
    /// Interpreters' libraries, which are loaded before any library that needs them.
    pub hosts: Patterns,
    /// The driver's libraries, which the container runtime brings from the host.
    pub driver: Patterns,
    /// What else it brings on some hosts, but an image may also have.
    pub injected: Patterns,
    /// Libraries whose soname begins with CUDA's major version.
    pub numbered_like_cuda: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Processor {
    /// As in a platform.
    pub name: String,
    /// As in an ELF header.
    pub machine: u16,
    pub bits: u8,
    /// The 32-bit machine whose programs it also runs.
    pub companion: Option<u16>,
    /// What the path of a file for it says, if the file is meant for another machine.
    pub words: Vec<String>,
}

impl Facts {
    pub fn processor(&self, arch: Arch) -> &Processor {
        let platform = arch.platform();
        let named = self.processors.iter().find(|processor| processor.name == platform.architecture());
        named.expect("the facts have every platform")
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The component that a file, or a library's name, is part of.
pub fn component_of(file: &Path) -> Option<Component> {
    let name = file_name(file);
    let named = Component::iter().find(|component| component.definition().verify.files.matches(&name));
    let in_toolkit = file.to_string_lossy().starts_with("/usr/local/cuda").then_some(Component::CUDA);
    named.or(in_toolkit)
}
