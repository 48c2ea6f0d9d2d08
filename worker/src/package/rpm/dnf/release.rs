//! What a base's rpm database says of its distro: the release, and which repositories are its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::settings::Repository;
use super::variables::Variables;

/// The first of these that a package provides makes it the release package, as it does for dnf.
const RELEASE_NAMES: [&str; 5] = [
    "system-release(releasever)",
    "system-release",
    "distribution-release(releasever)",
    "distribution-release",
    "redhat-release",
];
/// What the distros call the repositories that no system is without.
const CORE_IDS: [&str; 5] = ["amazonlinux", "amzn2-core", "base", "fedora", "updates"];
const CORE_WORDS: [&str; 2] = ["appstream", "baseos"];

pub struct Release {
    pub variables: Variables,
    /// Of the release package and its kin, such as `rocky-repos` beside `rocky-release`.
    files: Vec<PathBuf>,
}

/// What `rpm --query` prints of the database in a folder. Finding nothing is no failure.
pub fn query(database: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
    let output = Command::new("rpm").arg("--dbpath").arg(database).arg("--query").args(arguments).output();
    Ok(String::from_utf8_lossy(&output.context("cannot run rpm in the toolchain image")?.stdout).into_owned())
}

impl Release {
    /// `os_version` serves if no package says which release this is.
    pub fn read(database: &Path, os_version: &str) -> Result<Self> {
        let format = "--queryformat=[%{=NAME}\t%{=VERSION}\t%{PROVIDENAME}\t%{PROVIDEVERSION}\n]";
        let provided = query(database, [format, "--whatprovides"].iter().chain(&RELEASE_NAMES))?;
        let (package, variables) = release_in(&provided, os_version);
        let files = match package.and_then(|name| name.split('-').next()) {
            Some(distro) => query(database, ["--all", "--list", "--", &format!("{distro}-*")])?,
            None => String::new(),
        };
        Ok(Self { variables, files: files.lines().map(PathBuf::from).collect() })
    }

    pub fn ships(&self, file: &Path) -> bool {
        self.files.iter().any(|shipped| shipped == file)
    }

    /// Whether no build may go on without it. A company's mirror has another host, and perhaps another
    /// file and id, but it keeps the distro's key or the names of its folders.
    pub fn depends_on(&self, repository: &Repository) -> bool {
        // A subscription's plug-in leaves these behind, beside the public ones that a container uses.
        if repository.option("sslclientcert").is_some() {
            return false;
        }
        let names = repository.addresses().chain([repository.id.as_str()]).join(" ").to_lowercase();
        let mut words = names.split(|c: char| !c.is_ascii_alphanumeric());
        let is_core =
            CORE_IDS.contains(&repository.id.as_str()) || words.any(|word| CORE_WORDS.contains(&word));
        let is_shipped =
            |key: &str| self.files.iter().any(|file| file.file_name() == Path::new(key).file_name());
        let is_distros = self.ships(&repository.file) || repository.items("gpgkey").any(is_shipped);
        is_core || (is_distros && repository.flag("skip_if_unavailable") != Some(true))
    }
}

/// The release package's name and its variables, from lines of package, version, provided name and version.
fn release_in<'a>(provided: &'a str, os_version: &str) -> (Option<&'a str>, Variables) {
    let rows: Vec<[&str; 4]> = provided.lines().filter_map(|line| line.split('\t').collect_array()).collect();
    let providing = |wanted: &str| rows.iter().find(|[_, _, name, _]| *name == wanted).copied();
    let release = RELEASE_NAMES.into_iter().find_map(providing);
    let releasever = match release {
        Some([package, version, name, stated]) if package == name || stated.is_empty() => version,
        Some([.., stated]) => stated,
        None => os_version.split('.').next().unwrap_or_default(),
    };
    let mut variables = Variables::default();
    variables.set("releasever", releasever);
    for part in ["releasever_major", "releasever_minor"] {
        if let Some([.., stated]) = providing(&format!("system-release({part})")) {
            variables.set(part, stated);
        }
    }
    (release.map(|[package, ..]| package), variables)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::package::rpm::dnf::ini;

    #[test]
    fn the_release_package_sets_the_variables() {
        let parts = |provided: &str| {
            release_in(&provided.replace(' ', "\t"), "9.4")
                .1
                .expand("$releasever|$releasever_major|$releasever_minor")
        };
        let rhel = "redhat-release 10.1 system-release 10.1-1\nredhat-release 10.1 system-release(releasever) 10\n\
            redhat-release 10.1 system-release(releasever_minor) 1";
        assert_eq!(parts(rhel), "10|10|1");
        assert_eq!(
            parts("system-release 2023.5.20240708 system-release 2023.5.20240708-1"),
            "2023.5.20240708|2023|5.20240708"
        );
        assert_eq!(parts("centos-release 6 redhat-release "), "6|6|");
        assert_eq!(parts("no package provides system-release"), "9|9|");
    }

    #[test]
    fn the_distros_own_repositories_are_known_behind_any_mirror() {
        let files = ["/etc/yum.repos.d/stock.repo", "/etc/pki/rpm-gpg/RPM-GPG-KEY-distro"];
        let release = Release { variables: Variables::default(), files: files.map(PathBuf::from).into() };
        for (file, section, is_needed) in [
            ("stock", "[extras]\nbaseurl=https://corp/x", true),
            ("corp", "[corp-7]\nbaseurl=https://corp/x\ngpgkey=https://corp/RPM-GPG-KEY-distro", true),
            ("corp", "[corp-9]\nbaseurl=https://corp/9/AppStream/x86_64/os\ngpgcheck=0", true),
            ("ubi", "[ubi-9-baseos-rpms]\nskip_if_unavailable=1", true),
            ("stock", "[fedora-cisco-openh264]\nskip_if_unavailable=True", false),
            ("redhat", "[rhel-9-for-x86_64-baseos-rpms]\nsslclientcert=/etc/pki/entitlement/1.pem", false),
            ("epel", "[epel]\ngpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-EPEL-9", false),
        ] {
            let (id, options) = ini::parse(section).unwrap().pop().unwrap();
            let repository = Repository { id, file: format!("/etc/yum.repos.d/{file}.repo").into(), options };
            assert_eq!(release.depends_on(&repository), is_needed, "{section}");
        }
    }
}
