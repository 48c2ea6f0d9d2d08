//! rpm's and dnf's rules.

pub mod scripts;
pub mod sources;

use std::cmp::Ordering;

use super::metadata::PackageVersion;

pub fn compare(left: &PackageVersion, right: &PackageVersion) -> Ordering {
    rpm_version::rpm_evr_compare(left.as_str(), right.as_str())
}
