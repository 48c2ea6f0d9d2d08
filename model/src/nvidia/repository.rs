//! NVIDIA's package repositories, and which of their builds go with a CUDA release.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::package::{Family, IndexEntry, NvidiaRepository, OsRelease, PackageVersion};
use crate::request_error::RequestError;
use crate::template::fill;
use crate::version::Version;

/// What NVIDIA's addresses call a distro, such as `ubuntu2004`, if it serves its kind at all.
pub fn folder(os: &OsRelease) -> Option<String> {
    let distros = &CATALOG.nvidia.distros;
    // Rebuilds of RHEL share its version numbers; other derived distros have their own.
    let folder = distros.get(&os.id).or_else(|| distros.get(os.like.iter().find(|like| *like == "rhel")?))?;
    let mut numbers = os.version.split('.');
    let (major, minor) = (numbers.next()?, numbers.next().unwrap_or_default());
    Some(fill(folder, &[("major", major), ("minor", minor)]))
}

pub fn cuda_repository(folder: &str, family: Family, arch: Arch) -> NvidiaRepository {
    let nvidia = &CATALOG.nvidia;
    let key = nvidia.own_keys.get(folder).unwrap_or(nvidia.keys.get(family));
    NvidiaRepository {
        url: address(&nvidia.url, folder, family, arch),
        key: key.clone(),
        file: family.repository_file("cuda"),
    }
}

pub fn machine_learning_repository(folder: &str, family: Family, arch: Arch) -> NvidiaRepository {
    let frozen = &CATALOG.nvidia.machine_learning;
    NvidiaRepository {
        url: address(&frozen.url, folder, family, arch),
        key: frozen.key.clone(),
        file: family.repository_file("nvidia-ml"),
    }
}

pub fn is_machine_learning(url: &str) -> bool {
    let template = &CATALOG.nvidia.machine_learning.url;
    template.split_once("{distro}").is_some_and(|(start, _)| url.starts_with(start))
}

fn address(template: &str, folder: &str, family: Family, arch: Arch) -> String {
    let arch = if (family, arch) == (Family::Deb, Arch::Ppc64le) { arch.deb() } else { arch.nvidia() };
    fill(template, &[("distro", folder), ("arch", arch)])
}

/// A repository whose index has been read.
pub struct Source {
    pub repository: NvidiaRepository,
    /// The key that signed it, in binary OpenPGP.
    pub key: Vec<u8>,
}

/// All of NVIDIA's packages for one distro and platform.
pub struct Repository {
    pub family: Family,
    /// The repositories among their origins that the image's own package manager can use.
    pub sources: Vec<Source>,
    /// The addresses that turned out to have no repository.
    pub absent: Vec<String>,
    /// About the entries that could not be read.
    pub warnings: Vec<RequestError>,
    /// Each name's builds, oldest first.
    packages: BTreeMap<String, Vec<IndexEntry>>,
}

impl Repository {
    pub fn new(family: Family) -> Self {
        Self {
            family,
            sources: Vec::new(),
            absent: Vec::new(),
            warnings: Vec::new(),
            packages: BTreeMap::new(),
        }
    }

    /// Of two entries for one build, the first usable one is kept.
    pub fn extend(&mut self, index: Vec<IndexEntry>) {
        for package in index {
            self.packages.entry(package.record.name.clone()).or_default().push(package);
        }
        for builds in self.packages.values_mut() {
            builds.sort_by_key(|build| build.download.is_err());
            builds.sort_by(|a, b| self.family.compare(&a.record.version, &b.record.version));
            builds.dedup_by(|later, earlier| later.record.version == earlier.record.version);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.packages.contains_key(name)
    }

    /// Oldest first.
    pub fn named(&self, name: &str) -> &[IndexEntry] {
        self.packages.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &IndexEntry> {
        self.packages.values().flatten()
    }
}

/// How well a build suits a CUDA release, worst first, by how many minor releases lie between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CudaMatch {
    /// Built for a later minor release. From CUDA 11 that runs, but it may need a later driver.
    NewerMinor(Reverse<u32>),
    /// Built for this release or an earlier one.
    Compatible(Reverse<u32>),
}

impl CudaMatch {
    pub const WORST: Self = Self::NewerMinor(Reverse(u32::MAX));
    pub const BEST: Self = Self::Compatible(Reverse(0));
}

/// None if the build cannot work with this release.
pub fn fit(build: &PackageVersion, cuda: &Version) -> Option<CudaMatch> {
    build.cuda_tag().map_or(Some(CudaMatch::BEST), |tag| fit_of_tag(&tag, cuda))
}

pub fn fit_of_tag(tag: &Version, cuda: &Version) -> Option<CudaMatch> {
    let compatible = tag.major() == cuda.major() && (cuda.major() >= 11 || tag.minor() == cuda.minor());
    let distance = Reverse(tag.minor().abs_diff(cuda.minor()));
    compatible.then_some(if tag.minor() <= cuda.minor() {
        CudaMatch::Compatible(distance)
    } else {
        CudaMatch::NewerMinor(distance)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_distro_finds_its_folder_and_key() {
        let key = |os_release: &str, family, arch| {
            let repository = cuda_repository(&folder(&OsRelease::parse(os_release))?, family, arch);
            Some(repository.url.split_once("/repos/")?.1.to_owned() + &repository.key)
        };
        let ubuntu = "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"20.04\"";
        let alma = "ID=\"almalinux\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"8.10\"";
        assert_eq!(key(ubuntu, Family::Deb, Arch::Arm64).unwrap(), "ubuntu2004/sbsa/3bf863cc.pub");
        assert_eq!(key(ubuntu, Family::Deb, Arch::Ppc64le).unwrap(), "ubuntu2004/ppc64el/3bf863cc.pub");
        assert_eq!(key(alma, Family::Rpm, Arch::Ppc64le).unwrap(), "rhel8/ppc64le/D42D0685.pub");
        assert_eq!(
            key("ID=debian\nVERSION_ID=13", Family::Deb, Arch::Amd64).unwrap(),
            "debian13/x86_64/8793F200.pub"
        );
        assert_eq!(key("ID=linuxmint\nID_LIKE=ubuntu\nVERSION_ID=21", Family::Deb, Arch::Amd64), None);
    }

    #[test]
    fn minor_releases_mix_only_from_cuda_11() {
        let fit = |build: &str, cuda: &str| fit(&build.into(), &cuda.parse().unwrap());
        assert_eq!(fit("8.9.7.29-1+cuda12.2", "12.4.1"), Some(CudaMatch::Compatible(Reverse(2))));
        assert_eq!(fit("8.9.7.29-1+cuda12.2", "12.0.1"), Some(CudaMatch::NewerMinor(Reverse(2))));
        assert_eq!(fit("8.9.7.29-1+cuda12.2", "11.8.0"), None);
        assert_eq!(fit("7.6.5.32-1.cuda10.1", "10.2.89"), None);
    }
}
