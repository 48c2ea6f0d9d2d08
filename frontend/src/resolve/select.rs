//! The first step of resolving: reads the bases and NVIDIA's indexes, and makes our own choices
//! for all platforms at once, because versions must agree across them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::distro::Needs;
use super::repositories::{self, Gatherer};
use super::vendor::{self, Choice};
use super::{Archive, Stack, closure};
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::components::compiled::{self, Build, CudaSysroot};
use crate::components::cuda::Release;
use crate::components::nvidia::Repository;
use crate::components::{Component, Versions, setup};
use crate::distro::{Available, Base, Record, archived};
use crate::fetch::{Download, Fetcher};
use crate::problem::Problem;
use crate::request::Contents;
use crate::site::Site;
use crate::tags::Rebuild;
use crate::version::{Version, Wanted};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub contents: Contents,
    /// The platforms being built; each one's base is mounted.
    pub starts: BTreeMap<Arch, Start>,
}

/// What a platform's build starts from, beyond the mounted files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Start {
    /// The components that the base says it has, or will have once it is rebuilt.
    pub holds: Versions,
    pub rebuild: Option<Rebuild>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Selection {
    pub stack: Stack,
    /// None if the distro has nothing to add.
    pub needs: Option<Needs>,
}

pub struct Selector<'a> {
    pub job: &'a Job,
    pub bases: &'a BTreeMap<Arch, Base<'a>>,
    pub site: &'a Site,
    pub fetcher: &'a Fetcher,
}

type Sources = BTreeMap<Component, (Version, Download)>;

impl Selector<'_> {
    pub fn select(&self) -> Result<BTreeMap<Arch, Selection>> {
        let Job { contents, starts } = self.job;
        let repositories = self.uses_nvidia().then(|| self.repositories()).transpose()?;
        let choice = repositories.as_ref().map(|all| vendor::choose(contents, starts, all)).transpose()?;
        let mut sources = Sources::new();
        for (&component, request) in &contents.components {
            if component.build_script().is_some() && request.version != Wanted::Distro {
                sources
                    .insert(component, compiled::choose_source(component, request, self.site, self.fetcher)?);
            }
        }
        let for_platform = |&arch: &Arch| {
            let selection = self.select_for(arch, choice.as_ref(), &sources);
            let on_platform = |error: anyhow::Error| {
                error.downcast::<Problem>().map_or_else(|other| other, |p| p.on(arch).into())
            };
            Ok((arch, selection.map_err(on_platform)?))
        };
        starts.keys().map(for_platform).collect()
    }

    fn uses_nvidia(&self) -> bool {
        let Job { contents, starts } = self.job;
        let builds_on_cuda =
            contents.components.contains_key(&Component::Ucx) || !contents.packages.is_empty();
        contents.components.keys().any(|component| component.build_script().is_none())
            || starts.values().any(|start| {
                start.rebuild.is_some() || (builds_on_cuda && start.holds.contains_key(&Component::Cuda))
            })
    }

    /// A listed platform that is not being built is taken to have the same distro as the others.
    fn repositories(&self) -> Result<BTreeMap<Arch, Repository>> {
        let Job { contents, starts } = self.job;
        let any_base = self.bases.values().next().context("there is no platform to build")?;
        let gatherer = Gatherer {
            contents,
            cuda: &vendor::wanted_cuda(contents, starts)?,
            site: self.site,
            fetcher: self.fetcher,
        };
        let gather = |&arch: &Arch| {
            let rebuild = starts.get(&arch).and_then(|start| start.rebuild.as_ref());
            Ok((arch, gatherer.gather(arch, self.bases.get(&arch).unwrap_or(any_base), rebuild)?))
        };
        let platforms = contents.platforms.iter().chain(starts.keys()).copied().unique().collect_vec();
        crate::parallel::map(&platforms, gather).map(BTreeMap::from_iter)
    }

    fn select_for(&self, arch: Arch, choice: Option<&Choice>, sources: &Sources) -> Result<Selection> {
        let (contents, start, base) = (&self.job.contents, &self.job.starts[&arch], &self.bases[&arch]);
        let mut stack = Stack::empty(arch, base, archived::repairs(base, arch)?);
        let mut ours: Vec<Record> = Vec::new();
        let release = choice.map(|choice| &choice.releases[&arch]);
        if let Some((choice, release)) = choice.zip(release) {
            let roots = vendor::roots(contents, start, &base.installed, &choice.versions, release)?;
            (stack.vendor, ours) = closure::close(&roots, release, &base.installed)?.into_iter().unzip();
            stack.versions = choice.versions.clone();
            stack
                .versions
                .retain(|component, _| *component == Component::Cuda || !start.holds.contains_key(component));
            stack.setup = setup::for_stack(release, start, &ours, self.fetcher)?;
        }
        for file in start.rebuild.iter().flat_map(|rebuild| &rebuild.downloads) {
            let Some(extract) = file.extract.clone() else { continue };
            stack
                .archives
                .push(Archive { download: repositories::pin(file, self.site, self.fetcher)?, extract });
        }

        let mut displaced: Vec<String> = Vec::new();
        for (&component, (version, source)) in sources {
            let cuda = release.filter(|_| component == Component::Ucx).map(cuda_sysroot).transpose()?;
            let packages = compiled::shipped_packages(
                component,
                base,
                contents.flavor,
                &contents.packages,
                cuda.is_some(),
            );
            let configure = contents.components[&component].configure.clone();
            let build = Build {
                component,
                version: version.clone(),
                source: source.clone(),
                configure,
                cuda,
                packages,
            };
            for (package, record) in build.records(base.family) {
                displaced.extend(package.replaces.iter().cloned());
                ours.push(record);
            }
            stack.versions.insert(component, version.clone());
            stack.builds.push(build);
        }
        displaced.extend(ours.iter().map(|record| record.name.clone()));
        stack.remove = displaced.into_iter().filter(|name| base.package(name).is_some()).sorted().collect();
        Ok(Selection { needs: Needs::of(contents, start, base, &stack, ours)?, stack })
    }
}

fn cuda_sysroot(release: &Release) -> Result<CudaSysroot, Problem> {
    let packages = release.packages(&CATALOG.cuda_sysroot)?;
    let borrowed = packages.iter().any(|package| package.borrowed);
    Ok(CudaSysroot {
        version: release.version.clone(),
        files: packages.into_iter().map(Available::file).collect(),
        borrowed,
    })
}
