//! All that an image is made of: the result of resolving a request.

mod packaged;
pub mod satisfaction;
mod setup;

use itertools::chain;
use serde::{Deserialize, Serialize};

pub use self::packaged::{Build, CudaSysroot, Prebuilt};
use self::satisfaction::BaseFacts;
pub use self::setup::{ENTRYPOINT, Setup};
use crate::arch::Arch;
use crate::component::{Component, Versions};
use crate::download::Download;
use crate::layout::Layout;
use crate::package::{Dependency, Family, ImageFile, PackageFile, PackageMetadata};
use crate::pinned_image::PinnedImage;
use crate::request_error::RequestError;
use crate::tags::{Extraction, Rebuild};

/// All that planning needs for one platform. Nothing in it can change behind its checksum.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolved {
    pub base: PinnedImage,
    /// The deleted image that `base` and part of the stack stand in for.
    pub rebuild: Option<Rebuild>,
    pub selection: Selection,
    pub distro: DistroFiles,
    /// Only if something is compiled.
    pub toolchain: Option<Toolchain>,
}

impl Resolved {
    /// Whether the base had to be rebuilt or repaired.
    pub fn replaces_base(&self) -> bool {
        self.rebuild.is_some() || !self.selection.source_overrides.is_empty()
    }

    /// Every file that a build of it downloads.
    pub fn downloads(&self) -> impl Iterator<Item = &Download> {
        let packages = self.selection.package_files(&self.distro).map(|(_, file)| file);
        let compiler = self.toolchain.iter().flat_map(|toolchain| &toolchain.files);
        chain!(
            packages.chain(compiler).map(|file| &file.download),
            self.selection.archives.iter().map(|archive| &archive.download),
            self.selection.builds.iter().map(|build| &build.source),
            self.selection.prebuilt.iter().map(|prebuilt| &prebuilt.asset),
        )
    }
}

/// Why a resolution has a package.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PackageRole {
    Nvidia,
    Distro,
    /// Compiled against, and not installed.
    Sysroot,
}

/// Our own choices for one platform.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub platform: Arch,
    pub family: Family,
    /// Not every lock has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<BaseFacts>,
    pub layout: Layout,
    /// Only the distro's rpms can lose it: `rpm --justdb` would record our packages' files as installed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub omits_documentation: bool,
    pub versions: Versions,
    /// In the order of installation.
    pub nvidia: Vec<NvidiaPackage>,
    pub archives: Vec<Archive>,
    pub builds: Vec<Build>,
    pub prebuilt: Vec<Prebuilt>,
    /// The base's packages that ours take the place of.
    pub remove: Vec<String>,
    /// Written over the base before anything else.
    pub source_overrides: Vec<ImageFile>,
    pub setup: Setup,
    /// About its fallbacks, for the builds from a lock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<RequestError>,
}

impl Selection {
    /// Every package that is downloaded for the image's platform.
    pub fn package_files<'a>(
        &'a self,
        distro: &'a DistroFiles,
    ) -> impl Iterator<Item = (PackageRole, &'a PackageFile)> {
        let headers = self.builds.iter().flat_map(|build| &build.cuda).flat_map(|cuda| &cuda.files);
        chain!(
            self.nvidia.iter().map(|package| (PackageRole::Nvidia, &package.file)),
            chain(&distro.dependencies, &distro.user_packages).map(|file| (PackageRole::Distro, file)),
            chain(headers, &distro.sysroot).map(|file| (PackageRole::Sysroot, file)),
        )
    }

    /// The names of the packages that we make.
    pub fn own_packages(&self) -> impl Iterator<Item = &String> {
        let prebuilt = self.prebuilt.iter().flat_map(|prebuilt| &prebuilt.packages);
        self.builds.iter().flat_map(|build| &build.packages).chain(prebuilt.map(|record| &record.name))
    }

    /// The source archive or release that a component's packages are made from.
    pub fn upstream_file(&self, component: Component) -> Option<&Download> {
        let source = self.builds.iter().find(|build| build.component == component).map(|build| &build.source);
        source.or(self
            .prebuilt
            .iter()
            .find(|release| release.component == component)
            .map(|release| &release.asset))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NvidiaPackage {
    /// What brought it in; none for the recipe's `packages`.
    pub component: Option<Component>,
    #[serde(flatten)]
    pub file: PackageFile,
    /// The deb that it becomes, if the file is another distro's rpm.
    pub converted_from_rpm: Option<PackageMetadata>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    #[serde(flatten)]
    pub download: Download,
    pub extract: Vec<Extraction>,
}

impl Archive {
    pub fn name(&self) -> &str {
        self.download.url.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DistroFiles {
    /// What our packages need.
    pub dependencies: Vec<PackageFile>,
    /// The recipe's `packages`, which may need ours.
    pub user_packages: Vec<PackageFile>,
    pub sysroot: Vec<PackageFile>,
    /// As [`Selection::warnings`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<RequestError>,
    /// What the request needs, and apt or dnf found under another name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provided: Vec<Dependency>,
}

/// An image for the builder's own architecture, and packages to unpack over it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Toolchain {
    pub platform: Arch,
    pub image: PinnedImage,
    pub layout: Layout,
    pub files: Vec<PackageFile>,
}
