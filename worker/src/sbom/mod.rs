//! The bill of materials: the finished image's package database, joined with what we know of each
//! download.

mod document;
mod licences;

use std::fs;
use std::path::Path;

use anyhow::Result;
use gpufile_model::component::Component;
use gpufile_model::download::Download;
use gpufile_model::package::{Family, PackageFile};
use gpufile_model::protocol::SbomJob;
use gpufile_model::protocol::paths::SBOM_FILE;
use gpufile_model::resolution::{Build, PackageRole, Prebuilt, Resolved};
use gpufile_model::timestamp::Timestamp;
use gpufile_model::version::Version;
use packageurl::PackageUrl;

use self::document::{Document, Package, Purpose, Relation};
use crate::package::{Base, Installed, Terms};

/// How a package got into the image.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Base,
    Distro(&'a Download),
    Nvidia(&'a Download),
    Ours(Upstream<'a>),
}

/// What we make a component's packages of: its source, or its release packages.
#[derive(Clone, Copy)]
struct Upstream<'a> {
    component: Component,
    version: &'a Version,
    file: &'a Download,
    purpose: Purpose,
}

pub fn run(job: &SbomJob, image: &Path, out: &Path) -> Result<()> {
    Ok(fs::write(out.join(SBOM_FILE), describe(job, &Base::read(image)?)?)?)
}

fn describe(job: &SbomJob, image: &Base) -> Result<String> {
    let Resolved { base, selection, .. } = &job.resolved;
    let mut document = Document::default();
    let of_purpose = |purpose, name: &str| Package {
        name: name.into(),
        primary_package_purpose: Some(purpose),
        ..Package::default()
    };
    let subject =
        document.add(&of_purpose(Purpose::Container, &format!("gpufile image for {}", selection.platform)));
    let base = Package { checksum: base.digest, ..of_purpose(Purpose::Container, &base.name.qualified()) };
    let base = document.add(&base);
    document.relate(&subject, Relation::DescendantOf, &base);

    let mut contents = Vec::new();
    if !image.os.id.is_empty() {
        let version_info = Some(image.os.version.clone());
        contents.push(
            document.add(&Package { version_info, ..of_purpose(Purpose::OperatingSystem, &image.os.id) }),
        );
    }
    for archive in &selection.archives {
        let package_url = Some(generic_url(archive.name(), &archive.download)?.to_string());
        let package = Package { package_url, ..of_purpose(Purpose::Archive, archive.name()) };
        contents.push(document.add(&package.downloaded(&archive.download)));
    }
    for installed in image.described_packages()? {
        let origin = origin(job, &installed);
        let package = package(&installed, origin, image, &mut document)?;
        let id = document.add(&package);
        match origin {
            Origin::Base => document.relate(&base, Relation::Contains, &id),
            Origin::Ours(upstream) => {
                let upstream = Package { license_declared: package.license_declared, ..upstream.package()? };
                let upstream = document.add(&upstream);
                document.relate(&id, Relation::GeneratedFrom, &upstream);
            }
            Origin::Distro(_) | Origin::Nvidia(_) => {}
        }
        contents.push(id);
    }
    contents.iter().for_each(|id| document.relate(&subject, Relation::Contains, id));
    Ok(document.finish(&subject, job.created.unwrap_or_else(Timestamp::now)))
}

fn origin<'a>(job: &'a SbomJob, installed: &Installed) -> Origin<'a> {
    let Resolved { selection, distro, .. } = &job.resolved;
    // A base can hold a namesake for another architecture.
    if ![selection.platform.deb(), selection.platform.rpm(), "all", "noarch"]
        .contains(&&*installed.architecture)
    {
        return Origin::Base;
    }
    let is_it = |file: &PackageFile| {
        file.name == installed.name && selection.family.compare(&file.version, &installed.version).is_eq()
    };
    let compiled = selection.builds.iter().find(|build| build.packages.contains(&installed.name));
    let compiled = compiled.map(|Build { component, version, source, .. }| Upstream {
        component: *component,
        version,
        file: source,
        purpose: Purpose::Source,
    });
    let makes_it = |release: &&Prebuilt| release.packages.iter().any(|made| made.name == installed.name);
    let released =
        selection.prebuilt.iter().find(makes_it).map(|Prebuilt { component, version, asset, .. }| Upstream {
            component: *component,
            version,
            file: asset,
            purpose: Purpose::Archive,
        });
    if let Some(upstream) = compiled.or(released) {
        return Origin::Ours(upstream);
    }
    match selection.package_files(distro).find(|(_, file)| is_it(file)) {
        Some((PackageRole::Nvidia, file)) => Origin::Nvidia(&file.download),
        Some((PackageRole::Distro, file)) => Origin::Distro(&file.download),
        Some((PackageRole::Sysroot, _)) | None => Origin::Base,
    }
}

