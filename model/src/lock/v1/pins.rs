//! What a lock says a request resolved to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gpufile_oci::{Digest, ImageName};
use indexmap::IndexMap;

use super::convert::{Written, choice, object};
use super::files::{
    Archive, Dependency, Download, Extraction, ImageFile, NvidiaPackage, PackageFile, PackageMetadata,
    PinnedImage,
};
use super::requests::{Flavor, Request};
use super::text::{ImagePath, Known, PackageName};
use crate::arch::Arch;
use crate::component::Component;
use crate::lock::validate::check_components;
use crate::timestamp::Timestamp;
use crate::version::Version;
use crate::{layout, lock, package, request_error, resolution, tags};

object!(Entry for lock::Entry {
    "request" => request: Request,
    "changed" or default => changed: Option<Timestamp>,
    "pins" => pins: Pins,
    "when-rebuilt" or default => when_rebuilt: Option<Pins>,
});

impl Entry {
    /// What messages call it.
    pub fn heading(&self) -> String {
        format!("the entry for {} on {}", self.request.base, self.request.platform)
    }
}

object!(Pins for lock::Pins {
    "base" => base: PinnedImage,
    "rebuild" or default => rebuild: Option<Rebuild>,
    "stack" or default => selection: Option<Selection>,
    "distro" or default => distro: DistroFiles,
});

object!(Selection for resolution::Selection {
    "platform" => platform: Known<Arch>,
    "family" => family: Family,
    "base" or default => base: Option<BaseFacts>,
    "layout" => layout: Layout,
    "omits_documentation" or default => omits_documentation: bool,
    "versions" => versions: BTreeMap<Known<Component>, Version>,
    "vendor" => nvidia: Vec<NvidiaPackage>,
    "archives" => archives: Vec<Archive>,
    "builds" => builds: Vec<SourceBuild>,
    "prebuilt" => prebuilt: Vec<Prebuilt>,
    "remove" => remove: Vec<PackageName>,
    "repairs" => source_overrides: Vec<ImageFile>,
    "setup" => setup: Setup,
    "warnings" or default => warnings: Vec<Warning>,
} checked by check_components);

choice!(Family for package::Family { "deb" => Deb, "rpm" => Rpm });

object!(BaseFacts for resolution::satisfaction::BaseFacts {
    "distro" or default => distro: Option<String>,
    "holds" or default => holds: BTreeMap<Known<Component>, Version>,
    "packages" or default => packages: BTreeMap<String, Option<package::PackageVersion>>,
    "provided" or default => provided: Vec<Dependency>,
});

object!(Layout for layout::Layout {
    "links" => links: BTreeMap<ImagePath<PathBuf>, ImagePath<PathBuf>>,
    "filters" => filters: Vec<PathFilter>,
});

choice!(PathFilter for layout::PathFilter {
    "exclude" => Exclude(pattern: String),
    "include" => Include(pattern: String),
});

object!(SourceBuild for resolution::Build {
    "component" => component: Known<Component>,
    "version" => version: Version,
    "source" => source: Download,
    "configure" => configure: Vec<String>,
    "cuda" => cuda: Option<CudaSysroot>,
    "packages" => packages: Vec<PackageName>,
});

object!(CudaSysroot for resolution::CudaSysroot {
    "version" => version: Version,
    "files" => files: Vec<PackageFile>,
    "borrowed" => converted_from_rpm: bool,
});

object!(Prebuilt for resolution::Prebuilt {
    "component" => component: Known<Component>,
    "version" => version: Version,
    "asset" => asset: Download,
    "packages" => packages: Vec<PackageMetadata>,
});

object!(Setup for resolution::Setup {
    "links" => links: BTreeMap<ImagePath, String>,
    "files" => files: Vec<ImageFile>,
    "needs_https" => needs_https: bool,
    "cuda" or default => cuda: Option<Version>,
    "toolkit_builds" or default => toolkit_builds: BTreeMap<String, package::PackageVersion>,
    "left_to_distro" or default => left_to_distro: Vec<Known<Component>>,
});

object!(#[derive(Default)] DistroFiles for resolution::DistroFiles {
    "before" => dependencies: Vec<PackageFile>,
    "after" => user_packages: Vec<PackageFile>,
    "sysroot" => sysroot: Vec<PackageFile>,
    "warnings" or default => warnings: Vec<Warning>,
    "provided" or default => provided: Vec<Dependency>,
});

object!(Warning for request_error::RequestError {
    "key" => key: WarningKey,
    "message" => message: String,
});

choice!(WarningKey for request_error::Key {
    "Base" => Base,
    "Flavor" => Flavor,
    "Driver" => Driver,
    "Gpus" => Gpus,
    "Component" => Component(component: Known<Component>),
    "Packages" => Packages,
    "Package" => Package(name: String),
    "Env" => Env(name: String),
});

object!(Rebuild for tags::Rebuild {
    "tag" => tag: String,
    "base" => base: ImageName,
    "flavor" => flavor: Flavor,
    "cuda" => cuda: Version,
    "env" => env: IndexMap<String, String>,
    "labels" => labels: BTreeMap<String, String>,
    "packages" => packages: Vec<Dependency>,
    "repositories" => repositories: Vec<Repository>,
    "downloads" => downloads: Vec<LooseFile>,
    "loader_paths" => loader_paths: BTreeMap<String, Vec<String>>,
    "links" => links: BTreeMap<String, String>,
    "entrypoint" => entrypoint: bool,
});

object!(Repository for package::NvidiaRepository {
    "url" => url: String,
    "key" => key: String,
    "file" => file: String,
});

object!(LooseFile for tags::LooseFile {
    "url" => url: String,
    "sha256" => sha256: Digest,
    "extract" => extract: Option<Vec<Extraction>>,
});

object!(Toolchain for resolution::Toolchain {
    "platform" => platform: Known<Arch>,
    "image" => image: PinnedImage,
    "layout" => layout: Layout,
    "files" => files: Vec<PackageFile>,
});
