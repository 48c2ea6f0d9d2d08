//! Writes a lock: resolves what the old one lacks or what is to move, and keeps the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use futures_util::future::try_join_all;
use gpufile_llb::docker::subrequests;
use gpufile_llb::gateway::{BuildError, BuildResult};
use itertools::Itertools;

use super::bases::{self, BaseImage};
use super::failure::{Failure, quote_mistakes};
use super::files::{Files, Locked};
use super::locked::Chosen;
use super::resolver::Resolver;
use super::stacks::{PerPlatform, Stacks, may_be_archived};
use super::switches::RebuildWhen;
use crate::arch::Arch;
use crate::dockerfile::Kind;
use crate::lock::{Build, Entry, Lock, Part, Pins, Subject, Update, Want};
use crate::problem::{Key, Problem};
use crate::recipe::Lines;
use crate::resolve::Resolved;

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
    let subject = stacks.subject(&main, files.kind)?;
    let lock =
        lock_one(stacks, &main, &subject, &subject.with_all_targets(&build), &Update::default()).await?;
    Ok(subrequests::text(lock.to_text()))
}

/// The text of the build file's lock and of its recipe's, by their names, where each has anything to pin.
pub async fn lock_all(
    stacks: &Stacks<'_>,
    files: &Files<'_>,
    builds: &[Build],
    update: &Update,
) -> Result<BTreeMap<String, String>, BuildError> {
    let main = files.locked(&files.main).await?;
    let subject = stacks.subject(&main, files.kind)?;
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
        let lock =
            lock_one(stacks, &recipe, &stacks.subject(&recipe, Kind::Recipe)?, &of_recipe, update).await?;
        texts.insert(recipe.lock_name, lock.to_text());
    }
    if !lock.entries.is_empty() || main.lock.is_some() || texts.is_empty() {
        texts.insert(main.lock_name, lock.to_text());
    }
    Ok(texts)
}

impl Stacks<'_> {
    pub fn subject(&self, source: &Locked, kind: Kind) -> Result<Subject, BuildError> {
        let file = &source.file.source;
        Subject::parse(kind, &file.data, self.options.get("source").unwrap_or_default())
            .map_err(|mistakes| quote_mistakes(&mistakes, file))
    }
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
    let (kept, open): (Vec<_>, Vec<_>) =
        wants.iter().partition(|want| old.entry(want).is_some() && !update.touches(want));
    lock.entries = kept.into_iter().filter_map(|want| old.entry(want).cloned()).collect();

    let lines = Lines::new();
    let mut builder = stacks.builder(&source.file, &lines, "");
    // Unlike ignoring the cache, this leaves the downloads in their cache mount.
    builder.occasion = Some(SystemTime::now());
    let resolver = Resolver::new(stacks, &builder);
    let locker = Locker { stacks, source, resolver: &resolver, old: &old, update };
    // All platforms of a request go together, because their versions must agree.
    let groups =
        open.into_iter().into_group_map_by(|want| serde_json::json!([want.base, want.contents]).to_string());
    lock.entries.extend(try_join_all(groups.values().map(|wants| locker.entries(wants))).await?.concat());

    if !lock.entries.iter().flat_map(Entry::all_pins).any(Pins::compiles) {
        lock.toolchains.clear();
    } else if let Ok(arch) = Arch::try_from(here)
        && (update.moves(Part::Toolchain) || !lock.toolchains.contains_key(&arch))
    {
        let toolchains = resolver.toolchains().await.map_err(|failure| failure.quoted(&builder))?;
        lock.toolchains.insert(arch, toolchains.compiler.clone());
    }
    Ok(lock)
}

struct Locker<'a> {
    stacks: &'a Stacks<'a>,
    source: &'a Locked,
    resolver: &'a Resolver<'a>,
    old: &'a Lock,
    update: &'a Update,
}

