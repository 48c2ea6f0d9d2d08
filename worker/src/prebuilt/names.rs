//! The addresses at which a release may have packages for an image.

use std::fmt;

use gpufile_model::arch::Arch;
use gpufile_model::component::{ReleaseDistro, Releases};
use gpufile_model::nvidia::repository::{CudaMatch, fit_of_tag};
use gpufile_model::package::{Family, OsRelease};
use gpufile_model::template::fill;
use gpufile_model::version::Version;
use itertools::{Itertools, iproduct};

pub struct Target<'a> {
    pub version: &'a Version,
    pub os: &'a OsRelease,
    pub family: Family,
    pub platform: Arch,
    pub cuda: Option<&'a Version>,
}

/// The best first. An image without CUDA can take any build, less its CUDA modules.
pub fn candidates<'a>(releases: &'a Releases, target: &Target) -> Vec<(String, &'a ReleaseDistro)> {
    let scheme = releases.schemes.range(..=target.version).next_back().map(|(_, scheme)| scheme);
    let Some(scheme) = scheme.filter(|scheme| scheme.platforms.contains(&target.platform)) else {
        return Vec::new();
    };
    let fit = |build| target.cuda.map_or(Some(CudaMatch::BEST), |cuda| fit_of_tag(build, cuda));
    let builds = scheme.cuda.iter().filter_map(|build| Some((fit(build)?, build))).sorted().rev();
    let distros = releases.distros.iter().filter(|distro| target.runs(distro));
    let address = |distro: &ReleaseDistro, cuda: &Version| {
        let (version, cuda) = (target.version.to_string(), cuda.to_string());
        let mut values = vec![
            ("version", version.as_str()),
            ("distro", &distro.name),
            ("cuda", &cuda),
            ("arch", target.platform.rpm()),
        ];
        values.extend(distro.values.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        fill(&format!("{}{}.{}", releases.url, scheme.name, scheme.extension.get(target.family)), &values)
    };
    iproduct!(distros, builds).map(|(distro, (_, cuda))| (address(distro, cuda), distro)).collect()
}

impl Target<'_> {
    fn runs(&self, distro: &ReleaseDistro) -> bool {
        let OsRelease { id, like, version } = self.os;
        (*id == distro.id || like.contains(&distro.id))
            && version.parse::<Version>().is_ok_and(|version| version.starts_with(&distro.version))
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.os)?;
        self.cuda.iter().try_for_each(|cuda| write!(f, " with CUDA {cuda}"))?;
        write!(f, " on this platform")
    }
}

#[cfg(test)]
mod tests {
    use gpufile_model::component::Component;

    use super::*;

    /// `image` is `UCX ID VERSION_ID PLATFORM [CUDA]`.
    fn names(image: &str) -> Vec<String> {
        let words = image.split(' ').collect_vec();
        let (family, like) = if matches!(words[1], "ubuntu" | "debian") {
            (Family::Deb, "debian")
        } else {
            (Family::Rpm, "rhel")
        };
        let os = OsRelease { id: words[1].into(), like: vec![like.into()], version: words[2].into() };
        let (version, cuda) = (words[0].parse().unwrap(), words.get(4).map(|cuda| cuda.parse().unwrap()));
        let platform = words[3].parse().unwrap();
        let target = Target { version: &version, os: &os, family, platform, cuda: cuda.as_ref() };
        let folder = format!("https://github.com/openucx/ucx/releases/download/v{version}/");
        let all =
            candidates("ucx".parse::<Component>().unwrap().source().releases.as_ref().unwrap(), &target);
        all.into_iter().map(|(url, _)| url.strip_prefix(&folder).unwrap().to_owned()).collect()
    }

    #[test]
    fn each_era_has_its_names() {
        for (image, name) in [
            ("1.8.1 ubuntu 18.04 amd64 10.1.243", "ucx-v1.8.1-ubuntu18.04-mofed5.0-cuda10.1.deb"),
            ("1.9.0 centos 7 amd64 11.0.3", "ucx-v1.9.0-centos7-mofed5.0-1.0.0.0-cuda11.0.tar.bz2"),
            ("1.11.2 ubuntu 20.04 amd64 11.8.0", "ucx-v1.11.2-ubuntu20.04-mofed5.x-cuda11.2.deb"),
            ("1.11.2 ubuntu 20.04 amd64 11.1.1", "ucx-v1.11.2-ubuntu20.04-mofed5.x-cuda11.0.deb"),
            ("1.13.1 almalinux 8.10 amd64 11.8.0", "ucx-v1.13.1-centos8-mofed5-cuda11.tar.bz2"),
            ("1.14.1 ubuntu 22.04 amd64 12.4.1", "ucx-1.14.1-ubuntu22.04-mofed5-cuda12.tar.bz2"),
            ("1.16.0 ubuntu 20.04 arm64 11.8.0", "ucx-1.16.0-ubuntu20.04-mofed5-cuda11-aarch64.tar.bz2"),
            ("1.20.0 rocky 9.6 amd64 13.0.2", "ucx-1.20.0-rocky9-mofed24.10-cuda13-x86_64.tar.bz2"),
        ] {
            assert_eq!(names(image)[0], name);
        }
        assert_eq!(names("1.16.0 ubuntu 20.04 amd64").len(), 3, "any CUDA's build will do");
    }

    #[test]
    fn nothing_is_asked_for_that_cannot_exist() {
        for image in [
            "1.18.1 almalinux 8.10 ppc64le 11.8.0",
            "1.14.1 ubuntu 20.04 arm64 11.8.0",
            "1.18.1 debian 12 amd64 12.4.1",
            "1.13.1 ubuntu 20.04 amd64 12.4.1",
            "1.10.1 centos 7 amd64 10.0.130",
            "1.8.0 centos 7 amd64 10.1.243",
        ] {
            assert_eq!(names(image), [""; 0], "{image}");
        }
    }
}
