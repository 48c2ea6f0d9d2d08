//! Which components an image has, by its files alone.

use std::collections::BTreeMap;
use std::rc::Rc;

use gpufile_model::component::Component;
use gpufile_model::component::statement::Statement;
use gpufile_model::nvidia::cuda;
use gpufile_model::toolkit;
use gpufile_model::version::Version;

use super::components::code_of;
use super::image::Object;
use super::survey::Survey;
use crate::package::inventory;

pub fn find(survey: &Survey, statements: &[Statement]) -> BTreeMap<Component, Option<Version>> {
    let found = |component: Component| {
        let statements: Vec<_> = statements.iter().filter(|it| it.component == component).collect();
        let library = library_in_use(survey, component, &statements)?;
        let version = version_of(survey, component, &library);
        Some(match component {
            Component::CUDA => (component, Some(release(survey, &version?, &statements))),
            _ => (component, version),
        })
    };
    Component::iter().filter_map(found).collect()
}

/// Major versions can stand side by side. The image's is the toolkit's, or else the one that it states.
fn library_in_use(survey: &Survey, component: Component, statements: &[&Statement]) -> Option<Rc<Object>> {
    let copies = survey.installed(&component.definition().verify.library);
    if copies.len() < 2 {
        return copies.into_iter().next();
    }
    let preference = |copy: &Rc<Object>| {
        let version = version_of(survey, component, copy);
        let is_stated = version.as_ref().is_some_and(|it| statements.iter().any(|stated| stated.fits(it)));
        (
            component == Component::CUDA && survey.is_in_toolkit(copy),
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
    if let Some(code) = code_of(component) {
        return (code.version)(survey, library);
    }
    match survey.full_name(library) {
        Some(name) => numbers(&name),
        // Every runtime of CUDA 11 has the soname `libcudart.so.11.0`.
        None => numbers(&library.name()).map(|it| if it.major() == 11 { it.shortened(1) } else { it }),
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
