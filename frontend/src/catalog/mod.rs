//! Facts about vendors and distros, kept as data in `catalog.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gpufile_llb::Digest;
use serde::Deserialize;
use serde_with::{DisplayFromStr, serde_as};

use crate::components::Component;
use crate::distro::{Family, Requirement};
use crate::image_name::ImageName;
use crate::request::Flavor;
use crate::version::Version;

pub static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("catalog.yaml")).expect("the built-in catalog is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Catalog {
    pub nvidia: Nvidia,
    /// What each flavor adds to the one before it, as in NVIDIA's images.
    pub cuda: BTreeMap<Flavor, CudaPackages>,
    /// What cuDNN opens at run time without declaring it.
    pub cudnn_loads: CudaPackages,
    /// The headers and stubs that UCX is compiled against.
    pub cuda_sysroot: CudaPackages,
    /// What `devel` takes from the distro.
    pub compilers: PerFamily<Wanted>,
    pub distro_rdma: DistroRdma,
    pub sysroot: Sysroot,
    pub toolchain: Toolchain,
    pub sources: BTreeMap<Component, Source>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nvidia {
    pub url: String,
    /// The repository folder by the `ID` in `os-release`.
    pub distros: BTreeMap<String, String>,
    /// Packages of the driver, which belongs to the host and never in an image.
    pub drivers: Patterns,
}

/// `{series}` is as in `11-8`, `{dev}` is `dev` or `devel`, and of `a | b` the first that exists is taken.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CudaPackages {
    pub required: Vec<String>,
    /// Not every release and architecture has these.
    pub optional: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DistroRdma {
    pub runtime: PerFamily<Wanted>,
    pub devel: PerFamily<Wanted>,
    pub sysroot: PerFamily<Wanted>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sysroot {
    pub install: PerFamily<Wanted>,
    /// Of those and all that they depend on, the ones with headers and libraries to compile against.
    pub keep: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Toolchain {
    pub image: ImageName,
    pub compiler: Wanted,
    pub dnf: Wanted,
    /// Dependencies that only serve compiling for the toolchain image itself.
    pub skip: Patterns,
}

/// A component that we compile.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Source {
    pub url: String,
    pub license: String,
    /// How many numbers a whole version has.
    pub version_parts: usize,
    pub checksums: BTreeMap<Version, Digest>,
    /// A file goes to the first package that matches it; one that none matches is not shipped.
    pub packages: PerFamily<Vec<CompiledPackage>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompiledPackage {
    pub name: String,
    /// The first flavor that has it; all do by default.
    pub flavor: Option<Flavor>,
    /// It exists only when the image has CUDA.
    #[serde(default)]
    pub cuda: bool,
    /// Patterns in which `{lib}` is the library folder and `*` also matches `/`.
    pub files: Vec<String>,
    #[serde(default)]
    pub needs: Vec<String>,
    /// The distros' names for the same contents.
    #[serde(default)]
    pub replaces: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PerFamily<T> {
    deb: T,
    rpm: T,
}

impl<T> PerFamily<T> {
    pub fn get(&self, family: Family) -> &T {
        match family {
            Family::Deb => &self.deb,
            Family::Rpm => &self.rpm,
        }
    }
}

/// Distro packages, in Debian's syntax for both families.
#[serde_as]
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Wanted(#[serde_as(as = "Vec<DisplayFromStr>")] pub Vec<Requirement>);

#[serde_as]
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Patterns(#[serde_as(as = "Vec<DisplayFromStr>")] Vec<glob::Pattern>);

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}
