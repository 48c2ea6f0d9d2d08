//! Chooses the versions of NVIDIA's components, and the packages that stand for them.

use std::collections::BTreeMap;

use super::agreement::{Existing, agree};
use super::libraries;
use super::libraries::Chosen;
use super::start::BaseState;
use crate::arch::Arch;
use crate::component::{Component, Versions};
use crate::flavor::Flavor;
use crate::nvidia::cuda::CudaRelease;
use crate::nvidia::library::Candidate;
use crate::nvidia::repository::Repository;
use crate::nvidia::{cuda, hardware};
use crate::package::{Dependency, IndexEntry, Operator, PackageMetadata, PackageVersion};
use crate::request::Requirements;
use crate::request_error::{Key, RequestError, listed};
use crate::toolkit;
use crate::version::{Version, VersionReq};

pub struct Choice<'a> {
    /// The components that the request names, less the libraries that every base already has.
    pub versions: Versions,
    pub releases: BTreeMap<Arch, CudaRelease<'a>>,
    /// The libraries among `versions`.
    pub libraries: BTreeMap<Component, Chosen>,
}

/// A package that is wanted for its own sake.
pub struct Root<'a> {
    pub component: Option<Component>,
    pub package: &'a IndexEntry,
}

/// The CUDA that the request is about: the base's if it has one, since that stays.
pub fn wanted_cuda(
    requirements: &Requirements,
    base_states: &BTreeMap<Arch, BaseState>,
) -> Result<VersionReq, RequestError> {
    let of_base = base_states.values().find_map(|start| start.holds.get(&Component::CUDA));
    let of_recipe = requirements.components.get(&Component::CUDA).map(|request| request.version.clone());
    // The base may tell only its series.
    let is_more_exact = matches!((of_base, &of_recipe), (Some(held), Some(VersionReq::Prefix(asked))) if asked.starts_with(held));
    of_base.filter(|_| !is_more_exact).cloned().map(VersionReq::Prefix).or(of_recipe).ok_or_else(|| {
        let library = requirements
            .components
            .keys()
            .copied()
            .find(|component| component.is_from_nvidia())
            .unwrap_or(Component::CUDA);
        RequestError::new(
            library,
            format!("{library} is built for one CUDA release, so the recipe needs `cuda` too"),
        )
    })
}

pub fn choose<'a>(
    requirements: &Requirements,
    base_states: &BTreeMap<Arch, BaseState>,
    repositories: &'a BTreeMap<Arch, Repository>,
) -> Result<Choice<'a>, RequestError> {
    let wanted = |component| requirements.components.get(&component).map(|request| &request.version);
    let cuda = choose_cuda(requirements, base_states, repositories)?;
    let mut versions = Versions::new();
    if let Some(wanted) = wanted(Component::CUDA) {
        keep(Component::CUDA, &cuda, wanted)?;
        let request = &requirements.components[&Component::CUDA];
        let leaves_out = request.keep_static == Some(false) || request.compat == Some(false);
        if leaves_out && base_states.values().any(|start| start.holds.contains_key(&Component::CUDA)) {
            let message = "`static: false` and `compat: false` cannot take files out of a base that has CUDA; build on the distro's own image";
            return Err(RequestError::new(Component::CUDA, message));
        }
        versions.insert(Component::CUDA, cuda.clone());
    }
    let releases: BTreeMap<_, _> = repositories
        .iter()
        .map(|(&arch, repository)| (arch, CudaRelease::new(repository, cuda.clone())))
        .collect();
    releases.values().try_for_each(CudaRelease::check_floors)?;

    let mut chosen = BTreeMap::new();
    for (library, _) in Component::libraries() {
        let Some(wanted) = wanted(library) else { continue };
        let held: Vec<_> = base_states.values().filter_map(|start| start.holds.get(&library)).collect();
        held.iter().try_for_each(|held| keep(library, held, wanted))?;
        if held.len() < base_states.len() {
            let choice = libraries::choose(library, requirements, &cuda, &releases)?;
            versions.insert(library, choice.version.clone());
            chosen.insert(library, choice);
        }
    }
    Ok(Choice { versions, releases, libraries: chosen })
}

