//! The versions and sources of the components that we compile.

use std::collections::BTreeMap;

use anyhow::Result;
use gpufile_oci::Digest;

use crate::catalog::CATALOG;
use crate::component::Component;
use crate::request::{ComponentRequest, Origin};
use crate::request_error::{RequestError, listed};
use crate::site::Site;
use crate::version::{Version, VersionReq};

/// A whole version that the catalog does not know is looked for upstream, so a new release needs no
/// new gpufile.
pub fn choose_version(
    component: Component,
    request: &ComponentRequest,
    site: &Site,
) -> Result<Version, RequestError> {
    let version_parts = component.source().version_parts;
    match &request.version {
        VersionReq::Prefix(whole) if request.has_own_source() || whole.parts().len() == version_parts => {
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
    let Some(source) = &component.definition().source else { return false };
    let must_compile = request.from == Some(Origin::Source) || request.has_build_options();
    request.version != VersionReq::Distro && (must_compile || source.releases.is_none())
}

pub fn known_sources(component: Component, site: &Site) -> BTreeMap<&Version, Digest> {
    let all = component.source().checksums.iter().chain(site.sources.get(&component).into_iter().flatten());
    all.map(|(version, sha256)| (version, *sha256)).collect()
}

pub fn no_such_version(component: Component, wanted: &VersionReq, place: &str, site: &Site) -> RequestError {
    let known = listed(known_sources(component, site).keys());
    RequestError::new(
        component,
        format!("{component} {wanted} does not exist{place}. Known versions: {known}"),
    )
}

/// Whether a distro's package belongs in the sysroot that `component` is compiled with. Other components'
/// stay out, so that adding one compiles nothing else again.
pub fn is_in_sysroot_of(component: Component, package: &str) -> bool {
    let involved = component.all_dependencies().into_iter().chain([component]);
    let mut sources = involved.filter_map(|component| component.definition().source.as_ref());
    CATALOG.sysroot.keep.matches(package) || sources.any(|source| source.sysroot_keep.matches(package))
}
