//! Facts about vendors and distros, kept as data in the YAML files beside this one.

mod archives;
mod distros;
mod driver;
mod gpu;
mod releases;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gpufile_oci::{Digest, ImageName};
use serde::Deserialize;
use serde_with::DisplayFromStr;
use serde_with::serde_as;

pub use self::archives::DistroArchive;
use self::distros::{DistroRdma, Sysroot, Toolchain};
pub use self::driver::Driver;
pub use self::gpu::Gpu;
pub use self::releases::{ReleaseDistro, Releases};
use crate::arch::Arch;
use crate::component::Component;
use crate::flavor::Flavor;
use crate::package::{Family, Requirement};
use crate::version::Version;

const FILES: &str = concat!(
    include_str!("../../../data/nvidia.yaml"),
    include_str!("../../../data/distros.yaml"),
    include_str!("../../../data/archives.yaml"),
    include_str!("../../../data/sources.yaml")
);

pub static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| serde_saphyr::from_str(FILES).expect("the built-in catalog is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Catalog {
    pub nvidia: Nvidia,
    pub cuda: Cuda,
    /// The CUDA libraries that cuDNN opens at run time without declaring it.
    pub cudnn_loads: Vec<String>,
    /// The first driver that runs each CUDA series.
    pub drivers: BTreeMap<Version, Driver>,
    /// By compute capability.
    pub gpus: BTreeMap<u32, GpuSupport>,
    /// What each library asks of the hardware, beyond what the CUDA that it was built for does.
    pub library_hardware: BTreeMap<Component, LibraryHardware>,
    /// The headers and stubs that UCX is compiled against.
    pub cuda_sysroot: CudaPackages,
    /// What `devel` takes from the distro.
    pub compilers: PerFamily<DistroPackages>,
    /// What the image's package manager needs to reach NVIDIA's repository.
    pub https: PerFamily<DistroPackages>,
    pub distro_rdma: DistroRdma,
    pub sysroot: Sysroot,
    pub toolchain: Toolchain,
    pub sources: BTreeMap<Component, Source>,
    /// The symbol versions that each release of rdma-core added to its libraries.
    pub rdma_symbol_versions: BTreeMap<Version, Vec<String>>,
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
    /// On these platforms, a distro whose own repository lacks a release gets it from the `lender`'s.
    pub borrowing: Vec<Arch>,
    pub lender: String,
    /// The only folders that have a repository for those platforms.
    pub not_borrowing: Vec<String>,
    /// Where NGC's images keep a component that no package owns.
    pub bundles: BTreeMap<Component, String>,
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

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct LibraryHardware {
    /// From each of these versions on, the oldest compute capability that it runs on.
    pub oldest_gpu: BTreeMap<Version, u32>,
    /// From each of these compute capabilities on, the first version that runs there.
    pub first_version: BTreeMap<u32, Version>,
    /// NVIDIA supports every build on the first driver of its major CUDA version.
    pub any_driver_of_major: bool,
}

/// `{series}` is as in `11-8`, `{dev}` is `dev` or `devel`, and of `a | b` the first that exists is taken.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct CudaPackages {
    pub required: Vec<String>,
    /// Not every release and architecture has these.
    pub optional: Vec<String>,
}

/// A component that we compile, or take from its project's release, and package.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Source {
    pub url: String,
    pub license: String,
    /// How many numbers a whole version has.
    pub version_parts: usize,
    pub checksums: BTreeMap<Version, Digest>,
    /// Other packages that work only with the build they were made with, and so leave with it.
    pub tied: PerFamily<Vec<String>>,
    pub releases: Option<Releases>,
    /// A file goes to the first package that matches it; one that none matches is not shipped.
    pub packages: PerFamily<Vec<OwnPackage>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnPackage {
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
pub struct DistroPackages(#[serde_as(as = "Vec<DisplayFromStr>")] pub Vec<Requirement>);

#[serde_as]
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Patterns(#[serde_as(as = "Vec<DisplayFromStr>")] Vec<glob::Pattern>);

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

/// Whether its distro's repositories may be gone.
pub fn may_be_archived(image: &ImageName) -> bool {
    CATALOG.archived_images.matches(&image.short_name())
}
