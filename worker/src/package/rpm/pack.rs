//! Makes an rpm of files that we package ourselves.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::package::{Dependency, Operator};
use rpm::{BuildConfig, CompressionType, FileOptions, PackageBuilder};

use crate::elf::Binary;
use crate::fs::under;
use crate::package::PackageSpec;

pub fn pack(spec: &PackageSpec) -> Result<Vec<u8>> {
    let PackageSpec { record, license, made, arch, .. } = spec;
    let (version, release) =
        record.version.as_str().split_once('-').context("our versions have a release")?;
    let summary = format!("{}, {made} by gpufile", record.name);
    let mut builder = PackageBuilder::new(&record.name, version, license, arch.rpm(), &summary);
    builder
        .using_config(BuildConfig::v4().source_date(0u32).compression(CompressionType::None))
        .release(release);
    builder.provides(rpm::Dependency::eq(
        format!("{}({})", record.name, arch.rpm_isa()),
        record.version.as_str(),
    ));
    for provided in &record.provides {
        builder.provides(dependency(provided));
    }
    for required in record.requires.iter().flat_map(|requirement| requirement.0.first()) {
        builder.requires(dependency(required));
    }
    for file in spec.files {
        let source = under(spec.root, Path::new(file));
        let metadata = source.symlink_metadata()?;
        if metadata.is_symlink() {
            builder.with_symlink(FileOptions::symlink(file, fs::read_link(source)?.to_string_lossy()))?;
            continue;
        }
        for library in provided_libraries(&File::open(&source)?) {
            builder.provides(rpm::Dependency::any(library));
        }
        let options = FileOptions::new(file).permissions((metadata.permissions().mode() & 0o777) as u16);
        builder.with_file_contents(
            fs::read(source)?,
            if file.starts_with("/etc/") { options.config().noreplace() } else { options },
        )?;
    }
    let mut bytes = Vec::new();
    builder.build()?.write(&mut bytes)?;
    Ok(bytes)
}

fn dependency(relation: &Dependency) -> rpm::Dependency {
    match relation.limit(Operator::Exactly) {
        Some(version) => rpm::Dependency::eq(&relation.name, version.as_str()),
        None => rpm::Dependency::any(&relation.name),
    }
}

/// The names by which the distro's packages ask for a library and its symbol versions.
fn provided_libraries(file: &File) -> Vec<String> {
    let Some(Binary { soname: Some(soname), versions, .. }) = Binary::read(file) else { return Vec::new() };
    let symbol_versions = versions.iter().skip(1).map(String::as_str);
    [""].into_iter().chain(symbol_versions).map(|version| format!("{soname}({version})(64bit)")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_provides_its_soname_and_its_symbol_versions() {
        // This program is linked statically, so another has to say where libc is.
        let maps = std::process::Command::new("cat").arg("/proc/self/maps").output().unwrap();
        let maps = String::from_utf8(maps.stdout).unwrap();
        let libc = maps.split_whitespace().find(|word| word.ends_with("/libc.so.6")).unwrap();
        let provided = provided_libraries(&File::open(libc).unwrap());
        assert_eq!(provided[0], "libc.so.6()(64bit)");
        assert!(provided.contains(&"libc.so.6(GLIBC_2.17)(64bit)".to_owned()));
        assert!(provided[1..].iter().all(|name| name.starts_with("libc.so.6(GLIBC_")), "{provided:?}");
    }
}
