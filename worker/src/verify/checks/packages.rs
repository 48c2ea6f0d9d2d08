//! The package database has each entry of a recipe's `packages`.

use std::path::Path;

use anyhow::Result;
use gpufile_model::checks::{Check, Finding};
use gpufile_model::package::{Dependency, Family, PackageMetadata, PackageVersion};
use gpufile_model::request_error::listed;

use crate::fs::Root;
use crate::package::Base;

const REMEDY: &str =
    "run `gpufile lock --update packages` if there is a lock; otherwise install it in a RUN step";

pub fn check(root: Root, packages: &[Dependency]) -> Result<Vec<Finding>> {
    if packages.is_empty() {
        return Ok(Vec::new());
    }
    let image = Base::read(root.0)?;
    let mut findings = Vec::new();
    for wanted in packages {
        let versions = versions(&image, &wanted.name)?;
        let is_installed = versions.iter().any(|version| allows(wanted, version, image.family));
        if is_installed || image.installed.iter().any(|record| provides(record, wanted, image.family)) {
            continue;
        }
        let problem = match &wanted.bound {
            Some(bound) if !versions.is_empty() => {
                format!("is installed at {}, and the recipe asks for {}", listed(versions), bound.version)
            }
            _ => "is among the recipe's `packages`, and is not installed".to_owned(),
        };
        findings.push(Check::Package.found(Path::new(&wanted.name), problem, REMEDY));
    }
    Ok(findings)
}

/// To apt, a name may end in an architecture, or in a word that stands for the image's.
fn versions(image: &Base, name: &str) -> Result<Vec<PackageVersion>> {
    let Some((name, architecture)) = name.split_once(':').filter(|_| image.family == Family::Deb) else {
        let named = image.installed.iter().filter(|record| record.name == name);
        return Ok(named.map(|record| record.version.clone()).collect());
    };
    let fits = |its: &str| its == architecture || its == "all" || ["any", "native"].contains(&architecture);
    let packages = image.described_packages()?.into_iter();
    let named = packages.filter(|package| package.name == name && fits(&package.architecture));
    Ok(named.map(|package| package.version).collect())
}

/// dnf may take a version without its epoch.
fn allows(wanted: &Dependency, version: &PackageVersion, family: Family) -> bool {
    let bare = version.as_str().split_once(':').filter(|_| family == Family::Rpm);
    wanted.allows(version, family) || bare.is_some_and(|(_, bare)| wanted.allows(&bare.into(), family))
}

/// The versions of what an rpm provides are not read.
fn provides(record: &PackageMetadata, wanted: &Dependency, family: Family) -> bool {
    let by_name = Dependency::any(&wanted.name);
    record.name != wanted.name
        && record.satisfies(if family == Family::Rpm { &by_name } else { wanted }, family)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_deb_counts_by_its_name_its_architecture_or_what_it_provides() {
        let image = tempfile::tempdir().unwrap();
        let status = "\
            Package: mawk\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1.3-2\nProvides: awk\n\n\
            Package: zlib1g\nStatus: install ok installed\nArchitecture: i386\nVersion: 1:1.2-1\n\n\
            Package: jq\nStatus: deinstall ok config-files\nArchitecture: amd64\nVersion: 1.6-1\n";
        fs::create_dir_all(image.path().join("var/lib/dpkg")).unwrap();
        fs::write(image.path().join("var/lib/dpkg/status"), status).unwrap();
        let problems = |wanted: &[Dependency]| -> Vec<_> {
            check(Root(image.path()), wanted)
                .unwrap()
                .iter()
                .map(|it| format!("{} {}", it.file, it.problem))
                .collect()
        };
        let exactly = |version: &str| Dependency::exactly("mawk", version.into());
        assert_eq!(problems(&["mawk", "awk", "mawk:any", "zlib1g:i386"].map(Dependency::any)), [""; 0]);
        assert_eq!(problems(&[exactly("1.3-2")]), [""; 0]);
        assert_eq!(
            problems(&[exactly("1.3-1"), Dependency::any("jq"), Dependency::any("mawk:i386")]),
            [
                "mawk is installed at 1.3-2, and the recipe asks for 1.3-1",
                "jq is among the recipe's `packages`, and is not installed",
                "mawk:i386 is among the recipe's `packages`, and is not installed",
            ]
        );
    }

    #[test]
    fn an_rpm_may_be_named_without_its_epoch_and_release_but_never_at_another_version() {
        let exactly = |name, version: &str| Dependency::exactly(name, version.into());
        let version = PackageVersion::from("1:4.2.1-11.el8");
        for (wanted, is_allowed) in [("4.2.1", true), ("1:4.2.1-11.el8", true), ("4.2.1-10.el8", false)] {
            assert_eq!(allows(&exactly("make", wanted), &version, Family::Rpm), is_allowed, "{wanted}");
        }
        let provided = ["make", "gmake"].map(Dependency::any).into();
        let record =
            PackageMetadata { name: "make".into(), version, requires: Vec::new(), provides: provided };
        assert!(provides(&record, &exactly("gmake", "4.2.1"), Family::Rpm));
        assert!(!provides(&record, &exactly("make", "4.3"), Family::Rpm));
    }
}
