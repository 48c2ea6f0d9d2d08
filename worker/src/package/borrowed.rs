//! NVIDIA's rpms as debs, for a deb distro on a platform for which NVIDIA has only rpms.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use gpufile_model::arch::Arch;
use gpufile_model::nvidia::library;
use gpufile_model::package::{Available, Family, PackageVersion, Record, Relation, Requirement};

use super::receipt::Receipt;
use super::{deb, rpm};
use crate::fs::Tree;

/// Where rpms have their system libraries. Unpacking treats it as a link to the deb distro's folder.
pub const RPM_LIBRARIES: &str = "/usr/lib64";

pub fn as_debs(index: Vec<Available>) -> Vec<Available> {
    let own: HashSet<String> = index.iter().map(|package| package.record.name.clone()).collect();
    // The rest is libraries and programs that every base has, or that a metapackage brings.
    let translate = |Relation { name, bound }: &Relation| match (name.as_str(), bound) {
        ("gcc-c++", _) => Some(Relation::any("build-essential")),
        (name, _) if !own.contains(name) => None,
        (name, None) => Some(Relation::any(deb_name(name))),
        (name, Some(bound)) => {
            Some(Relation::new(deb_name(name), bound.relation, deb_version(&bound.version)))
        }
    };
    let as_deb = |Available { record, download, signed_by, .. }| {
        let requires = record
            .requires
            .iter()
            .filter_map(|Requirement(any)| Some(translate(any.first()?)?.into()))
            .collect();
        let record = Record {
            name: deb_name(&record.name),
            version: deb_version(&record.version),
            requires,
            provides: Vec::new(),
        };
        Available { record, download, borrowed: true, signed_by }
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
pub fn unpack(package: &Path, record: &Record, arch: Arch, tree: &mut Tree) -> Result<(Receipt, Vec<u8>)> {
    let (Receipt { listing, rpm: for_rpm, .. }, _) = rpm::unpack::unpack(package, tree)?;
    let libraries = Family::Deb.library_directory(arch);
    let for_debian = |body: &str| {
        let programs = ["/usr/sbin/update-alternatives", "/usr/sbin/alternatives"];
        programs.iter().fold(body.replace(RPM_LIBRARIES, &libraries), |body, rpms| {
            body.replace(rpms, "update-alternatives")
        })
    };
    let scriptlets: Vec<_> =
        for_rpm.scriptlets.iter().map(|scriptlet| (scriptlet.moment, for_debian(&scriptlet.body))).collect();
    let hollow = deb::pack::hollow(record, arch, &listing, &scriptlets, tree.root())?;
    Ok((Receipt { listing, ..Receipt::default() }, hollow))
}
