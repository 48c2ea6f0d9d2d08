//! Where the images of one build could get different versions, and no step would see it.

use gpufile_model::component::{Component, Versions};
use gpufile_model::request::{Request, Requirements};
use gpufile_model::request_error::RequestError;
use gpufile_model::resolution::Resolved;
use gpufile_model::resolve::consensus;
use gpufile_model::version::VersionReq;
use itertools::Itertools;

/// For one node of several. It is told only of its own platforms, so it would choose its own newest version.
pub fn check_node(requirements: &Requirements, chosen: &Versions) -> Result<(), RequestError> {
    if !requirements.platforms.is_empty() {
        return Ok(());
    }
    for (&component, version) in chosen.iter().filter(|(component, _)| component.is_from_nvidia()) {
        let Some(wanted) = requirements.components.get(&component).map(|request| &request.version) else {
            continue;
        };
        if *wanted != VersionReq::Prefix(version.clone()) {
            let message = format!(
                "this builder has several nodes, and each would take its own {component} {wanted}; \
                 list all of the image's `platforms` in the recipe, run `gpufile lock`, or write {version}"
            );
            return Err(RequestError::new(component, message));
        }
    }
    Ok(())
}

/// A target's request, and what it resolved to on each platform.
pub struct ResolvedTarget<'a> {
    pub request: &'a Request,
    pub platforms: Vec<&'a Resolved>,
}

/// Targets that take a component from the distro of one base, but got different versions.
#[derive(Debug, PartialEq)]
pub struct DistroMismatch {
    pub component: Component,
    /// In order, and never empty.
    pub places: Vec<usize>,
}

pub fn distro_mismatch(targets: &[ResolvedTarget]) -> Option<DistroMismatch> {
    Component::iter().find_map(|component| {
        let asks =
            |place: &usize| targets[*place].request.requirements.of_distro().any(|(it, _)| it == component);
        let differ = |places: &Vec<usize>| {
            let resolved = places.iter().flat_map(|&place| &targets[place].platforms);
            consensus::differs_in_distro(component, resolved.map(|it| (it.selection.family, &it.distro)))
        };
        let by_base = (0..targets.len())
            .filter(asks)
            .into_group_map_by(|&place| targets[place].request.base.qualified());
        let places = by_base.into_values().filter(differ).flatten().sorted().collect_vec();
        (!places.is_empty()).then_some(DistroMismatch { component, places })
    })
}

#[cfg(test)]
mod tests {
    use gpufile_model::arch::Arch;
    use gpufile_model::lock::narrow;

    use super::*;
    use crate::policy::fixtures::*;

    fn request(place: usize, base: &str) -> Request {
        Request { requirements: entry(place).request.requirements.unwrap(), ..Request::just(name(base)) }
    }

    #[test]
    fn a_node_needs_exact_versions_or_all_platforms() {
        let (loose, chosen) = (request(COMPILING, "a").requirements, resolved(COMPILING).selection.versions);
        assert_eq!(check_node(&loose, &chosen).unwrap_err().key, Component::CUDA.into());
        let mut exact = loose.clone();
        narrow(&mut exact, &chosen);
        assert_eq!(check_node(&exact, &chosen), Ok(()));
        assert_eq!(check_node(&Requirements { platforms: [Arch::Amd64].into(), ..loose }, &chosen), Ok(()));
    }

    #[test]
    fn distro_versions_must_match_only_on_one_base() {
        let mut old = resolved(FROM_THE_DISTRO);
        old.distro.dependencies[0].name = "libibverbs1".into();
        old.distro.dependencies[0].version = "28.0-1".into();
        let mut new = old.clone();
        new.distro.dependencies[0].version = "29.0-1".into();
        let mismatched = |second: Request, resolved: &Resolved| {
            let first = request(FROM_THE_DISTRO, "a");
            let targets = [
                ResolvedTarget { request: &first, platforms: vec![&old] },
                ResolvedTarget { request: &second, platforms: vec![resolved] },
            ];
            distro_mismatch(&targets).map(|mismatch| mismatch.places)
        };
        assert_eq!(mismatched(request(FROM_THE_DISTRO, "a"), &new), Some(vec![0, 1]));
        assert_eq!(mismatched(request(FROM_THE_DISTRO, "a"), &old), None);
        assert_eq!(mismatched(request(FROM_THE_DISTRO, "b"), &new), None);
        assert_eq!(mismatched(request(COMPILING, "a"), &new), None);
    }
}
