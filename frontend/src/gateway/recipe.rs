//! A recipe as the build file.

use std::collections::BTreeMap;

use gpufile_llb::Location;
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage};
use gpufile_model::arch::Arch;
use gpufile_oci::Platform;
use itertools::Itertools;

use super::files::Locked;
use super::sbom;
use super::stacks::{Built, Order, PerPlatform, Stacks};

pub async fn build(
    stacks: &Stacks<'_>,
    source: &Locked,
    platforms: &[Platform],
) -> Result<BuildResult, BuildError> {
    let options = stacks.options;
    let order = order(options.target.as_deref(), platforms, None)?;
    let built = stacks.recipe(source, &[order]).await?.into_iter().flatten().collect();
    let built = by_platform(&built, platforms)?;
    let images = platforms.iter().map(|platform| {
        let Built { solved, mut config, base_config, .. } = built[platform].clone();
        options.labels.iter().for_each(|(name, value)| config.set_label(name, value));
        BuiltImage { platform: platform.clone(), filesystem: solved, config, base_config }
    });
    sbom::attach(BuildResult::images(images.collect(), options.multi_platform), stacks, &source.file, &built)
        .await
}

pub fn order<'a>(
    target: Option<&'a str>,
    platforms: &[Platform],
    used_at: Option<Location>,
) -> Result<Order<'a>, BuildError> {
    let refusal = |why| used_at.iter().fold(BuildError::new(why), BuildError::at);
    let platforms = platforms.iter().map(Arch::try_from).try_collect().map_err(refusal)?;
    Ok(Order { target, platforms, used_at })
}

/// Several spellings of a platform can mean one architecture.
pub fn by_platform(
    built: &PerPlatform<Built>,
    platforms: &[Platform],
) -> Result<BTreeMap<Platform, Built>, BuildError> {
    let image = |platform: &Platform| {
        let arch = Arch::try_from(platform).map_err(BuildError::new)?;
        Ok((platform.clone(), built[&arch].clone()))
    };
    platforms.iter().map(image).collect()
}
