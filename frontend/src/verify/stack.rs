//! Which components an image has, by its files alone.

use std::collections::BTreeMap;

use super::Settings;
use super::image::Object;
use super::survey::{Survey, TOOLKIT_LIBRARIES};
use crate::components::Component;
use crate::version::Version;

pub fn find(survey: &Survey, settings: &Settings) -> BTreeMap<Component, Option<Version>> {
    let first = |stem| survey.installed(stem).into_iter().next();
    let found = [
        (Component::Cuda, cuda(survey, settings.stated_cuda.as_ref()).map(Some)),
        (Component::Cudnn, first("libcudnn").map(|library| numbers(&library.name()))),
        (Component::Nccl, first("libnccl").map(|library| numbers(&library.name()))),
        (Component::RdmaCore, first("libibverbs").map(|library| rdma_core(&library))),
        (Component::Ucx, first("libucp").map(|library| ucx(survey, &library))),
    ];
    found.into_iter().filter_map(|(component, version)| Some((component, version?))).collect()
}

/// What follows `.so.` in a library's name.
pub fn numbers(name: &str) -> Option<Version> {
    name.split_once(".so.")?.1.parse().ok()
}

/// The runtime's name has the series, but a build number in place of the release's last.
fn cuda(survey: &Survey, stated: Option<&Version>) -> Option<Version> {
    let toolkit = survey.image.root.resolve(TOOLKIT_LIBRARIES).ok();
    let runtimes = survey.installed("libcudart").into_iter().filter_map(|runtime| {
        let series = numbers(&runtime.name())?.shortened(2);
        let release = stated.filter(|stated| stated.starts_with(&series)).cloned();
        Some((toolkit.as_deref() == Some(runtime.folder()), release.is_some(), release.unwrap_or(series)))
    });
    runtimes.max().map(|(.., version)| version)
}

/// The release follows the library's own two numbers, as in `libibverbs.so.1.14.56.1`.
fn rdma_core(library: &Object) -> Option<Version> {
    let release = library.name().split_once(".so.")?.1.splitn(3, '.').nth(2)?.parse::<Version>().ok();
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
