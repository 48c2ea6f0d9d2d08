//! The first step of resolving: reads the bases and NVIDIA's indexes, and makes our own choices
//! for all platforms at once, because versions must agree across them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::distro::Needs;
use super::vendor::{self, Choice};
use super::{Stack, closure};
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::components::compiled::{self, Build, CudaSysroot};
use crate::components::cuda::Release;
use crate::components::nvidia::{self, Repository};
use crate::components::{Component, Versions};
use crate::distro::{Available, Base, Record};
use crate::fetch::{Download, FetchError, Fetcher};
use crate::problem::{Key, Problem, listed};
use crate::request::Contents;
use crate::site::Site;
use crate::version::{Version, Wanted};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub contents: Contents,
    /// The platforms being built; each one's base is mounted.
    pub platforms: Vec<Arch>,
    /// The CUDA release that the base says it has.
    pub base_cuda: Option<Version>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Selection {
    pub stack: Stack,
    /// None if the distro has nothing to add.
    pub needs: Option<Needs>,
}

type Sources = BTreeMap<Component, (Version, Download)>;

pub fn select(
    job: &Job,
    bases: &BTreeMap<Arch, Base>,
    site: &Site,
    fetcher: &Fetcher,
) -> Result<BTreeMap<Arch, Selection>> {
    let contents = &job.contents;
    let uses_nvidia = contents.components.keys().any(|component| component.build_script().is_none())
        || (job.base_cuda.is_some() && contents.components.contains_key(&Component::Ucx));
    let repositories = uses_nvidia.then(|| read_repositories(contents, bases, fetcher)).transpose()?;
    let choice =
        repositories.as_ref().map(|all| vendor::choose(contents, job.base_cuda.as_ref(), all)).transpose()?;
    let mut sources = Sources::new();
    for (&component, request) in &contents.components {
        if component.build_script().is_some() && request.version != Wanted::Distro {
            sources.insert(component, compiled::choose_source(component, request, site, fetcher)?);
        }
    }
    let for_platform = |(&arch, base): (&Arch, &Base)| {
        let selection = select_for(arch, contents, base, choice.as_ref(), &sources);
        selection.map(|selection| (arch, selection)).map_err(|problem| problem.on(arch).into())
    };
    bases.iter().map(for_platform).collect()
}

/// A listed platform that is not being built is taken to have the same distro as the others.
fn read_repositories(
    contents: &Contents,
    bases: &BTreeMap<Arch, Base>,
    fetcher: &Fetcher,
) -> Result<BTreeMap<Arch, Repository>> {
    let any_base = bases.values().next().context("there is no platform to build")?;
    let read = |arch: Arch| -> Result<Repository> {
        let Base { os, family, .. } = bases.get(&arch).unwrap_or(any_base);
        let Some(url) = nvidia::repository_url(os, *family, arch) else {
            let known = listed(CATALOG.nvidia.distros.keys());
            bail!(Problem::new(
                Key::Base,
                format!("NVIDIA has no packages for {os}; it has them for {known}")
            ));
        };
        match family.read_index(fetcher, &url, arch) {
            Err(error) if FetchError::is_missing(&error) => bail!(Problem::new(
                contents.components.keys().next().map_or(Key::Base, |&component| component.into()),
                format!(
                    "NVIDIA has no packages for {os} on {arch} ({error}); a RHEL 8 rebuild such as almalinux:8 has the most platforms"
                )
            )),
            index => Ok(Repository::new(*family, index?)),
        }
    };
    let platforms = contents.platforms.iter().chain(bases.keys()).copied().unique();
    crate::parallel::map(&platforms.collect_vec(), |&arch| Ok((arch, read(arch)?))).map(BTreeMap::from_iter)
}

pub(super) fn select_for(
    arch: Arch,
    contents: &Contents,
    base: &Base,
    choice: Option<&Choice>,
    sources: &Sources,
) -> Result<Selection, Problem> {
    let mut versions: Versions = choice.map(|choice| choice.versions.clone()).unwrap_or_default();
    let release = choice.map(|choice| &choice.releases[&arch]);
    let (vendor, mut ours): (Vec<_>, Vec<Record>) = match release {
        Some(release) => {
            closure::close(&vendor::roots(contents, &versions, release)?, release, &base.installed)?
                .into_iter()
                .unzip()
        }
        None => Default::default(),
    };

    let mut builds = Vec::new();
    let mut displaced: Vec<String> = Vec::new();
    for (&component, (version, source)) in sources {
        let cuda = release.filter(|_| component == Component::Ucx).map(cuda_sysroot).transpose()?;
        let packages =
            compiled::shipped_packages(component, base, contents.flavor, &contents.packages, cuda.is_some());
        let configure = contents.components[&component].configure.clone();
        let build =
            Build { component, version: version.clone(), source: source.clone(), configure, cuda, packages };
        for (package, record) in build.records(base.family) {
            displaced.extend(package.replaces.iter().cloned());
            ours.push(record);
        }
        versions.insert(component, version.clone());
        builds.push(build);
    }
    displaced.extend(ours.iter().map(|record| record.name.clone()));
    let remove = displaced.into_iter().filter(|name| base.package(name).is_some()).sorted().collect();

    let stack = Stack {
        platform: arch,
        family: base.family,
        layout: base.layout.clone(),
        versions,
        vendor,
        builds,
        remove,
    };
    Ok(Selection { needs: Needs::of(contents, base, &stack, ours)?, stack })
}

fn cuda_sysroot(release: &Release) -> Result<CudaSysroot, Problem> {
    let files = release.packages(&CATALOG.cuda_sysroot)?.into_iter().map(Available::file).collect();
    Ok(CudaSysroot { version: release.version.clone(), files })
}
