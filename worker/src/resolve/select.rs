//! The first step of resolving: reads the bases and NVIDIA's indexes, and makes our own choices
//! for all platforms at once, because versions must agree across them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gpufile_model::arch::Arch;
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::{Component, Versions};
use gpufile_model::nvidia::repository::Repository;
use gpufile_model::package::{ImageFile, Record};
use gpufile_model::problem::{Problem, Warned};
use gpufile_model::protocol::{Proposal, SelectJob, Selection};
use gpufile_model::resolution::{Archive, Setup, Stack};
use gpufile_model::resolve::vendor::Choice;
use gpufile_model::resolve::{closure, consensus, vendor};
use gpufile_model::site::Site;
use gpufile_model::version::Wanted;
use gpufile_model::{compiled, packaging};
use itertools::Itertools;

use super::base_facts::base_facts;
use super::needs::Draft;
use super::repositories::Gatherer;
use super::start::{check_bundles, check_hardware, lost_links};
use super::{fallbacks, repositories, setup};
use crate::fetch::Fetcher;
use crate::package::archived::withholding_logins;
use crate::package::{Base, archived};
use crate::parallel;

pub struct Selector<'a> {
    pub job: &'a SelectJob,
    pub bases: &'a BTreeMap<Arch, Base<'a>>,
    pub site: &'a Site,
    pub fetcher: &'a Fetcher,
}

