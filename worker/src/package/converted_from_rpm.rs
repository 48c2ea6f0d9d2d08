//! NVIDIA's rpms as debs, for a deb distro on a platform for which NVIDIA has only rpms.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use gpufile_model::arch::Arch;
use gpufile_model::nvidia::library;
use gpufile_model::package::{Alternatives, Dependency, Family, IndexEntry, PackageMetadata, PackageVersion};

use super::manifest::Manifest;
use super::{deb, rpm};
use crate::fs::Tree;

/// Where rpms have their system libraries. Unpacking treats it as a link to the deb distro's folder.
pub const RPM_LIBRARIES: &str = "/usr/lib64";

pub fn as_debs(index: Vec<IndexEntry>) -> Vec<IndexEntry> {
    let own: HashSet<String> = index.iter().map(|package| package.record.name.clone()).collect();
    // The rest is libraries and programs that every base has, or that a metapackage brings.
    let translate = |Dependency { name, bound }: &Dependency| match (name.as_str(), bound) {
        ("gcc-c++", _) => Some(Dependency::any("build-essential")),
        (name, _) if !own.contains(name) => None,
        (name, None) => Some(Dependency::any(deb_name(name))),
        (name, Some(bound)) => {
            Some(Dependency::new(deb_name(name), bound.relation, deb_version(&bound.version)))
        }
    };
    let as_deb = |IndexEntry { record, download, signed_by, .. }| {
        let requires = record
            .requires
            .iter()
            .filter_map(|Alternatives(any)| Some(translate(any.first()?)?.into()))
            .collect();
        let record = PackageMetadata {
            name: deb_name(&record.name),
            version: deb_version(&record.version),
            requires,
            provides: Vec::new(),
        };
        IndexEntry { record, download, converted_from_rpm: true, signed_by }
    };
    index.into_iter().map(as_deb).collect()
}

fn deb_name(name: &str) -> String {
    library::runtime_deb(name).map_or_else(|| name.replace("-devel", "-dev"), str::to_owned)
}

fn deb_version(version: &PackageVersion) -> PackageVersion {
    version.as_str().replace(".cuda", "+cuda").as_str().into()
}

/// As [`Family::unpack`], from an rpm to the deb that `record` describes.
pub fn unpack(
    package: &Path,
    record: &PackageMetadata,
    arch: Arch,
    tree: &mut Tree,
) -> Result<(Manifest, Vec<u8>)> {
    let (Manifest { listing, rpm: for_rpm, .. }, _) = rpm::unpack::unpack(package, tree)?;
    let libraries = Family::Deb.library_directory(arch);
    let for_debian = |body: &str| {
        let programs = ["/usr/sbin/update-alternatives", "/usr/sbin/alternatives"];
        programs.iter().fold(body.replace(RPM_LIBRARIES, &libraries), |body, rpms| {
            body.replace(rpms, "update-alternatives")
        })
    };
    let scriptlets: Vec<_> =
        for_rpm.scriptlets.iter().map(|scriptlet| (scriptlet.kind, for_debian(&scriptlet.body))).collect();
    let metadata_package = deb::pack::metadata_package(record, arch, &listing, &scriptlets, tree.root())?;
    Ok((Manifest { listing, ..Manifest::default() }, metadata_package))
}
