//! Building from a lock, which resolves nothing.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::lock::{Entry, Lock, Pins, Want};
use gpufile_model::problem::{Key, Problem};
use gpufile_model::recipe::Recipe;
use gpufile_model::request::{Contents, Request};
use gpufile_model::tags::may_be_rebuilt;
use gpufile_model::timestamp::Timestamp;
use gpufile_oci::{ImageName, Platform};
use itertools::Itertools;

use super::bases;
use super::bases::{BaseImage, LookupFailure};
use super::failure::{Failure, quote_problem};
use super::files::Locked;
use super::stacks::{Built, PerPlatform, Stacks};
use super::switches::{LOCK, REBUILD, RebuildWhen};
use crate::plan::{Builder, VENDOR_CONTEXT};

#[derive(Clone, Copy)]
pub struct Chosen<'a> {
    pub pins: &'a Pins,
    /// Whether the lock could go on without these pins' base.
    pub has_fallback: bool,
    pub changed: Option<Timestamp>,
}

impl Locked {
    /// Refuses a lock that would give one build several versions for one way of asking. `uses` are the
    /// build's targets of this recipe, each with a platform.
    pub fn check_agreement<'u>(
        &self,
        uses: impl Iterator<Item = (Option<&'u str>, &'u Platform)>,
        build_args: &BTreeMap<String, String>,
    ) -> Result<(), BuildError> {
        // Mistakes in the recipe and gaps in the lock are reported by the build of each target.
        let Some(lock) = &self.lock else { return Ok(()) };
        let Ok(recipe) = Recipe::parse(&self.file.source.data) else { return Ok(()) };
        let entry = |(target, platform)| {
            let (request, _) = recipe.request(target, build_args).ok()?;
            lock.covering(&Want::new(&request.base, Some(&request.contents), platform)).ok()
        };
        self.disagreement(&uses.filter_map(entry).collect_vec()).map(BuildError::new).map_or(Ok(()), Err)
    }

    fn disagreement(&self, entries: &[&Entry]) -> Option<String> {
        Lock::disagreement(entries, &self.file.source.name).map(|fault| format!("{} {fault}", self.lock_name))
    }
}

