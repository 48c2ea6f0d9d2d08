//! A recipe as the build file.

use std::collections::BTreeMap;

use gpufile_llb::Platform;
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage};
use itertools::Itertools;

use super::files::Locked;
use super::stacks::{Built, Stacks};
use crate::arch::Arch;

pub async fn build(
    stacks: &Stacks<'_>,
    source: &Locked,
    platforms: &[Platform],
) -> Result<BuildResult, BuildError> {
    let options = stacks.options;
    let built = build_target(stacks, source, options.target.as_deref(), platforms).await?;
    let images = platforms.iter().map(|platform| {
        let Built { solved, mut config, base_config, .. } = built[platform].clone();
        options.labels.iter().for_each(|(name, value)| config.set_label(name, value));
        BuiltImage { platform: platform.clone(), filesystem: solved, config, base_config }
    });
    super::sbom::attach(
        BuildResult::images(images.collect(), options.multi_platform),
        stacks,
        &source.file,
        &built,
    )
    .await
}

pub async fn build_target(
    stacks: &Stacks<'_>,
    source: &Locked,
    target: Option<&str>,
    platforms: &[Platform],
) -> Result<BTreeMap<Platform, Built>, BuildError> {
    let arches: Vec<_> = platforms.iter().map(Arch::try_from).try_collect().map_err(BuildError::new)?;
    let built = stacks.recipe(source, target, &arches).await?;
    Ok(platforms.iter().cloned().zip(arches.iter().map(|arch| built[arch].clone())).collect())
}
