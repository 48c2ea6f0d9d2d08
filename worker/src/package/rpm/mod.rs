//! RHEL and its kin.

pub mod berkeley;
mod cpio;
pub mod database;
pub mod dnf;
pub mod headers;
pub mod index;
pub mod pack;
pub mod register;
pub mod signature;
pub mod unpack;

use gpufile_model::package::PackageVersion;

fn version(epoch: &str, version: &str, release: &str) -> PackageVersion {
    let epoch = if matches!(epoch, "" | "0") { String::new() } else { format!("{epoch}:") };
    let release = if release.is_empty() { String::new() } else { format!("-{release}") };
    format!("{epoch}{version}{release}").as_str().into()
}