fn package(installed: &Installed, origin: Origin, image: &Base, document: &mut Document) -> Result<Package> {
    let catalog_terms = match origin {
        Origin::Ours(upstream) => Some(Terms::Tag(upstream.component.source().license.clone())),
        _ => None,
    };
    let terms = catalog_terms.as_ref().or(installed.terms.as_ref());
    let package = Package {
        name: installed.name.clone(),
        version_info: Some(installed.version.to_string()),
        supplier: installed
            .maker
            .as_ref()
            .map(|maker| format!("Organization: {}", maker.replace('<', "(").replace('>', ")"))),
        license_declared: terms.and_then(|terms| document.licences.expression(terms)),
        package_url: Some(package_url(installed, origin, image)?),
        ..Package::default()
    };
    Ok(match origin {
        Origin::Distro(download) | Origin::Nvidia(download) => package.downloaded(download),
        Origin::Base | Origin::Ours(_) => package,
    })
}

fn package_url(installed: &Installed, origin: Origin, Base { os, family, .. }: &Base) -> Result<String> {
    let mut url = PackageUrl::new(family.to_string(), &installed.name)?;
    let is_nvidias = installed.maker.iter().any(|maker| maker.to_lowercase().contains("nvidia"));
    url.with_namespace(match origin {
        Origin::Base if family.is_own_version(&installed.version) => "gpufile",
        Origin::Base if is_nvidias && !installed.maker.iter().any(|maker| maker.contains("debian.org")) => {
            "nvidia"
        }
        Origin::Nvidia(_) => "nvidia",
        Origin::Ours(_) => "gpufile",
        Origin::Base | Origin::Distro(_) if os.id.is_empty() => "unknown",
        Origin::Base | Origin::Distro(_) => &os.id,
    })?;
    let (epoch, version) = match (family, installed.version.as_str().split_once(':')) {
        (Family::Rpm, Some((epoch, version))) => (epoch, version),
        _ => ("", installed.version.as_str()),
    };
    url.with_version(version)?;
    let distro = if os.id.is_empty() { String::new() } else { format!("{}-{}", os.id, os.version) };
    let source = installed.source.as_deref().unwrap_or_default();
    for (key, value) in
        [("arch", &*installed.architecture), ("distro", &distro), ("epoch", epoch), ("upstream", source)]
    {
        if !value.is_empty() {
            url.add_qualifier(key, value.to_owned())?;
        }
    }
    Ok(url.to_string())
}

impl Upstream<'_> {
    fn package(self) -> Result<Package> {
        let (name, version) = (self.component.to_string(), self.version.to_string());
        let package = Package {
            package_url: Some(generic_url(&name, self.file)?.with_version(version.clone())?.to_string()),
            name,
            version_info: Some(version),
            primary_package_purpose: Some(self.purpose),
            ..Package::default()
        };
        Ok(package.downloaded(self.file))
    }
}

fn generic_url(name: &str, download: &Download) -> Result<PackageUrl<'static>> {
    let mut url = PackageUrl::new("generic", name.to_owned())?;
    if let Some(address) = download.url.public() {
        url.add_qualifier("download_url", address.to_owned())?;
    }
    url.add_qualifier("checksum", download.sha256.to_string())?;
    Ok(url)
}
