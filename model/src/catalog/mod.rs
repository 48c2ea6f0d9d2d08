//! Facts about vendors and distros, kept as data in `data/`.

mod archives;
mod distros;
mod driver;
mod gpu;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gpufile_oci::ImageName;
use serde::Deserialize;

pub use self::archives::DistroArchive;
use self::distros::{Sysroot, Toolchain};
pub use self::driver::Driver;
pub use self::gpu::Gpu;
use crate::arch::Arch;
use crate::flavor::Flavor;
use crate::lists::{DistroPackages, Patterns, PerFamily};
use crate::version::Version;

const FILES: &str = concat!(
    include_str!("../../../data/nvidia.yaml"),
    include_str!("../../../data/distros.yaml"),
    include_str!("../../../data/archives.yaml")
);

pub static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| serde_saphyr::from_str(FILES).expect("the built-in catalog is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Catalog {
    pub nvidia: Nvidia,
    pub cuda: Cuda,
    /// The first driver that runs each CUDA series.
    pub drivers: BTreeMap<Version, Driver>,
    /// By compute capability.
    pub gpus: BTreeMap<u32, GpuSupport>,
    /// The headers and stubs that a component which uses CUDA is compiled against.
    pub cuda_sysroot: CudaPackages,
    /// What `devel` takes from the distro.
    pub compilers: PerFamily<DistroPackages>,
    /// What the image's package manager needs to reach NVIDIA's repository.
    pub https: PerFamily<DistroPackages>,
    pub sysroot: Sysroot,
    pub toolchain: Toolchain,
    pub archives: Vec<DistroArchive>,
    /// The images, as `NAME:TAG`, that may be of a distro in `archives`.
    pub archived_images: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Nvidia {
    pub url: String,
    /// The repository folder by the `ID` in `os-release`.
    pub distros: BTreeMap<String, String>,
    /// Packages of the driver, which belongs to the host and never in an image.
    pub drivers: Patterns,
    /// The file name of the signing key, unless the folder is in `own_keys`.
    pub keys: PerFamily<String>,
    pub own_keys: BTreeMap<String, String>,
    pub machine_learning: FrozenRepository,
    /// On these platforms, a distro whose own repository lacks a release gets it from the `fallback_distro`'s.
    pub borrowing: Vec<Arch>,
    pub fallback_distro: String,
    /// The only folders that have a repository for those platforms.
    pub not_borrowing: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FrozenRepository {
    pub url: String,
    pub key: String,
    pub last_cuda: Version,
    /// The distros' folders that it has.
    pub folders: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Cuda {
    /// What each flavor adds to the one before it, as in NVIDIA's images.
    pub flavors: BTreeMap<Flavor, CudaFlavor>,
    /// CUDA 8 has no metapackages.
    pub flavors_of_8: BTreeMap<Flavor, CudaFlavor>,
    pub compat: String,
    /// What `cuda.libraries` can name, each with the libraries that it loads.
    pub libraries: BTreeMap<String, Vec<String>>,
    /// The package of the library `{name}` that each flavor adds.
    pub library_packages: BTreeMap<Flavor, String>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct CudaFlavor {
    pub tools: CudaPackages,
    /// The part that `cuda.libraries` takes the place of.
    pub libraries: CudaPackages,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuSupport {
    /// The first CUDA series.
    pub from: Version,
    /// The last major version.
    pub until: Option<u32>,
}

/// `{series}` is as in `11-8`, `{dev}` is `dev` or `devel`, and of `a | b` the first that exists is taken.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct CudaPackages {
    pub required: Vec<String>,
    /// Not every release and architecture has these.
    pub optional: Vec<String>,
}

/// Whether its distro's repositories may be gone.
pub fn may_be_archived(image: &ImageName) -> bool {
    CATALOG.archived_images.matches(&image.short_name())
}
