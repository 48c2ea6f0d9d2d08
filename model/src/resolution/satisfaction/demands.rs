//! The packages that a request names, itself or through a component and its flavor.

use itertools::Itertools;

use crate::catalog::CATALOG;
use crate::component::Component;
use crate::flavor::Flavor;
use crate::lists::{DistroPackages, PerFamily};
use crate::package::{Alternatives, Dependency, Family};
use crate::request::{ComponentRequest, Requirements};
use crate::request_error::Key;
use crate::resolution::Selection;
use crate::tags::Rebuild;
use crate::toolkit;
use crate::version::{Version, VersionReq};

pub struct Demand {
    /// The part of the request that makes it.
    pub key: Key,
    pub requirement: Alternatives,
}

/// Of the stack, only its family and versions count.
pub fn demands(requirements: &Requirements, selection: &Selection, rebuild: Option<&Rebuild>) -> Vec<Demand> {
    let (family, flavor) = (selection.family, requirements.flavor);
    let mut demands = Vec::new();
    let mut add = |key: Key, needed: Vec<Alternatives>| {
        demands.extend(needed.into_iter().map(|requirement| Demand { key: key.clone(), requirement }));
    };
    let of_distro = |list: &PerFamily<DistroPackages>| list.get(family).0.clone();
    for wanted in &requirements.packages {
        add(Key::Package(wanted.name.clone()), vec![wanted.clone().into()]);
    }
    for (&component, request) in &requirements.components {
        let needed = match (&component.definition().distro, selection.versions.get(&component)) {
            (_, Some(version)) if component == Component::CUDA => of_cuda(request, flavor, version, family),
            (Some(packages), _) if request.version == VersionReq::Distro => {
                let devel = (flavor == Flavor::Devel).then_some(&packages.devel);
                [&packages.runtime].into_iter().chain(devel).flat_map(of_distro).collect()
            }
            // Their packages' names follow from NVIDIA's index.
            _ if component.is_from_nvidia() => Vec::new(),
            _ => made_by_us(component, flavor, family),
        };
        add(component.into(), needed);
    }
    if flavor == Flavor::Devel && rebuild.is_none_or(|rebuild| rebuild.flavor != Flavor::Devel) {
        add(Key::Base, of_distro(&CATALOG.compilers));
    }
    demands
}

fn of_cuda(
    request: &ComponentRequest,
    flavor: Flavor,
    version: &Version,
    family: Family,
) -> Vec<Alternatives> {
    let catalog = &CATALOG.cuda;
    let flavors = if version.major() <= 8 { &catalog.flavors_of_8 } else { &catalog.flavors };
    let spell = |names: &String| toolkit::spell(names, version, family);
    let mut all = Vec::new();
    for (_, lists) in flavors.range(..=flavor) {
        all.extend(lists.tools.required.iter().map(spell));
        if request.libraries.is_none() {
            all.extend(lists.libraries.required.iter().map(spell));
        }
    }
    for name in request.libraries.iter().flatten() {
        all.push(toolkit::spell_for_library(
            &catalog.library_packages[&Flavor::Runtime],
            name,
            version,
            family,
        ));
    }
    if request.compat == Some(true) {
        all.push(spell(&catalog.compat));
    }
    let any_of = |names: &String| {
        Alternatives(names.split('|').map(|name| Dependency::any(name.trim())).collect_vec())
    };
    all.iter().map(any_of).collect()
}

fn made_by_us(component: Component, flavor: Flavor, family: Family) -> Vec<Alternatives> {
    let all = component.source().packages.get(family).iter();
    let wanted = all.filter(|package| !package.cuda && package.flavor.is_none_or(|first| flavor >= first));
    wanted.map(|package| Dependency::any(&package.name).into()).collect()
}