impl Stacks<'_> {
    /// The file's lock, or none if it has none and the build can do without.
    pub fn lock_of<'l>(
        &self,
        Locked { lock, lock_name, .. }: &'l Locked,
    ) -> Result<Option<&'l Lock>, BuildError> {
        let demand = [
            (self.requires_lock, format!("{LOCK}=require")),
            (self.vendor.is_some(), VENDOR_CONTEXT.to_owned()),
        ];
        match demand.into_iter().find(|(applies, _)| *applies && lock.is_none()) {
            Some((_, cause)) => Err(BuildError::new(format!(
                "there is no {lock_name}, and {cause} needs one; run `gpufile lock`"
            ))),
            None => Ok(lock.as_ref()),
        }
    }

    /// The pins for a request or, without `contents`, for an image that a Dockerfile names.
    pub fn pins<'l>(
        &self,
        source: &'l Locked,
        lock: &'l Lock,
        (base, contents): (&ImageName, Option<&Contents>),
        platform: &Platform,
    ) -> Result<Chosen<'l>, String> {
        let name = &source.lock_name;
        // A context that is named with the digest stands for that very image, as a vendored one does.
        if !base.has_digest() && self.options.has_context(&base.to_string(), platform) {
            return Err(format!(
                "{name} pins {base}, so a context cannot take its place; build without one of them"
            ));
        }
        let entry = lock.covering(&Want::new(base, contents, platform)).map_err(|gap| {
            let file = &source.file.source.name;
            format!("{name} {gap}; run `gpufile lock {file} --platform {platform}` with this build's target and arguments")
        })?;
        let has_rebuild = entry.when_rebuilt.is_some() || may_be_rebuilt(base, &self.site.nvidia_mirrors);
        let pins = match self.rebuild_when {
            RebuildWhen::Always if has_rebuild => entry.rebuilt().ok_or_else(|| {
                format!("{name} has no rebuild of {base}; run `gpufile lock --update base --build-arg {REBUILD}=always`")
            }),
            RebuildWhen::Never if entry.pins.rebuild.is_some() => {
                Err(format!("{name} pins a rebuild of {base}, and {REBUILD} is `never`"))
            }
            _ => Ok(&entry.pins),
        }?;
        if let Some(fault) = pins.fault(&entry.request) {
            return Err(format!("{name} {fault}; run `gpufile lock {}`", source.file.source.name));
        }
        let has_fallback = pins.rebuild.is_none() && entry.when_rebuilt.is_some();
        Ok(Chosen { pins, has_fallback, changed: entry.changed })
    }

    pub async fn locked_base(
        &self,
        Chosen { pins, has_fallback, .. }: Chosen<'_>,
        platform: &Platform,
    ) -> Result<BaseImage, String> {
        let name = pins.base.exact_name();
        match bases::look_up(self, &name, platform).await {
            Ok(found) => Ok(BaseImage { image: pins.base.clone(), rebuild: pins.rebuild.clone(), ..found }),
            Err(LookupFailure::Unknown(cause)) => Err(format!("cannot use the locked {name}: {cause}")),
            Err(LookupFailure::Absent(_)) => {
                let fallback =
                    format!("build with `--build-arg {REBUILD}=always`, which takes the locked rebuild, or ");
                let fallback = if has_fallback { &fallback } else { "" };
                Err(format!(
                    "the locked {name} is gone from its registry; {fallback}run `gpufile lock --update base`"
                ))
            }
        }
    }

    /// Platforms whose pins have no stack are left out.
    pub async fn build_locked(
        &self,
        (source, lock): (&Locked, &Lock),
        builder: &Builder<'_>,
        (request, contents): (&Request, Option<&Contents>),
        platforms: &[Arch],
    ) -> Result<PerPlatform<Built>, BuildError> {
        let blame = |message: String| quote_problem(&Problem::new(Key::Base, message), builder);
        let want = |arch: &Arch| Want::new(&request.base, contents, &arch.platform());
        let entries = platforms.iter().filter_map(|arch| lock.covering(&want(arch)).ok()).collect_vec();
        source.disagreement(&entries).map(blame).map_or(Ok(()), Err)?;
        let prepare = async |&arch: &Arch| {
            let platform = arch.platform();
            let chosen = self.pins(source, lock, (&request.base, contents), &platform)?;
            let resolved = lock.resolved(chosen.pins, &builder.platform);
            let resolved =
                resolved.map_err(|gap| format!("{} {gap}; run `gpufile lock` with it", source.lock_name))?;
            let Some(resolved) = resolved else { return Ok::<_, String>(None) };
            Ok(Some((arch, self.locked_base(chosen, &platform).await?, resolved, chosen.changed)))
        };
        let prepared: Vec<_> =
            try_join_all(platforms.iter().map(prepare)).await.map_err(blame)?.into_iter().flatten().collect();
        let rebuilt = prepared.iter().filter(|(_, base, ..)| base.rebuild.is_some()).map(|(arch, ..)| arch);
        self.announce_rebuild(builder, &request.base, rebuilt.collect()).await?;
        let building = prepared.into_iter().map(async |(arch, base, resolved, changed)| {
            let mut built = self.solve(builder, request, &base, resolved).await?;
            self.date(&mut built, changed);
            Ok((arch, built))
        });
        let built = try_join_all(building).await.map_err(|failure: Failure| {
            let is_download = failure.may_be_stale() && self.vendor.is_none();
            let error = failure.quoted(builder);
            let remedy = format!(
                "a file that {} pins cannot be had; if it is gone for good, run `gpufile lock --update`",
                source.lock_name
            );
            if is_download { error.context(&remedy) } else { error }
        })?;
        Ok(built.into_iter().collect())
    }

    /// Keeps the exporter from dating a locked image by the clock.
    fn date(&self, built: &mut Built, changed: Option<Timestamp>) {
        // The exporter applies this one itself.
        if self.options.source_date_epoch().is_some() {
            return;
        }
        match (changed, built.base_config.created()) {
            (None, Some(of_base)) => built.config.set_created(of_base),
            (changed, _) => built.config.set_created(&changed.unwrap_or(Timestamp::EPOCH).to_string()),
        }
    }
}
