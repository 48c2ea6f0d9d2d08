//! Chooses the versions of NVIDIA's components, and the packages that stand for them.

use std::collections::BTreeMap;

use super::agreement::{Existing, agree};
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::components::cuda::{self, Release};
use crate::components::nvidia::{Fit, Offers, Repository};
use crate::components::{Component, Versions, cudnn, nccl};
use crate::distro::{Available, Operator, Relation};
use crate::problem::{Key, Problem, listed};
use crate::request::{Contents, Flavor};
use crate::version::{Version, Wanted};

const LIBRARIES: [(Component, fn(&Release) -> Offers); 2] =
    [(Component::Cudnn, cudnn::offers), (Component::Nccl, nccl::offers)];

pub struct Choice<'a> {
    /// The releases of the components that the request names.
    pub versions: Versions,
    pub releases: BTreeMap<Arch, Release<'a>>,
}

/// A package that is wanted for its own sake.
pub struct Root<'a> {
    pub component: Option<Component>,
    pub package: &'a Available,
}

/// `base_cuda` is the release that the base already has, which then decides.
pub fn choose<'a>(
    contents: &Contents,
    base_cuda: Option<&Version>,
    repositories: &'a BTreeMap<Arch, Repository>,
) -> Result<Choice<'a>, Problem> {
    let wanted = |component| contents.components.get(&component).map(|request| &request.version);
    let existing =
        repositories.iter().map(|(&arch, repository)| (arch, cuda::releases(repository))).collect();
    let of_base = base_cuda.map(|version| Wanted::Prefix(version.clone()));
    let Some(wanted_cuda) = of_base.as_ref().or(wanted(Component::Cuda)) else {
        let library = contents.components.keys().next().copied().unwrap_or(Component::Cuda);
        return Err(Problem::new(
            library,
            format!("{library} is built for one CUDA release, so the recipe needs `cuda` too"),
        ));
    };
    let cuda = agree(Component::Cuda, wanted_cuda, &existing, "")?;
    let mut versions = Versions::new();
    if let Some(wanted) = wanted(Component::Cuda) {
        if !wanted.accepts(&cuda) {
            let message =
                format!("the base has CUDA {cuda}, not {wanted}; ask for that, or use a base without CUDA");
            return Err(Problem::new(Component::Cuda, message));
        }
        versions.insert(Component::Cuda, cuda.clone());
    }
    let releases: BTreeMap<_, _> = repositories
        .iter()
        .map(|(&arch, repository)| (arch, Release::new(repository, cuda.clone())))
        .collect();

    for (component, offers) in LIBRARIES {
        let Some(wanted) = wanted(component) else { continue };
        let agree_on = |least: Fit| {
            let fitting =
                |release| offers(release).into_iter().filter(|(_, offer)| offer.fit >= least).map(|(v, _)| v);
            let existing: Existing =
                releases.iter().map(|(&arch, release)| (arch, fitting(release).collect())).collect();
            agree(component, wanted, &existing, &format!(" for CUDA {cuda}"))
        };
        versions.insert(component, agree_on(Fit::Made).or_else(|_| agree_on(Fit::Later))?);
    }
    Ok(Choice { versions, releases })
}

/// The components' packages, then those of the recipe's `packages` that NVIDIA has.
pub fn roots<'a>(
    contents: &Contents,
    versions: &Versions,
    release: &Release<'a>,
) -> Result<Vec<Root<'a>>, Problem> {
    let mut roots = Vec::new();
    let mut add = |component, packages: Vec<&'a Available>| {
        roots.extend(packages.into_iter().map(|package| Root { component, package }));
    };
    if versions.contains_key(&Component::Cuda) {
        add(Some(Component::Cuda), release.flavor_packages(contents.flavor)?);
    }
    if versions.contains_key(&Component::Cudnn) {
        add(Some(Component::Cuda), release.packages(&CATALOG.cudnn_loads)?);
    }
    for (component, offers) in LIBRARIES {
        let Some(offer) = versions.get(&component).and_then(|version| offers(release).remove(version)) else {
            continue;
        };
        let wanted = [Some(&offer.runtime), (contents.flavor == Flavor::Devel).then_some(&offer.devel)];
        add(
            Some(component),
            wanted.into_iter().flatten().filter_map(|relation| release.choose(relation)).collect(),
        );
    }
    for wanted in contents.packages.iter().filter(|wanted| !release.repository.named(&wanted.name).is_empty())
    {
        let chosen = roots.iter().map(|root| &root.package.record).find(|record| record.name == wanted.name);
        match chosen {
            None => roots.push(Root {
                component: None,
                package: release.choose(wanted).ok_or_else(|| no_build(wanted, release))?,
            }),
            Some(record) if record.satisfies(wanted, release.repository.family) => {}
            Some(record) => {
                let message =
                    format!("the recipe's components already bring {} {}", record.name, record.version);
                return Err(Problem::new(Key::Package(wanted.name.clone()), message));
            }
        }
    }
    Ok(roots)
}

fn no_build(wanted: &Relation, release: &Release) -> Problem {
    let version = wanted.limit(Operator::Exactly).map(|version| format!(" {version}")).unwrap_or_default();
    let builds = listed(release.repository.named(&wanted.name).iter().map(|build| &build.record.version));
    let message =
        format!("{}{version} does not exist for CUDA {}. Versions: {builds}", wanted.name, release.version);
    Problem::new(Key::Package(wanted.name.clone()), message)
}