/// Of the releases that are wanted, one that the hardware can run.
pub fn choose_cuda(
    requirements: &Requirements,
    base_states: &BTreeMap<Arch, BaseState>,
    repositories: &BTreeMap<Arch, Repository>,
) -> Result<Version, RequestError> {
    let wanted = &wanted_cuda(requirements, base_states)?;
    let mut existing: Existing =
        repositories.iter().map(|(&arch, repository)| (arch, cuda::releases(repository))).collect();
    let mut condition = String::new();
    for (arch, start) in base_states {
        let Some(runtime) = &start.runtime else { continue };
        let releases = existing.entry(*arch).or_default();
        releases.retain(|release| has_runtime(&repositories[arch], release, runtime));
        condition = format!(" with the base's cudart {runtime}");
    }
    let key = if requirements.components.contains_key(&Component::CUDA) {
        Component::CUDA.into()
    } else {
        Key::Base
    };
    let newest = agree(Component::CUDA, wanted, &existing, &condition).map_err(|problem| {
        let absent = repositories.values().filter(|all| all.sources.is_empty()).flat_map(|all| &all.absent);
        let notes = absent.map(|url| format!(". NVIDIA has no repository at {url}"));
        RequestError { key, message: problem.message + &notes.collect::<String>() }
    })?;
    let Err(obstacle) = hardware::check(requirements, &newest) else { return Ok(newest) };
    existing
        .values_mut()
        .for_each(|releases| releases.retain(|release| hardware::check(requirements, release).is_ok()));
    agree(Component::CUDA, wanted, &existing, "").map_err(|_| {
        let suitable =
            listed(existing.into_values().reduce(|left, right| &left & &right).unwrap_or_default());
        RequestError {
            message: format!("{}. CUDA releases that would do: {suitable}", obstacle.message),
            ..obstacle
        }
    })
}

fn has_runtime(repository: &Repository, release: &Version, runtime: &PackageVersion) -> bool {
    let wanted = Dependency::any(format!("cuda-cudart-{}", toolkit::suffix(release)));
    let chosen = || CudaRelease::new(repository, release.clone()).choose(&wanted);
    runtime.upstream().is_some_and(|version| version.series() == release.series())
        && chosen().is_some_and(|cudart| cudart.record.version == *runtime)
}

fn keep(component: Component, held: &Version, wanted: &VersionReq) -> Result<(), RequestError> {
    let message = || {
        format!(
            "the base has {component} {held}, not {wanted}; ask for that, or use a base without {component}"
        )
    };
    if wanted.accepts(held) { Ok(()) } else { Err(RequestError::new(component, message())) }
}

/// What a rebuilt base held, the components' packages, then those of the recipe's `packages` that
/// NVIDIA has. Of two with one name, the first counts.
pub fn roots<'a>(
    requirements: &Requirements,
    start: &BaseState,
    installed: &[PackageMetadata],
    choice: &Choice<'a>,
    arch: Arch,
) -> Result<Vec<Root<'a>>, RequestError> {
    let release = &choice.releases[&arch];
    let mut roots = Roots(Vec::new());
    for pin in start.rebuild.iter().flat_map(|rebuild| &rebuild.packages) {
        if release.repository.has(&pin.name) {
            let package = release.choose(pin).ok_or_else(|| no_build(Key::Base, pin, release))?;
            roots.add(Some(Component::owning(&pin.name)), [package]);
        }
    }
    let mut toolkit = Vec::new();
    if let Some(request) = requirements.components.get(&Component::CUDA) {
        toolkit.extend(release.wanted_packages(request, requirements.flavor)?);
    }
    let libraries =
        Component::libraries().filter(|(component, _)| requirements.components.contains_key(component));
    for (_, library) in libraries.clone() {
        toolkit.extend(release.libraries(&library.cuda_libraries, Flavor::Runtime));
    }
    if start.holds.contains_key(&Component::CUDA) {
        toolkit.retain(|package| !is_superseded(package, installed, release));
    }
    roots.add(Some(Component::CUDA), toolkit);
    for (component, _) in libraries {
        let candidate = match start.holds.contains_key(&component) {
            true => held_build(component, release, &roots.present(installed)),
            false => choice.libraries.get(&component).map(|chosen| chosen.builds[&arch].clone()),
        };
        let wanted =
            candidate.map(|candidate| library_packages(candidate, requirements.flavor)).unwrap_or_default();
        for wanted in wanted.iter().filter(|wanted| {
            !installed.iter().any(|record| record.satisfies(wanted, release.repository.family))
        }) {
            roots.add(
                Some(component),
                [release.choose(wanted).ok_or_else(|| no_build(component.into(), wanted, release))?],
            );
        }
    }
    for wanted in requirements.packages.iter().filter(|wanted| release.repository.has(&wanted.name)) {
        let present = roots.present(installed);
        if wanted.bound.is_some() || !present.iter().any(|record| record.name == wanted.name) {
            let key = Key::Package(wanted.name.clone());
            let build = companion(wanted, &present, release).or_else(|| release.choose(wanted));
            roots.add(None, [build.ok_or_else(|| no_build(key, wanted, release))?]);
        }
    }
    Ok(roots.0)
}

