//! Writes a lock: resolves what the old one lacks or what is to move, and keeps the rest.

use std::collections::BTreeMap;
use std::time::SystemTime;

use gpufile_llb::docker::subrequests;
use gpufile_llb::gateway::BuildResult;
use gpufile_model::lock::{Build, Keeper, Lock, ParsedBuildFile, Update};
use gpufile_model::timestamp::Timestamp;
use itertools::Itertools;

use super::Result;
use super::failure::{BuildFailure, quote_diagnostics};
use super::files::{Files, Locked};
use super::pinning::Locker;
use super::resolver::Resolver;
use super::session::Session;
use crate::policy::pinning::{ToolchainChange, toolchain_change};

pub const REQUEST: &str = "frontend.lock";

/// The build file's own lock, with this build added.
pub async fn answer(session: &Session<'_>, files: &Files<'_>) -> Result<BuildResult> {
    let (options, main) = (session.options, files.locked(&files.main).await?);
    let build = Build {
        target: options.target.clone(),
        args: options.build_args.clone(),
        platforms: options.platforms.iter().cloned().collect(),
        contexts: options.with_prefix("context:").into_keys().collect(),
    };
    let subject = files.subject(session.options, &main.file).await?;
    let lock =
        lock_one(session, &main, &subject, &subject.with_all_targets(&build), &Update::default()).await?;
    Ok(subrequests::text(lock.to_text()))
}

/// The text of the build file's lock and of its recipe's, by their names.
pub async fn lock_all(
    session: &Session<'_>,
    files: &Files<'_>,
    builds: &[Build],
    update: &Update,
) -> Result<BTreeMap<String, String>> {
    let main = files.locked(&files.main).await?;
    let subject = files.subject(session.options, &main.file).await?;
    let own = builds.iter().flat_map(|build| subject.with_all_targets(build)).collect_vec();
    let lock = lock_one(session, &main, &subject, &own, update).await?;
    let of_recipe = own.iter().map(|build| subject.recipe_builds(build, session.gateway.build_platform()));
    let of_recipe: Vec<_> = of_recipe
        .flatten_ok()
        .try_collect()
        .map_err(|diagnostics| quote_diagnostics(&diagnostics, &main.file.source))?;

    let mut texts = BTreeMap::new();
    if !of_recipe.is_empty() {
        let recipe = files.recipe().await?;
        let subject = files.subject(session.options, &recipe.file).await?;
        let lock = lock_one(session, &recipe, &subject, &of_recipe, update).await?;
        texts.insert(recipe.lock_name, lock.to_text());
    }
    texts.insert(main.lock_name, lock.to_text());
    Ok(texts)
}

async fn lock_one(
    session: &Session<'_>,
    source: &Locked,
    subject: &ParsedBuildFile,
    builds: &[Build],
    update: &Update,
) -> Result<Lock> {
    let (old, here) = (source.lock.clone().unwrap_or_default(), session.gateway.build_platform());
    let mut lock = old
        .widened(subject, builds, here)
        .map_err(|diagnostics| quote_diagnostics(&diagnostics, &source.file.source))?;
    let lock_keys = lock
        .lock_keys(subject)
        .map_err(|diagnostics| quote_diagnostics(&diagnostics, &source.file.source))?;

    // Unlike ignoring the cache, this leaves the downloads in their cache mount.
    let planner = session.planner.with_cache_bust(Some(SystemTime::now()));
    let resolver = Resolver::new(session, &planner);
    let locker = Locker { session, resolver: &resolver };
    lock.entries = locker.entries(Keeper { old: &old, lock_keys: &lock_keys, update }).await?;

    match toolchain_change(&lock, update, here) {
        ToolchainChange::Keep => {}
        ToolchainChange::RemoveAll => lock.toolchains.clear(),
        ToolchainChange::List { arch, left_behind } => {
            let toolchains = resolver.toolchains().await.map_err(BuildFailure::unquoted)?;
            lock.toolchains.insert(arch, toolchains.compiler.clone());
            for other in left_behind {
                let message = format!(
                    "the compiler for {other} builders stays as it is; update it with such a builder"
                );
                session.gateway.warn(&message, None).await?;
            }
        }
    }
    lock.date_entries(&old, Timestamp::now());
    Ok(lock)
}
