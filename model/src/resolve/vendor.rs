//! Chooses the versions of NVIDIA's components, and the packages that stand for them.

use std::collections::BTreeMap;

use super::agreement::{Existing, agree};
use super::libraries;
use super::libraries::Chosen;
use super::start::Start;
use crate::arch::Arch;
use crate::component::{Component, Versions};
use crate::flavor::Flavor;
use crate::nvidia::cuda::Release;
use crate::nvidia::library::Offer;
use crate::nvidia::repository::Repository;
use crate::nvidia::{cuda, hardware};
use crate::package::{Available, Operator, PackageVersion, Record, Relation};
use crate::problem::{Key, Problem, listed};
use crate::request::Contents;
use crate::toolkit;
use crate::version::{Version, Wanted};

pub struct Choice<'a> {
    /// The components that the request names, less the libraries that every base already has.
    pub versions: Versions,
    pub releases: BTreeMap<Arch, Release<'a>>,
    /// The libraries among `versions`.
    pub libraries: BTreeMap<Component, Chosen>,
}

/// A package that is wanted for its own sake.
pub struct Root<'a> {
    pub component: Option<Component>,
    pub package: &'a Available,
}

/// The CUDA that the request is about: the base's if it has one, since that stays.
pub fn wanted_cuda(contents: &Contents, starts: &BTreeMap<Arch, Start>) -> Result<Wanted, Problem> {
    let of_base = starts.values().find_map(|start| start.holds.get(&Component::CUDA));
    let of_recipe = contents.components.get(&Component::CUDA).map(|request| request.version.clone());
    // The base may tell only its series.
    let is_more_exact =
        matches!((of_base, &of_recipe), (Some(held), Some(Wanted::Prefix(asked))) if asked.starts_with(held));
    of_base.filter(|_| !is_more_exact).cloned().map(Wanted::Prefix).or(of_recipe).ok_or_else(|| {
        let library = contents
            .components
            .keys()
            .copied()
            .find(|component| component.is_from_nvidia())
            .unwrap_or(Component::CUDA);
        Problem::new(
            library,
            format!("{library} is built for one CUDA release, so the recipe needs `cuda` too"),
        )
    })
}

pub fn choose<'a>(
    contents: &Contents,
    starts: &BTreeMap<Arch, Start>,
    repositories: &'a BTreeMap<Arch, Repository>,
) -> Result<Choice<'a>, Problem> {
    let wanted = |component| contents.components.get(&component).map(|request| &request.version);
    let cuda = choose_cuda(contents, starts, repositories)?;
    let mut versions = Versions::new();
    if let Some(wanted) = wanted(Component::CUDA) {
        keep(Component::CUDA, &cuda, wanted)?;
        let request = &contents.components[&Component::CUDA];
        let leaves_out = request.keep_static == Some(false) || request.compat == Some(false);
        if leaves_out && starts.values().any(|start| start.holds.contains_key(&Component::CUDA)) {
            let message = "`static: false` and `compat: false` cannot take files out of a base that has CUDA; build on the distro's own image";
            return Err(Problem::new(Component::CUDA, message));
        }
        versions.insert(Component::CUDA, cuda.clone());
    }
    let releases: BTreeMap<_, _> = repositories
        .iter()
        .map(|(&arch, repository)| (arch, Release::new(repository, cuda.clone())))
        .collect();
    releases.values().try_for_each(Release::check_floors)?;

    let mut chosen = BTreeMap::new();
    for (library, _) in Component::libraries() {
        let Some(wanted) = wanted(library) else { continue };
        let held: Vec<_> = starts.values().filter_map(|start| start.holds.get(&library)).collect();
        held.iter().try_for_each(|held| keep(library, held, wanted))?;
        if held.len() < starts.len() {
            let choice = libraries::choose(library, contents, &cuda, &releases)?;
            versions.insert(library, choice.version.clone());
            chosen.insert(library, choice);
        }
    }
    Ok(Choice { versions, releases, libraries: chosen })
}

/// Of the releases that are wanted, one that the hardware can run.
pub fn choose_cuda(
    contents: &Contents,
    starts: &BTreeMap<Arch, Start>,
    repositories: &BTreeMap<Arch, Repository>,
) -> Result<Version, Problem> {
    let wanted = &wanted_cuda(contents, starts)?;
    let mut existing: Existing =
        repositories.iter().map(|(&arch, repository)| (arch, cuda::releases(repository))).collect();
    let mut condition = String::new();
    for (arch, start) in starts {
        let Some(runtime) = &start.runtime else { continue };
        let releases = existing.entry(*arch).or_default();
        releases.retain(|release| has_runtime(&repositories[arch], release, runtime));
        condition = format!(" with the base's cudart {runtime}");
    }
    let key =
        if contents.components.contains_key(&Component::CUDA) { Component::CUDA.into() } else { Key::Base };
    let newest = agree(Component::CUDA, wanted, &existing, &condition).map_err(|problem| {
        let absent = repositories.values().filter(|all| all.sources.is_empty()).flat_map(|all| &all.absent);
        let notes = absent.map(|url| format!(". NVIDIA has no repository at {url}"));
        Problem { key, message: problem.message + &notes.collect::<String>() }
    })?;
    let Err(obstacle) = hardware::check(contents, &newest) else { return Ok(newest) };
    existing
        .values_mut()
        .for_each(|releases| releases.retain(|release| hardware::check(contents, release).is_ok()));
    agree(Component::CUDA, wanted, &existing, "").map_err(|_| {
        let suitable =
            listed(existing.into_values().reduce(|left, right| &left & &right).unwrap_or_default());
        Problem {
            message: format!("{}. CUDA releases that would do: {suitable}", obstacle.message),
            ..obstacle
        }
    })
}

