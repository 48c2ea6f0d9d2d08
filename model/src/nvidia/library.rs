//! The packages of NVIDIA's libraries beside CUDA, as their definitions name them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::cuda::CudaRelease;
use super::repository::{CudaMatch, Repository, fit};
use crate::component::{Component, Library};
use crate::package::{Family, PackageVersion};
use crate::template::fill;
use crate::version::Version;

/// The builds of a library that suit a CUDA release, oldest first.
pub fn candidates(library: &Library, cuda: &CudaRelease) -> Vec<Candidate> {
    let own = cuda.repository.all().filter(|package| library.owns(&package.record.name));
    let versions: BTreeSet<Version> = own.filter_map(|package| package.record.version.upstream()).collect();
    let names_of = |version: &Version| {
        let names = library.names_of(version)?;
        let (major, cuda_major) = (version.major().to_string(), cuda.version.major().to_string());
        let values = [("major", major.as_str()), ("cuda", &cuda_major)];
        Some([&names.runtime, &names.devel].map(|name| fill(name.get(cuda.repository.family), &values)))
    };
    let names = versions.iter().filter_map(names_of).unique();
    names.flat_map(|[runtime, devel]| builds(cuda.repository, &runtime, &devel, &cuda.version)).collect()
}

/// One build of a library.
#[derive(Clone)]
pub struct Candidate {
    pub version: Version,
    pub fit: CudaMatch,
    pub build: PackageVersion,
    /// The names of its two packages.
    pub runtime: String,
    pub devel: String,
}

/// One without its headers is not offered, so that a prefix means the same version in every flavor.
fn builds(repository: &Repository, runtime: &str, devel: &str, cuda: &Version) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for build in repository.named(runtime).iter().map(|package| &package.record.version) {
        let Some((version, fit)) = build.upstream().zip(fit(build, cuda)) else { continue };
        if repository.named(devel).iter().any(|package| package.record.version == *build) {
            let (runtime, devel) = (runtime.into(), devel.into());
            candidates.push(Candidate { version, fit, build: build.clone(), runtime, devel });
        }
    }
    candidates
}

/// For a header that has its major version in its name, the name that programs include it by, and the header.
pub fn plain_header(path: &str) -> Option<(String, String)> {
    let name = path.rsplit_once('/').filter(|(folder, _)| folder.starts_with("/usr/include"))?.1;
    let (stem, major) = name.strip_suffix(".h")?.rsplit_once("_v")?;
    let mut base_states =
        Component::libraries().filter_map(|(_, library)| library.versioned_headers.as_ref());
    (base_states.any(|start| stem.starts_with(start)) && major.parse::<u32>().is_ok())
        .then(|| (format!("/usr/include/{stem}.h"), path.to_owned()))
}

/// What a library's runtime rpm is called as a deb.
pub fn runtime_deb(rpm: &str) -> Option<&'static str> {
    let mut all = Component::libraries().flat_map(|(_, library)| library.packages.values());
    all.find(|names| names.runtime.get(Family::Rpm) == rpm)
        .map(|names| names.runtime.get(Family::Deb).as_str())
}
