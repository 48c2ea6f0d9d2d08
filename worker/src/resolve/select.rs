//! The first step of resolving: reads the bases and NVIDIA's indexes, and makes our own choices
//! for all platforms at once, because versions must agree across them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gpufile_model::arch::Arch;
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::{Component, Versions};
use gpufile_model::nvidia::repository::Repository;
use gpufile_model::package::{ImageFile, PackageMetadata};
use gpufile_model::protocol::{PlatformProposal, Proposal, SelectJob};
use gpufile_model::request_error::{RequestError, Warned};
use gpufile_model::resolution::{Archive, Selection, Setup};
use gpufile_model::resolve::choice::Choice;
use gpufile_model::resolve::{choice, closure, consensus};
use gpufile_model::site::Site;
use gpufile_model::version::VersionReq;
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
        let SelectJob { requirements, base_states } = self.job;
        let base_cuda = base_states.values().find_map(|start| start.holds.get(&Component::CUDA));
        for (arch, start) in base_states {
            check_hardware(start, requirements, &self.bases[arch])?;
            check_bundles(requirements, &self.bases[arch])?;
        }
        let needs_nvidia = requirements.components.keys().any(|component| component.is_from_nvidia())
            || base_states.values().any(|start| start.rebuild.is_some())
            || (base_cuda.is_some() && requirements.components.keys().any(|component| component.uses_cuda()));
        // `packages` may name NVIDIA's, but a base whose CUDA came from elsewhere can still take the distro's.
        let may_use_nvidia = needs_nvidia || (base_cuda.is_some() && !requirements.packages.is_empty());
        let repositories = match may_use_nvidia.then(|| self.repositories()).transpose() {
            Err(error) if !needs_nvidia && error.is::<RequestError>() => None,
            repositories => repositories?,
        };
        let narrowed = consensus::following_bases(requirements, base_states);
        let choice =
            match repositories.as_ref().map(|all| choice::choose(&narrowed, base_states, all)).transpose() {
                Err(_) if !needs_nvidia => None,
                choice => choice?,
            };
        let mut packaged = Versions::new();
        for (&component, request) in &requirements.components {
            if !component.is_from_nvidia() && request.version != VersionReq::Distro {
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

        let mut proposals = BTreeMap::new();
        for &arch in base_states.keys() {
            let on_platform = |error: anyhow::Error| {
                error.downcast::<RequestError>().map_or_else(|other| other, |p| p.on(arch).into())
            };
            let proposal = self.select_for(arch, choice.as_ref(), &packaged, &mut missing);
            let mut proposal = proposal.map_err(on_platform)?;
            proposal.selection.warnings.extend(shared.iter().cloned());
            proposals.insert(arch, proposal);
        }
        let warnings = proposals.values().flat_map(|proposal| proposal.selection.warnings.clone()).collect();
        let possible = choice.map(|choice| consensus::possibilities(requirements, base_states, &choice));
        Ok(Warned {
            value: Proposal { proposals, possible: possible.unwrap_or_default() },
            warnings,
            missing,
        })
    }

    /// A listed platform that is not being built is taken to have the same distro as the others.
    fn repositories(&self) -> Result<BTreeMap<Arch, Repository>> {
        let SelectJob { requirements, base_states } = self.job;
        let any_base = self.bases.values().next().context("there is no platform to build")?;
        let base = |arch| self.bases.get(&arch).unwrap_or(any_base);
        let wanted = &choice::wanted_cuda(requirements, base_states)?;
        let gatherer = Gatherer { cuda: wanted, site: self.site, fetcher: self.fetcher };
        let gather = |&arch: &Arch| {
            let rebuild = base_states.get(&arch).and_then(|start| start.rebuild.as_ref());
            Ok((arch, gatherer.gather(arch, base(arch), rebuild)?))
        };
        let platforms =
            requirements.platforms.iter().chain(base_states.keys()).copied().unique().collect_vec();
        let mut repositories = BTreeMap::from_iter(parallel::map(&platforms, gather)?);

        if requirements.components.keys().any(|component| component.library().is_some()) {
            let cuda = choice::choose_cuda(requirements, base_states, &repositories)?;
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
    ) -> Result<PlatformProposal> {
        let (requirements, start, base) =
            (&self.job.requirements, &self.job.base_states[&arch], &self.bases[&arch]);
        let mut selection =
            empty_selection(arch, base, withholding_logins(archived::source_overrides(base, arch)?));
        let mut ours: Vec<PackageMetadata> = Vec::new();
        let release = choice.map(|choice| &choice.releases[&arch]);
        if let Some((choice, release)) = choice.zip(release) {
            let roots = choice::roots(requirements, start, &base.installed, choice, arch)?;
            (selection.nvidia, ours) = closure::close(&roots, release, &base.installed)?.into_iter().unzip();
            selection.versions = choice.versions.clone();
            selection
                .versions
                .retain(|component, _| *component == Component::CUDA || !start.holds.contains_key(component));
            selection.setup = setup::for_selection(release, start)?;
            setup::add_library_paths(&mut selection, &release.version, requirements.flavor);
            selection.warnings.extend(fallbacks::borrowing(&selection, base));
        }
        selection.setup.left_to_distro = setup::left_to_distro(requirements, base);
        selection.setup.links.extend(lost_links(requirements, base, arch));
        for file in start.rebuild.iter().flat_map(|rebuild| &rebuild.downloads) {
            let Some(extract) = file.extract.clone() else { continue };
            selection.archives.push(Archive { download: repositories::download(file, self.site), extract });
        }

        for component in Component::iter() {
            let Some(version) = packaged.get(&component) else { continue };
            ours.extend(self.add_packaged(&mut selection, component, version, release, missing)?);
        }
        let displaced = packaged.keys().flat_map(|&component| packaging::displaced(component, base.family));
        let displaced = displaced.chain(ours.iter().map(|record| &record.name));
        selection.remove =
            displaced.filter(|name| base.package(name).is_some()).cloned().sorted().dedup().collect();
        selection.base = Some(base_facts(requirements, start, base, &selection, &ours));
        let draft =
            Draft { requirements, rebuild: start.rebuild.as_ref(), base, selection: &selection, ours: &ours };
        Ok(PlatformProposal { needs: draft.needs()?, selection })
    }
}

fn empty_selection(platform: Arch, base: &Base, source_overrides: Vec<ImageFile>) -> Selection {
    Selection {
        platform,
        family: base.family,
        base: None,
        layout: base.layout.clone(),
        omits_documentation: base.omits_documentation(),
        versions: Versions::new(),
        nvidia: Vec::new(),
        archives: Vec::new(),
        builds: Vec::new(),
        prebuilt: Vec::new(),
        remove: Vec::new(),
        source_overrides,
        setup: Setup::default(),
        warnings: Vec::new(),
    }
}
