//! What a lock says was asked for.

use std::collections::BTreeMap;

use gpufile_oci::{Digest, ImageName, Platform};

use super::convert::{Written, choice, object};
use super::files::Dependency;
use super::text::{Known, Url};
use crate::arch::Arch;
use crate::catalog::{Driver, Gpu};
use crate::component::Component;
use crate::version::VersionReq;
use crate::{flavor, lock, request};

object!(Build for lock::Build {
    "target" or default => target: Option<String>,
    "args" or default => args: BTreeMap<String, String>,
    "platforms" or default => platforms: Vec<Platform>,
    "contexts" or default => contexts: Vec<String>,
});

object!(Request for lock::LockKey {
    "base" => base: ImageName,
    "contents" or default => requirements: Option<Requirements>,
    "platform" => platform: Platform,
});

object!(Requirements for request::Requirements {
    "flavor" => flavor: Flavor,
    "platforms" => platforms: Vec<Known<Arch>>,
    "components" => components: BTreeMap<Known<Component>, ComponentRequest>,
    "packages" => packages: Vec<Dependency>,
    "driver" or default => driver: Option<Driver>,
    "gpus" or default => gpus: Vec<Known<Gpu>>,
});

object!(ComponentRequest for request::ComponentRequest {
    "version" => version: Known<VersionReq>,
    "from" or default => from: Option<Origin>,
    "url" or default => url: Option<Url>,
    "sha256" or default => sha256: Option<Digest>,
    "configure" or default => configure: Vec<String>,
    "libraries" or default => libraries: Option<Vec<String>>,
    "static" or default => keep_static: Option<bool>,
    "compat" or default => compat: Option<bool>,
});

choice!(Flavor for flavor::Flavor { "base" => Base, "runtime" => Runtime, "devel" => Devel });
choice!(Origin for request::Origin { "release" => Release, "source" => Source });
