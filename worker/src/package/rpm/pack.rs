//! Makes an rpm of files that we package ourselves.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use goblin::elf::Elf;
use goblin::elf::symver::VER_FLG_BASE;
use gpufile_model::arch::Arch;
use gpufile_model::package::{Operator, Relation};
use rpm::{BuildConfig, CompressionType, Dependency, FileOptions, PackageBuilder};

use crate::fs::under;
use crate::package::Parcel;

pub fn pack(parcel: &Parcel) -> Result<Vec<u8>> {
    let Parcel { record, license, made, arch, .. } = parcel;
    let (version, release) =
        record.version.as_str().split_once('-').context("our versions have a release")?;
    let summary = format!("{}, {made} by gpufile", record.name);
    let mut builder = PackageBuilder::new(&record.name, version, license, arch.rpm(), &summary);
    builder
        .using_config(BuildConfig::v4().source_date(0u32).compression(CompressionType::None))
        .release(release);
    builder.provides(Dependency::eq(format!("{}({})", record.name, isa(*arch)), record.version.as_str()));
    for provided in &record.provides {
        builder.provides(dependency(provided));
    }
    for required in record.requires.iter().flat_map(|requirement| requirement.0.first()) {
        builder.requires(dependency(required));
    }
    for file in parcel.files {
        let source = under(parcel.root, Path::new(file));
        let metadata = source.symlink_metadata()?;
        if metadata.is_symlink() {
            builder.with_symlink(FileOptions::symlink(file, fs::read_link(source)?.to_string_lossy()))?;
            continue;
        }
        let contents = fs::read(source)?;
        for library in provided_libraries(&contents) {
            builder.provides(Dependency::any(library));
        }
        let options = FileOptions::new(file).permissions((metadata.permissions().mode() & 0o777) as u16);
        builder.with_file_contents(
            contents,
            if file.starts_with("/etc/") { options.config().noreplace() } else { options },
        )?;
    }
    let mut bytes = Vec::new();
    builder.build()?.write(&mut bytes)?;
    Ok(bytes)
}

fn dependency(relation: &Relation) -> Dependency {
    match relation.limit(Operator::Exactly) {
        Some(version) => Dependency::eq(&relation.name, version.as_str()),
        None => Dependency::any(&relation.name),
    }
}

fn isa(arch: Arch) -> &'static str {
    match arch {
        Arch::Amd64 => "x86-64",
        Arch::Arm64 => "aarch-64",
        Arch::Ppc64le => "ppc-64",
    }
}

/// The names by which the distro's packages ask for a library and its symbol versions.
fn provided_libraries(contents: &[u8]) -> Vec<String> {
    let Ok(elf) = Elf::parse(contents) else { return Vec::new() };
    let Some(soname) = elf.soname else { return Vec::new() };
    let definitions =
        elf.verdef.iter().flat_map(|section| section.iter()).filter(|d| d.vd_flags & VER_FLG_BASE == 0);
    let versions =
        definitions.filter_map(|definition| elf.dynstrtab.get_at(definition.iter().next()?.vda_name));
    [""].into_iter().chain(versions).map(|version| format!("{soname}({version})(64bit)")).collect()
}
