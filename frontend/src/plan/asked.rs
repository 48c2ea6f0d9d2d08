//! What the checks are to find in a stack.

use gpufile_model::checks::{Asked, Expected};
use gpufile_model::component::Component;
use gpufile_model::component::statement::Statement;
use gpufile_model::flavor::Flavor;
use gpufile_model::request::{ComponentRequest, Request};
use gpufile_model::request_error::Key;
use gpufile_model::resolution::Selection;
use gpufile_model::toolkit;
use gpufile_model::version::VersionReq;
use gpufile_oci::ImageConfig;
use itertools::Itertools;

use super::source_map::SourceMap;

pub fn asked(
    request: &Request,
    source_map: &SourceMap,
    selection: &Selection,
    config: &ImageConfig,
) -> Asked {
    let requirements = &request.requirements;
    // A flavor can stand for the base's CUDA.
    let components = requirements.components.keys().chain(selection.versions.keys()).unique();
    let expect =
        |&component| (component, expected(component, requirements.components.get(&component), selection));
    let is_named = requirements.flavor != Flavor::default() || source_map.has(&Key::Flavor);
    let is_own = |statement: &Statement| match statement.is_label {
        true => request.labels.contains_key(&statement.name),
        false => request.env.contains_key(&statement.name),
    };
    Asked {
        components: components.map(expect).collect(),
        flavor: is_named.then_some(requirements.flavor),
        packages: requirements.packages.iter().cloned().sorted_by_key(ToString::to_string).collect(),
        statements: Statement::all(config).into_iter().filter(is_own).map(|own| own.name).collect(),
    }
}

fn expected(component: Component, request: Option<&ComponentRequest>, selection: &Selection) -> Expected {
    let written = request.and_then(|request| match &request.version {
        VersionReq::Prefix(prefix) => Some(prefix.clone()),
        VersionReq::Latest | VersionReq::Distro => None,
    });
    let Some(chosen) = selection.versions.get(&component) else {
        return Expected { version: written, is_new: false };
    };
    let runtime = format!("cuda-cudart-{}", toolkit::suffix(chosen));
    if component == Component::CUDA && !selection.nvidia.iter().any(|package| package.file.name == runtime) {
        // Of a base's CUDA, any release will do that the recipe's words cover.
        return Expected { version: written.max(Some(chosen.series())), is_new: false };
    }
    // Another's source archive may number itself as it likes.
    let is_numbered = !request.is_some_and(ComponentRequest::has_own_source);
    Expected { version: is_numbered.then(|| chosen.clone()), is_new: true }
}