impl Locker<'_> {
    /// `wants` differ only in their platforms.
    async fn entries(&self, wants: &[&Want]) -> Result<Vec<Entry>, BuildError> {
        let refuse = |failure: Failure| {
            failure.quoted(self.resolver.builder).context(&format!("cannot lock {}", wants[0].base))
        };
        let current =
            self.pins(wants, self.stacks.rebuild_when, |entry| Some(&entry.pins)).await.map_err(refuse)?;
        let is_live_tag = |want: &Want, pins: &Pins| {
            pins.rebuild.is_none() && want.base.nvidia_cuda_tag().is_some() && !want.base.has_digest()
        };
        let entry = async |(&want, pins): (&&Want, Pins)| {
            let mut entry = Entry { request: want.clone(), pins, when_rebuilt: None };
            if is_live_tag(want, &entry.pins) {
                match self.pins(&[want], RebuildWhen::Always, Entry::rebuilt).await {
                    Ok(rebuilt) => entry.when_rebuilt = rebuilt.into_iter().next(),
                    Err(Failure::Unresolvable(problem)) => {
                        let message = format!("the lock will not outlive {}: {problem}", want.base);
                        self.stacks.gateway.warn(&self.source.file.origin, &message, None).await?;
                    }
                    Err(failure) => return Err(refuse(failure)),
                }
            }
            Ok(entry)
        };
        try_join_all(wants.iter().zip(current).map(entry)).await
    }

    /// `earlier` picks the pins of an old entry that these follow on from.
    async fn pins(
        &self,
        wants: &[&Want],
        when: RebuildWhen,
        earlier: impl Fn(&Entry) -> Option<&Pins>,
    ) -> Result<Vec<Pins>, Failure> {
        let before =
            |want: &Want| self.old.alike(want).find_map(|entry| Some((&entry.request, earlier(entry)?)));
        let bases =
            try_join_all(wants.iter().map(|want| self.base(want, before(want).map(|(_, pins)| pins), when)))
                .await?;
        let needs_stack = |want: &Want, base: &BaseImage| {
            want.contents.is_some() || base.rebuild.is_some() || may_be_archived(&want.base)
        };
        let mut stacked = PerPlatform::new();
        for (want, base) in wants.iter().zip(&bases).filter(|(want, base)| needs_stack(want, base)) {
            match Arch::try_from(&want.platform) {
                Ok(arch) => drop(stacked.insert(arch, base.clone())),
                Err(why) if want.contents.is_some() => return Err(BuildError::new(why).into()),
                Err(_) => {}
            }
        }
        let mut resolved =
            if stacked.is_empty() { PerPlatform::new() } else { self.resolve(wants[0], &stacked).await? };
        let pins = wants.iter().zip(bases).map(|(want, base)| {
            let found = Arch::try_from(&want.platform).ok().and_then(|arch| resolved.remove(&arch));
            let is_changed = |found: &Resolved| {
                want.contents.is_some() || found.rebuild.is_some() || !found.stack.repairs.is_empty()
            };
            let Some(Resolved { base, rebuild, stack, distro, .. }) = found.filter(is_changed) else {
                return Pins::of_image(base.image);
            };
            let mut pins = Pins { base, rebuild, stack: Some(stack), distro };
            if let Some((was, old)) = before(want) {
                let packages = |want: &Want| want.contents.as_ref().map(|contents| contents.packages.clone());
                pins.keep_files(old, packages(was) == packages(want), self.update);
            }
            pins
        });
        Ok(pins.collect())
    }

    async fn base(&self, want: &Want, old: Option<&Pins>, when: RebuildWhen) -> Result<BaseImage, Failure> {
        let found = match old.filter(|_| !self.update.moves(Part::Base)) {
            Some(pins) => self.stacks.locked_base(Chosen { pins, has_fallback: false }, &want.platform).await,
            None => bases::look_up_or_rebuild(self.stacks, &want.base, &want.platform, when).await,
        };
        let on_platform = |cause| format!("on {}, {cause}", want.platform);
        let has_no_rebuild = || {
            let rebuild =
                Arch::try_from(&want.platform).ok().and_then(|arch| crate::tags::rebuild(&want.base, arch));
            when == RebuildWhen::Always && rebuild.is_none_or(|rebuild| rebuild.is_err())
        };
        match found.map_err(on_platform) {
            Ok(base) if base.image.digest.is_some() => Ok(base),
            Ok(_) => Err(BuildError::new(on_platform("it is in no registry; push it".to_owned())).into()),
            Err(cause) if has_no_rebuild() => Err(Failure::Unresolvable(Problem::new(Key::Base, cause))),
            Err(cause) => Err(BuildError::new(cause).into()),
        }
    }

    async fn resolve(
        &self,
        want: &Want,
        bases: &PerPlatform<BaseImage>,
    ) -> Result<PerPlatform<Resolved>, Failure> {
        let contents = self.old.with_kept_versions(want, self.update);
        let is_kept = |component| {
            want.contents
                .iter()
                .any(|asked| asked.components.get(component) != contents.components.get(component))
        };
        let kept: BTreeSet<_> = contents.components.keys().filter(|component| is_kept(component)).collect();
        let selections = self.resolver.select(&contents, bases).await.map_err(|failure| match failure {
            Failure::Unresolvable(problem) if !kept.is_empty() => {
                let updates = kept.iter().map(|component| format!("--update {component}")).join(" ");
                let message = format!(
                    "{problem}\nThe lock's versions were kept; `gpufile lock {updates}` lets them move"
                );
                Failure::Unresolvable(Problem { message, ..problem })
            }
            other => other,
        })?;
        let complete = selections.into_iter().map(async |(arch, selection)| {
            Ok::<_, Failure>((arch, self.resolver.with_distro(selection, &bases[&arch]).await?))
        });
        Ok(try_join_all(complete).await?.into_iter().collect())
    }
}
