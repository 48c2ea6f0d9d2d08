//! Builds a recipe's targets, for itself or for a Dockerfile.

use std::collections::BTreeMap;

use gpufile_llb::Location;
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage};
use gpufile_model::arch::Arch;
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::dockerfile::Reference;
use gpufile_model::lock::LockKey;
use gpufile_model::recipe::Recipe;
use gpufile_oci::Platform;
use itertools::Itertools;

use super::failure::{quote_diagnostics, with_location};
use super::files::Locked;
use super::session::Session;
use super::target::{Built, PerPlatform, Target};
use super::{Result, locked, sbom, unlocked, warnings};
use crate::plan::SourceMap;

/// One of a recipe's targets, as a build needs it.
pub struct Order<'a> {
    target: Option<&'a str>,
    platforms: Vec<Arch>,
    /// The line of a Dockerfile that uses it.
    used_at: Option<Location>,
}

impl<'a> Order<'a> {
    pub fn new(target: Option<&'a str>, platforms: &[Platform], used_at: Option<Location>) -> Result<Self> {
        let refusal = |why| with_location(BuildError::new(why), used_at.as_ref());
        let platforms = platforms.iter().map(Arch::try_from).try_collect().map_err(refusal)?;
        Ok(Self { target, platforms, used_at })
    }
}

/// With the recipe as the build file.
pub async fn build(session: &Session<'_>, source: &Locked, platforms: &[Platform]) -> Result<BuildResult> {
    let options = session.options;
    let order = Order::new(options.target.as_deref(), platforms, None)?;
    let built = build_targets(session, source, &[order]).await?.into_iter().flatten().collect();
    let built = by_platform(&built, platforms)?;
    let images = platforms.iter().map(|platform| {
        let Built { solved, mut config, base_config, .. } = built[platform].clone();
        for (name, value) in &options.labels {
            config.set_label(name, value);
        }
        BuiltImage { platform: platform.clone(), filesystem: solved, config, base_config }
    });
    sbom::attach(BuildResult::images(images.collect(), options.multi_platform), session, &built).await
}

/// All that one build needs of a recipe comes at once, so that versions can agree.
pub async fn build_targets(
    session: &Session<'_>,
    source: &Locked,
    orders: &[Order<'_>],
) -> Result<Vec<PerPlatform<Built>>> {
    let file = &source.file.source;
    let first_use = orders.first().and_then(|order| order.used_at.as_ref());
    let quote =
        |diagnostics: Vec<Diagnostic>, used_at| with_location(quote_diagnostics(&diagnostics, file), used_at);
    let recipe = Recipe::parse(&file.data).map_err(|diagnostics| quote(diagnostics, first_use))?;
    let mut targets = Vec::new();
    for Order { target, platforms, used_at } in orders {
        let used_at = used_at.as_ref();
        let (request, lines) = recipe
            .request(*target, &session.options.build_args)
            .map_err(|diagnostics| quote(diagnostics, used_at))?;
        let name = target.map_or("the top level".to_owned(), |name| format!("`{name}`"));
        let planner = session.planner.for_stage(*target).with_source_map(SourceMap::new(file, lines));
        targets.push(Target { name, request, platforms, planner, used_at });
    }
    let built = match locked::lock_of(session, source).map_err(|error| with_location(error, first_use))? {
        Some(lock) => locked::build_all(session, lock, &targets).await?,
        None => unlocked::build_all(session, &targets).await?,
    };
    for (target, built) in targets.iter().zip(&built) {
        warnings::of_repairs(session.gateway, target, built).await?;
    }
    Ok(built)
}

/// Holds the recipe's lock to one version for one way of asking, over all of a Dockerfile's `uses`.
pub fn check_agreement(
    source: &Locked,
    uses: &[&Reference],
    build_args: &BTreeMap<String, String>,
) -> Result<()> {
    // Mistakes in the recipe are reported by the build of each target.
    let Some(lock) = source.named_lock() else { return Ok(()) };
    let Ok(recipe) = Recipe::parse(&source.file.source.data) else { return Ok(()) };
    let lock_key = |image: &&Reference| {
        let (request, _) = recipe.request(image.recipe()?.target, build_args).ok()?;
        Some(LockKey::new(&request.base, Some(&request.requirements), &image.platform))
    };
    lock.check_agreement(uses.iter().filter_map(lock_key)).map_err(BuildError::new)
}

/// Several spellings of a platform can mean one architecture.
pub fn by_platform(built: &PerPlatform<Built>, platforms: &[Platform]) -> Result<BTreeMap<Platform, Built>> {
    let image = |platform: &Platform| {
        let arch = Arch::try_from(platform).map_err(BuildError::new)?;
        Ok((platform.clone(), built[&arch].clone()))
    };
    platforms.iter().map(image).collect()
}
