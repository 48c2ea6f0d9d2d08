//! Where a step finds its mounts.

use crate::arch::Arch;

/// A step has the images whose logins it may use in folders of this one.
pub const LOGIN_IMAGES: &str = "/login-images";
pub const BASE_MOUNT: &str = "/base";
/// In the step's result.
pub const SBOM_FILE: &str = "sbom.spdx.json";
/// The name of a release's file in the step's input.
pub const ASSET: &str = "asset";
pub const BINARY: &str = "/gpufile";
pub const JOB_FOLDER: &str = "/job";
pub const JOB_FILE: &str = "job.json";
/// The step's result.
pub const OUT: &str = "/out";
/// In [`OUT`], from a step that resolves.
pub const OUTCOME_FILE: &str = "outcome.json";
/// A second result of unpacking, for registration.
pub const MANIFESTS: &str = "/receipts";
/// A third, from a package that is spread over two layers.
pub const LARGEST_FILE: &str = "/largest";
/// A cache of files by checksum.
pub const DOWNLOADS: &str = "/downloads";
/// Files by checksum from `gpufile vendor`. Where it is mounted, nothing is downloaded.
pub const VENDORED: &str = "/vendored";
/// A cache for apt or dnf.
pub const INDEXES: &str = "/indexes";
/// The filesystem that the step reads.
pub const INPUT: &str = "/input";
pub const TEMPORARY: &str = "/tmp";

/// Steps that run in the user's image have their mounts here, out of any package's way.
pub const IN_IMAGE_FILES: &str = "/.gpufile/files";
pub const IN_IMAGE_TEMPORARY: &str = "/.gpufile/tmp";
pub const REGISTER_SCRIPT: &str = "register.sh";

pub fn base(arch: Arch) -> String {
    format!("/bases/{}", arch.deb())
}

/// Where a later step finds a layer's [`MANIFESTS`].
pub fn manifests(layer: usize) -> String {
    format!("/layers/{layer}")
}
