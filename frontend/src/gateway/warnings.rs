//! Tells the user where an image is not quite what they named.

use gpufile_llb::gateway::Gateway;
use gpufile_model::arch::Arch;
use gpufile_model::request_error::{Key, RequestError, listed};
use itertools::Itertools;

use super::Result;
use super::bases::BaseImage;
use super::session::Session;
use super::target::{Built, PerPlatform, Target};
use crate::policy::agreement::{self, DistroMismatch, ResolvedTarget};

pub async fn of_rebuilds(
    gateway: &Gateway,
    target: &Target<'_>,
    bases: Vec<(&Arch, &BaseImage)>,
) -> Result<()> {
    let rebuilt = bases.into_iter().filter(|(_, base)| base.rebuild.is_some());
    let news = "is not NVIDIA's own image: gpufile rebuilds it from NVIDIA's packages";
    of_base(gateway, target, news, rebuilt.map(|(arch, _)| arch).collect()).await
}

pub async fn of_repairs(gateway: &Gateway, target: &Target<'_>, built: &PerPlatform<Built>) -> Result<()> {
    let repaired = built.iter().filter(|(_, built)| !built.resolved.selection.source_overrides.is_empty());
    let news = "names repositories that are gone: gpufile points it at their archives";
    of_base(gateway, target, news, repaired.map(|(arch, _)| arch).collect()).await
}

async fn of_base(gateway: &Gateway, target: &Target<'_>, news: &str, platforms: Vec<&Arch>) -> Result<()> {
    if platforms.is_empty() {
        return Ok(());
    }
    let message = format!("{} {news} on {}", target.request.base, listed(&platforms));
    gateway.warn(&message, target.source_map().location(&Key::Base).as_ref()).await
}

pub fn distro_mismatch<'a>(
    targets: impl IntoIterator<Item = &'a Target<'a>>,
    built: &'a [PerPlatform<Built>],
) -> Option<DistroMismatch> {
    let resolved = targets.into_iter().zip(built).map(|(target, built)| ResolvedTarget {
        request: &target.request,
        platforms: built.values().map(|built| &built.resolved).collect(),
    });
    agreement::distro_mismatch(&resolved.collect_vec())
}

/// `first` is the first of the targets that differ.
pub async fn of_distro_mismatch(
    session: &Session<'_>,
    first: &Target<'_>,
    mismatch: &DistroMismatch,
    remedy: &str,
) -> Result<()> {
    let (base, component) = (&first.request.base, mismatch.component);
    let message = format!(
        "the repositories of {base} give this build's images different versions of {component}; \
         to have one, {remedy}"
    );
    session.warn(first.source_map(), &[RequestError::new(component, message)]).await
}