/// Whether the base has a later update of a package, which its other packages may need.
fn is_superseded(package: &IndexEntry, installed: &[PackageMetadata], release: &CudaRelease) -> bool {
    let PackageMetadata { name, version, .. } = &package.record;
    let family = release.repository.family;
    installed.iter().any(|held| held.name == *name && family.compare(&held.version, version).is_gt())
}

/// The build of a library that the base has, for its headers. None if the base has it from an archive.
fn held_build(library: Component, release: &CudaRelease, present: &[PackageMetadata]) -> Option<Candidate> {
    libraries::candidates(library, release).into_iter().find_map(|candidate| {
        let held = present.iter().find(|record| record.name == candidate.runtime)?;
        Some(Candidate { build: held.version.clone(), ..candidate })
    })
}

fn library_packages(candidate: Candidate, flavor: Flavor) -> Vec<Dependency> {
    let names = [candidate.runtime].into_iter().chain((flavor == Flavor::Devel).then_some(candidate.devel));
    names.map(|name| Dependency::exactly(name, candidate.build.clone())).collect()
}

/// The build, if any, that is tied to the exact version of a package which the image already has.
fn companion<'a>(
    wanted: &Dependency,
    present: &[PackageMetadata],
    release: &CudaRelease<'a>,
) -> Option<&'a IndexEntry> {
    let family = release.repository.family;
    let is_tied = |build: &&IndexEntry| {
        let mut exact = build
            .record
            .requires
            .iter()
            .flat_map(|any| &any.0)
            .filter(|needed| needed.limit(Operator::Exactly).is_some());
        exact.any(|needed| {
            release.repository.has(&needed.name)
                && present.iter().any(|record| record.satisfies(needed, family))
        })
    };
    release
        .repository
        .named(&wanted.name)
        .iter()
        .filter(|build| wanted.allows(&build.record.version, family))
        .rfind(is_tied)
}

struct Roots<'a>(Vec<Root<'a>>);

impl<'a> Roots<'a> {
    fn present(&self, installed: &[PackageMetadata]) -> Vec<PackageMetadata> {
        self.0.iter().map(|root| &root.package.record).chain(installed).cloned().collect()
    }

    fn add(&mut self, component: Option<Component>, packages: impl IntoIterator<Item = &'a IndexEntry>) {
        for package in packages {
            if !self.0.iter().any(|root| root.package.record.name == package.record.name) {
                self.0.push(Root { component, package });
            }
        }
    }
}

fn no_build(key: Key, wanted: &Dependency, release: &CudaRelease) -> RequestError {
    let version = wanted.limit(Operator::Exactly).map(|version| format!(" {version}")).unwrap_or_default();
    let builds = listed(release.repository.named(&wanted.name).iter().map(|build| &build.record.version));
    RequestError::new(
        key,
        format!("NVIDIA has no {}{version} for CUDA {}. Versions: {builds}", wanted.name, release.version),
    )
}
