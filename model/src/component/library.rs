//! The part of a definition for a library in NVIDIA's repository.
//!
//! In a name, `{major}` is the library's major version, `{cuda}` is CUDA's, and `{lib}` the system's library directory.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::lists::PerFamily;
use crate::version::Version;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Library {
    /// How the names of its packages and files start, in lower case.
    pub prefixes: Vec<String>,
    /// By the first version that has these names. An earlier version is not offered.
    pub packages: BTreeMap<Version, PackageNames>,
    /// Patterns for the packages that work only at one version together.
    #[serde(default)]
    pub companions: Vec<String>,
    /// Patterns for the packages that have one name for every CUDA release, and the release in their version.
    #[serde(default)]
    pub for_every_cuda: Vec<String>,
    /// Those that it opens at run time without declaring it, as `cuda.libraries` names them.
    #[serde(default)]
    pub cuda_libraries: Vec<String>,
    /// Where its packages put it, if the loader does not look there.
    pub library_directory: Option<String>,
    /// The links that let a compiler find it in `devel`, and their targets. A package's own come first.
    #[serde(default)]
    pub devel_links: BTreeMap<String, String>,
    /// How the headers start that are installed as `NAME_vMAJOR.h`. Not every package links `NAME.h` to them.
    pub versioned_headers: Option<String>,
    /// What it asks of the hardware, beyond what the CUDA that it was built for does.
    #[serde(default)]
    pub hardware: Hardware,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageNames {
    pub runtime: PerFamily<String>,
    pub devel: PerFamily<String>,
    /// They have the first three numbers of its version.
    #[serde(default)]
    pub metapackages: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Hardware {
    /// From each of these versions on, the oldest compute capability that it runs on. `0` is every version.
    pub oldest_gpu: BTreeMap<Version, u32>,
    /// From each of these compute capabilities on, the first version that runs there.
    pub first_version: BTreeMap<u32, Version>,
    /// NVIDIA supports every build on the first driver of its major CUDA version.
    pub any_driver_of_major: bool,
    /// Programs seldom do without it, so a base's copy is judged even if the recipe does not name it.
    pub is_essential: bool,
}

impl Library {
    pub fn names_of(&self, version: &Version) -> Option<&PackageNames> {
        self.packages.range(..=version).next_back().map(|(_, names)| names)
    }

    pub fn owns(&self, name: &str) -> bool {
        let starts_with = |prefix: &String| {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        self.prefixes.iter().any(starts_with)
    }

    /// Tells its own packages from those of plug-ins that are named after it.
    pub fn is_own_package(&self, name: &str) -> bool {
        let mut rests = self.prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix));
        rests.any(|rest| rest.chars().next().is_none_or(|next| next.is_ascii_digit()))
    }
}