fn has_runtime(repository: &Repository, release: &Version, runtime: &PackageVersion) -> bool {
    let wanted = Relation::any(format!("cuda-cudart-{}", toolkit::suffix(release)));
    let chosen = || Release::new(repository, release.clone()).choose(&wanted);
    runtime.upstream().is_some_and(|version| version.series() == release.series())
        && chosen().is_some_and(|cudart| cudart.record.version == *runtime)
}

fn keep(component: Component, held: &Version, wanted: &Wanted) -> Result<(), Problem> {
    let message = || {
        format!(
            "the base has {component} {held}, not {wanted}; ask for that, or use a base without {component}"
        )
    };
    if wanted.accepts(held) { Ok(()) } else { Err(Problem::new(component, message())) }
}

/// What a rebuilt base held, the components' packages, then those of the recipe's `packages` that
/// NVIDIA has. Of two with one name, the first counts.
pub fn roots<'a>(
    contents: &Contents,
    start: &Start,
    installed: &[Record],
    choice: &Choice<'a>,
    arch: Arch,
) -> Result<Vec<Root<'a>>, Problem> {
    let release = &choice.releases[&arch];
    let mut roots = Roots(Vec::new());
    for pin in start.rebuild.iter().flat_map(|rebuild| &rebuild.packages) {
        if release.repository.has(&pin.name) {
            let package = release.choose(pin).ok_or_else(|| no_build(Key::Base, pin, release))?;
            roots.add(Some(Component::owning(&pin.name)), [package]);
        }
    }
    let mut toolkit = Vec::new();
    if let Some(request) = contents.components.get(&Component::CUDA) {
        toolkit.extend(release.wanted_packages(request, contents.flavor)?);
    }
    let libraries =
        Component::libraries().filter(|(component, _)| contents.components.contains_key(component));
    for (_, library) in libraries.clone() {
        toolkit.extend(release.libraries(&library.cuda_libraries, Flavor::Runtime));
    }
    if start.holds.contains_key(&Component::CUDA) {
        toolkit.retain(|package| !is_superseded(package, installed, release));
    }
    roots.add(Some(Component::CUDA), toolkit);
    for (component, _) in libraries {
        let offer = match start.holds.contains_key(&component) {
            true => held_build(component, release, &roots.present(installed)),
            false => choice.libraries.get(&component).map(|chosen| chosen.builds[&arch].clone()),
        };
        let wanted = offer.map(|offer| library_packages(offer, contents.flavor)).unwrap_or_default();
        for wanted in wanted.iter().filter(|wanted| {
            !installed.iter().any(|record| record.satisfies(wanted, release.repository.family))
        }) {
            roots.add(
                Some(component),
                [release.choose(wanted).ok_or_else(|| no_build(component.into(), wanted, release))?],
            );
        }
    }
    for wanted in contents.packages.iter().filter(|wanted| release.repository.has(&wanted.name)) {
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
fn is_superseded(package: &Available, installed: &[Record], release: &Release) -> bool {
    let Record { name, version, .. } = &package.record;
    let family = release.repository.family;
    installed.iter().any(|held| held.name == *name && family.compare(&held.version, version).is_gt())
}

/// The build of a library that the base has, for its headers. None if the base has it from an archive.
fn held_build(library: Component, release: &Release, present: &[Record]) -> Option<Offer> {
    libraries::offers(library, release).into_iter().find_map(|offer| {
        let held = present.iter().find(|record| record.name == offer.runtime)?;
        Some(Offer { build: held.version.clone(), ..offer })
    })
}

fn library_packages(offer: Offer, flavor: Flavor) -> Vec<Relation> {
    let names = [offer.runtime].into_iter().chain((flavor == Flavor::Devel).then_some(offer.devel));
    names.map(|name| Relation::exactly(name, offer.build.clone())).collect()
}

/// The build, if any, that is tied to the exact version of a package which the image already has.
fn companion<'a>(wanted: &Relation, present: &[Record], release: &Release<'a>) -> Option<&'a Available> {
    let family = release.repository.family;
    let is_tied = |build: &&Available| {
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
    fn present(&self, installed: &[Record]) -> Vec<Record> {
        self.0.iter().map(|root| &root.package.record).chain(installed).cloned().collect()
    }

    fn add(&mut self, component: Option<Component>, packages: impl IntoIterator<Item = &'a Available>) {
        for package in packages {
            if !self.0.iter().any(|root| root.package.record.name == package.record.name) {
                self.0.push(Root { component, package });
            }
        }
    }
}

fn no_build(key: Key, wanted: &Relation, release: &Release) -> Problem {
    let version = wanted.limit(Operator::Exactly).map(|version| format!(" {version}")).unwrap_or_default();
    let builds = listed(release.repository.named(&wanted.name).iter().map(|build| &build.record.version));
    Problem::new(
        key,
        format!("NVIDIA has no {}{version} for CUDA {}. Versions: {builds}", wanted.name, release.version),
    )
}
