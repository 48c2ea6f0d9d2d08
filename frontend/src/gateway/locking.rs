//! Writes a lock: resolves what the old one lacks or what is to move, and keeps the rest.

use std::collections::BTreeMap;
use std::time::SystemTime;

use gpufile_llb::docker::subrequests;
use gpufile_llb::gateway::{BuildError, BuildResult};
use gpufile_model::arch::Arch;
use gpufile_model::lock::{Build, Entry, Lock, Part, Pins, Subject, Update};
use gpufile_model::recipe::Lines;
use gpufile_model::timestamp::Timestamp;
use itertools::Itertools;

use super::failure::quote_mistakes;
use super::files::{Files, Locked};
use super::pinning::Locker;
use super::resolver::Resolver;
use super::stacks::Stacks;

pub const REQUEST: &str = "frontend.lock";

/// The build file's own lock, with this build added.
pub async fn answer(stacks: &Stacks<'_>, files: &Files<'_>) -> Result<BuildResult, BuildError> {
    let (options, main) = (stacks.options, files.locked(&files.main).await?);
    let build = Build {
        target: options.target.clone(),
        args: options.build_args.clone(),
        platforms: options.platforms.iter().cloned().collect(),
        contexts: options.with_prefix("context:").into_keys().collect(),
    };
    let subject = files.subject(stacks.options, &main.file).await?;
    let lock =
        lock_one(stacks, &main, &subject, &subject.with_all_targets(&build), &Update::default()).await?;
    Ok(subrequests::text(lock.to_text()))
}

/// The text of the build file's lock and of its recipe's, by their names.
pub async fn lock_all(
    stacks: &Stacks<'_>,
    files: &Files<'_>,
    builds: &[Build],
    update: &Update,
) -> Result<BTreeMap<String, String>, BuildError> {
    let main = files.locked(&files.main).await?;
    let subject = files.subject(stacks.options, &main.file).await?;
    let own = builds.iter().flat_map(|build| subject.with_all_targets(build)).collect_vec();
    let lock = lock_one(stacks, &main, &subject, &own, update).await?;
    let of_recipe = own.iter().map(|build| subject.recipe_builds(build, stacks.gateway.build_platform()));
    let of_recipe: Vec<_> = of_recipe
        .flatten_ok()
        .try_collect()
        .map_err(|mistakes| quote_mistakes(&mistakes, &main.file.source))?;

    let mut texts = BTreeMap::new();
    if !of_recipe.is_empty() {
        let recipe = files.recipe().await?;
        let lock = lock_one(
            stacks,
            &recipe,
            &files.subject(stacks.options, &recipe.file).await?,
            &of_recipe,
            update,
        )
        .await?;
        texts.insert(recipe.lock_name, lock.to_text());
    }
    texts.insert(main.lock_name, lock.to_text());
    Ok(texts)
}

async fn lock_one(
    stacks: &Stacks<'_>,
    source: &Locked,
    subject: &Subject,
    builds: &[Build],
    update: &Update,
) -> Result<Lock, BuildError> {
    let (old, here) = (source.lock.clone().unwrap_or_default(), stacks.gateway.build_platform());
    let mut lock = old
        .widened(subject, builds, here)
        .map_err(|mistakes| quote_mistakes(&mistakes, &source.file.source))?;
    let wants = lock.wants(subject).map_err(|mistakes| quote_mistakes(&mistakes, &source.file.source))?;

    let lines = Lines::new();
    let mut builder = stacks.builder(&source.file, &lines, "");
    // Unlike ignoring the cache, this leaves the downloads in their cache mount.
    builder.occasion = Some(SystemTime::now());
    let resolver = Resolver::new(stacks, &builder);
    let locker = Locker { stacks, resolver: &resolver, old: &old, update };
    lock.entries = locker.entries(&wants).await?;

    if !lock.entries.iter().flat_map(Entry::all_pins).any(Pins::compiles) {
        lock.toolchains.clear();
    } else if let Ok(arch) = Arch::try_from(here)
        && (update.moves(Part::Toolchain) || !lock.toolchains.contains_key(&arch))
    {
        let toolchains = resolver.toolchains().await.map_err(|failure| failure.quoted(&builder))?;
        lock.toolchains.insert(arch, toolchains.compiler.clone());
        for other in lock.toolchains.keys().filter(|other| **other != arch && update.moves(Part::Toolchain)) {
            let message =
                format!("the compiler for {other} builders stays as it is; update it with such a builder");
            stacks.gateway.warn(&message, None).await?;
        }
    }
    lock.date_entries(&old, Timestamp::now());
    Ok(lock)
}
