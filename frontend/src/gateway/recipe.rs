//! A recipe as the build file.

use std::collections::BTreeMap;

use gpufile_llb::Platform;
use gpufile_llb::docker::BuildFile;
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage};
use itertools::Itertools;

use super::failure::quote_mistakes;
use super::stacks::{Built, Stacks};
use crate::arch::Arch;
use crate::problem::Key;
use crate::recipe::{Mistake, Recipe};

pub async fn build(
    stacks: &Stacks<'_>,
    file: &BuildFile,
    platforms: &[Platform],
) -> Result<BuildResult, BuildError> {
    let options = stacks.options;
    let built = build_target(stacks, file, options.target.as_deref(), platforms).await?;
    let images = platforms.iter().map(|platform| {
        let Built { solved, mut config, base_config, .. } = built[platform].clone();
        options.labels.iter().for_each(|(name, value)| config.set_label(name, value));
        BuiltImage { platform: platform.clone(), filesystem: solved, config, base_config }
    });
    Ok(BuildResult::images(images.collect(), options.multi_platform))
}

pub async fn build_target(
    stacks: &Stacks<'_>,
    file: &BuildFile,
    target: Option<&str>,
    platforms: &[Platform],
) -> Result<BTreeMap<Platform, Built>, BuildError> {
    let arches: Vec<_> = platforms.iter().map(Arch::try_from).try_collect().map_err(BuildError::new)?;
    if let Some(mistake) = replaced_base(stacks, file, target, platforms) {
        return Err(quote_mistakes(&[mistake], &file.source));
    }
    let built = stacks.recipe(file, target, &arches).await?;
    Ok(platforms.iter().cloned().zip(arches.iter().map(|arch| built[arch].clone())).collect())
}

/// A base always comes from a registry, so a context of its name would be ignored.
fn replaced_base(
    stacks: &Stacks<'_>,
    file: &BuildFile,
    target: Option<&str>,
    platforms: &[Platform],
) -> Option<Mistake> {
    let (request, lines) =
        Recipe::parse(&file.source.data).ok()?.request(target, &stacks.options.build_args).ok()?;
    let base = request.base.to_string();
    let platform = platforms.iter().find(|platform| stacks.options.has_context(&base, platform))?;
    let message = format!(
        "on {platform}, `--build-context` names the base `{base}`, and a recipe cannot build on a context; \
         push that image and name it in `base`"
    );
    Some(Mistake::new(lines.get(&Key::Base).copied().unwrap_or(1), message))
}
