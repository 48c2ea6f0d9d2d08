//! Which components an image has, by its files alone.

use std::collections::BTreeMap;
use std::rc::Rc;

use gpufile_model::component::Component;
use gpufile_model::component::statement::Statement;
use gpufile_model::nvidia::cuda;
use gpufile_model::toolkit;
use gpufile_model::version::Version;
use strum::IntoEnumIterator;

use super::image::Object;
use super::survey::Survey;
use crate::package::inventory;

pub fn find(survey: &Survey, statements: &[Statement]) -> BTreeMap<Component, Option<Version>> {
    let found = |component: Component| {
        let statements: Vec<_> = statements.iter().filter(|it| it.component == component).collect();
        let library = library_in_use(survey, component, &statements)?;
        let version = version_of(survey, component, &library);
        Some(match component {
            Component::Cuda => (component, Some(release(survey, &version?, &statements))),
            _ => (component, version),
        })
    };
    Component::iter().filter_map(found).collect()
}

/// The library that every use of a component loads.
pub fn main_library(component: Component) -> &'static str {
    match component {
        Component::Cuda => "libcudart",
        Component::Cudnn => "libcudnn",
        Component::Nccl => "libnccl",
        Component::RdmaCore => "libibverbs",
        Component::Ucx => "libucp",
    }
}

/// Major versions can stand side by side. The image's is the toolkit's, or else the one that it states.
fn library_in_use(survey: &Survey, component: Component, statements: &[&Statement]) -> Option<Rc<Object>> {
    let copies = survey.installed(main_library(component));
    if copies.len() < 2 {
        return copies.into_iter().next();
    }
    let preference = |copy: &Rc<Object>| {
        let version = version_of(survey, component, copy);
        let is_stated = version.as_ref().is_some_and(|it| statements.iter().any(|stated| stated.fits(it)));
        (
            component == Component::Cuda && survey.is_in_toolkit(copy),
            is_stated,
            survey.is_loaded(copy),
            version,
        )
    };
    let preferred = copies.into_iter().max_by_key(preference)?;
    Some(survey.loaded_for(&preferred).unwrap_or(preferred))
}

/// For CUDA, that of the runtime: the series, and a build number in place of the release's last.
pub fn version_of(survey: &Survey, component: Component, library: &Object) -> Option<Version> {
    match (component, survey.full_name(library)) {
        (Component::Ucx, _) => ucx(survey, library),
        (Component::RdmaCore, name) => rdma_core(&name?),
        (_, Some(name)) => numbers(&name),
        // Every runtime of CUDA 11 has the soname `libcudart.so.11.0`.
        (_, None) => numbers(&library.name()).map(|it| if it.major() == 11 { it.shortened(1) } else { it }),
    }
}

/// What follows `.so.` in a library's name.
pub fn numbers(name: &str) -> Option<Version> {
    name.split_once(".so.")?.1.parse().ok()
}

fn release(survey: &Survey, runtime: &Version, statements: &[&Statement]) -> Version {
    let name = format!("{}-{}", toolkit::numbered_package(runtime), toolkit::suffix(runtime));
    let package = inventory::installed(survey.image.root).into_iter().find(|record| record.name == name);
    let stated = statements.iter().filter_map(|statement| statement.version());
    cuda::release_with(runtime, package.and_then(|it| it.version.upstream()).into_iter().chain(stated))
}

/// The release follows the library's own two numbers, as in `libibverbs.so.1.14.56.1`.
fn rdma_core(name: &str) -> Option<Version> {
    let release = name.split_once(".so.")?.1.splitn(3, '.').nth(2)?.parse::<Version>().ok();
    release.filter(|release| release.parts().len() > 1)
}

/// UCX's file names never change, so this looks for the text that `ucp_get_version_string` returns.
pub fn ucx(survey: &Survey, libucp: &Object) -> Option<Version> {
    let release = |text: &str| {
        let before = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let version = text[before.len()..].parse::<Version>().ok()?;
        let is_symbol_version = before.ends_with('_');
        (version.major() == 1 && version.parts().len() == 3 && !is_symbol_version)
            .then_some((before.len(), version))
    };
    // The linker may have folded it into the end of a longer text.
    survey.image.constants(&libucp.path, release).into_iter().min().map(|(_, version)| version)
}
