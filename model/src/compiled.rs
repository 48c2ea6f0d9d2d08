//! The versions and sources of the components that we compile.

use std::collections::BTreeMap;

use anyhow::Result;
use gpufile_oci::Digest;

use crate::catalog::CATALOG;
use crate::component::Component;
use crate::problem::{Problem, listed};
use crate::request::{ComponentRequest, Origin};
use crate::site::Site;
use crate::version::{Version, Wanted};

/// A whole version that the catalog does not know is looked for upstream, so a new release needs no
/// new gpufile.
pub fn choose_version(
    component: Component,
    request: &ComponentRequest,
    site: &Site,
) -> Result<Version, Problem> {
    let version_parts = CATALOG.sources[&component].version_parts;
    match &request.version {
        Wanted::Prefix(whole) if request.has_own_source() || whole.parts().len() == version_parts => {
            Ok(whole.clone())
        }
        wanted => known_sources(component, site)
            .into_keys()
            .rfind(|version| wanted.accepts(version))
            .cloned()
            .ok_or_else(|| no_such_version(component, wanted, "", site)),
    }
}

/// Whether the request is compiled on any base, so that no release package is looked for.
pub fn is_certain(component: Component, request: &ComponentRequest) -> bool {
    let Some(source) = CATALOG.sources.get(&component) else { return false };
    let must_compile = request.from == Some(Origin::Source) || request.has_build_options();
    request.version != Wanted::Distro && (must_compile || source.releases.is_none())
}

pub fn known_sources(component: Component, site: &Site) -> BTreeMap<&Version, Digest> {
    let all = CATALOG.sources[&component]
        .checksums
        .iter()
        .chain(site.sources.get(&component).into_iter().flatten());
    all.map(|(version, sha256)| (version, *sha256)).collect()
}

pub fn no_such_version(component: Component, wanted: &Wanted, place: &str, site: &Site) -> Problem {
    let known = listed(known_sources(component, site).keys());
    Problem::new(component, format!("{component} {wanted} does not exist{place}. Known versions: {known}"))
}
