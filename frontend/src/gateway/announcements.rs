//! Tells the user where a base is not the image that they named.

use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::problem::{Key, listed};
use gpufile_oci::ImageName;

use super::stacks::{Built, PerPlatform, Stacks};
use crate::plan::Builder;

impl Stacks<'_> {
    pub async fn announce_rebuild(
        &self,
        builder: &Builder<'_>,
        base: &ImageName,
        platforms: Vec<&Arch>,
    ) -> Result<(), BuildError> {
        let news = format!("{base} is not NVIDIA's own image: gpufile rebuilds it from NVIDIA's packages");
        self.announce(builder, &news, platforms).await
    }

    pub async fn announce_repairs(
        &self,
        builder: &Builder<'_>,
        base: &ImageName,
        built: &PerPlatform<Built>,
    ) -> Result<(), BuildError> {
        let repaired = built.iter().filter(|(_, built)| !built.resolved.stack.repairs.is_empty());
        let news = format!("{base} names repositories that are gone: gpufile points it at their archives");
        self.announce(builder, &news, repaired.map(|(arch, _)| arch).collect()).await
    }

    async fn announce(
        &self,
        builder: &Builder<'_>,
        news: &str,
        platforms: Vec<&Arch>,
    ) -> Result<(), BuildError> {
        if platforms.is_empty() {
            return Ok(());
        }
        let message = format!("{news} on {}", listed(&platforms));
        self.gateway.warn(&message, builder.location(&Key::Base).as_ref()).await
    }
}