impl Selector<'_> {
    pub fn select(&self) -> Result<Warned<Proposal>> {
        let SelectJob { contents, starts } = self.job;
        let base_cuda = starts.values().find_map(|start| start.holds.get(&Component::CUDA));
        for (arch, start) in starts {
            check_hardware(start, contents, &self.bases[arch])?;
            check_bundles(contents, &self.bases[arch])?;
        }
        let needs_nvidia = contents.components.keys().any(|component| component.is_from_nvidia())
            || starts.values().any(|start| start.rebuild.is_some())
            || (base_cuda.is_some() && contents.components.keys().any(|component| component.uses_cuda()));
        // `packages` may name NVIDIA's, but a base whose CUDA came from elsewhere can still take the distro's.
        let may_use_nvidia = needs_nvidia || (base_cuda.is_some() && !contents.packages.is_empty());
        let repositories = match may_use_nvidia.then(|| self.repositories()).transpose() {
            Err(error) if !needs_nvidia && error.is::<Problem>() => None,
            repositories => repositories?,
        };
        let narrowed = consensus::following_bases(contents, starts);
        let choice = match repositories.as_ref().map(|all| vendor::choose(&narrowed, starts, all)).transpose()
        {
            Err(_) if !needs_nvidia => None,
            choice => choice?,
        };
        let mut packaged = Versions::new();
        for (&component, request) in &contents.components {
            if !component.is_from_nvidia() && request.version != Wanted::Distro {
                packaged.insert(component, compiled::choose_version(component, request, self.site)?);
            }
        }
        let folders = repositories.iter().flatten();
        let folders = folders.flat_map(|(&arch, repository)| fallbacks::missing_folders(repository, arch));
        let mut missing = folders.cloned().collect_vec();
        let of_indexes = repositories.iter().flat_map(BTreeMap::values).flat_map(|all| &all.warnings);
        let libraries = choice.iter().flat_map(|choice| choice.libraries.values());
        let mut shared = missing.iter().map(|url| fallbacks::without_folder(url)).collect_vec();
        shared.extend(of_indexes.chain(libraries.flat_map(|library| &library.warning)).cloned());

        let mut selections = BTreeMap::new();
        for &arch in starts.keys() {
            let on_platform = |error: anyhow::Error| {
                error.downcast::<Problem>().map_or_else(|other| other, |p| p.on(arch).into())
            };
            let selection = self.select_for(arch, choice.as_ref(), &packaged, &mut missing);
            let mut selection = selection.map_err(on_platform)?;
            selection.stack.warnings.extend(shared.iter().cloned());
            selections.insert(arch, selection);
        }
        let warnings = selections.values().flat_map(|selection| selection.stack.warnings.clone()).collect();
        let possible = choice.map(|choice| consensus::possibilities(contents, starts, &choice));
        Ok(Warned {
            value: Proposal { selections, possible: possible.unwrap_or_default() },
            warnings,
            missing,
        })
    }

    /// A listed platform that is not being built is taken to have the same distro as the others.
    fn repositories(&self) -> Result<BTreeMap<Arch, Repository>> {
        let SelectJob { contents, starts } = self.job;
        let any_base = self.bases.values().next().context("there is no platform to build")?;
        let base = |arch| self.bases.get(&arch).unwrap_or(any_base);
        let wanted = &vendor::wanted_cuda(contents, starts)?;
        let gatherer = Gatherer { cuda: wanted, site: self.site, fetcher: self.fetcher };
        let gather = |&arch: &Arch| {
            let rebuild = starts.get(&arch).and_then(|start| start.rebuild.as_ref());
            Ok((arch, gatherer.gather(arch, base(arch), rebuild)?))
        };
        let platforms = contents.platforms.iter().chain(starts.keys()).copied().unique().collect_vec();
        let mut repositories = BTreeMap::from_iter(parallel::map(&platforms, gather)?);

        if contents.components.keys().any(|component| component.library().is_some()) {
            let cuda = vendor::choose_cuda(contents, starts, &repositories)?;
            if cuda.series() <= CATALOG.nvidia.machine_learning.last_cuda {
                for (&arch, repository) in &mut repositories {
                    gatherer.add_machine_learning(repository, arch, base(arch))?;
                }
            }
        }
        Ok(repositories)
    }

    fn select_for(
        &self,
        arch: Arch,
        choice: Option<&Choice>,
        packaged: &Versions,
        missing: &mut Vec<String>,
    ) -> Result<Selection> {
        let (contents, start, base) = (&self.job.contents, &self.job.starts[&arch], &self.bases[&arch]);
        let mut stack = empty_stack(arch, base, withholding_logins(archived::repairs(base, arch)?));
        let mut ours: Vec<Record> = Vec::new();
        let release = choice.map(|choice| &choice.releases[&arch]);
        if let Some((choice, release)) = choice.zip(release) {
            let roots = vendor::roots(contents, start, &base.installed, choice, arch)?;
            (stack.vendor, ours) = closure::close(&roots, release, &base.installed)?.into_iter().unzip();
            stack.versions = choice.versions.clone();
            stack
                .versions
                .retain(|component, _| *component == Component::CUDA || !start.holds.contains_key(component));
            stack.setup = setup::for_stack(release, start)?;
            setup::add_library_paths(&mut stack, &release.version, contents.flavor);
            stack.warnings.extend(fallbacks::borrowing(&stack, base));
        }
        stack.setup.left_to_distro = setup::left_to_distro(contents, base);
        stack.setup.links.extend(lost_links(contents, base, arch));
        for file in start.rebuild.iter().flat_map(|rebuild| &rebuild.downloads) {
            let Some(extract) = file.extract.clone() else { continue };
            stack.archives.push(Archive { download: repositories::download(file, self.site), extract });
        }

        for component in Component::iter() {
            let Some(version) = packaged.get(&component) else { continue };
            ours.extend(self.add_packaged(&mut stack, component, version, release, missing)?);
        }
        let displaced = packaged.keys().flat_map(|&component| packaging::displaced(component, base.family));
        let displaced = displaced.chain(ours.iter().map(|record| &record.name));
        stack.remove =
            displaced.filter(|name| base.package(name).is_some()).cloned().sorted().dedup().collect();
        stack.base = Some(base_facts(contents, start, base, &stack, &ours));
        let draft = Draft { contents, rebuild: start.rebuild.as_ref(), base, stack: &stack, ours: &ours };
        Ok(Selection { needs: draft.needs()?, stack })
    }
}

fn empty_stack(platform: Arch, base: &Base, repairs: Vec<ImageFile>) -> Stack {
    Stack {
        platform,
        family: base.family,
        base: None,
        layout: base.layout.clone(),
        omits_documentation: base.omits_documentation(),
        versions: Versions::new(),
        vendor: Vec::new(),
        archives: Vec::new(),
        builds: Vec::new(),
        prebuilt: Vec::new(),
        remove: Vec::new(),
        repairs,
        setup: Setup::default(),
        warnings: Vec::new(),
    }
}
