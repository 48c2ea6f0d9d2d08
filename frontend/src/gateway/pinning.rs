//! Resolves requests for a lock. [`Keeper`] says what stays of the old one.

use futures_util::future::try_join_all;
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::component::{Component, Versions};
use gpufile_model::lock::{
    Entry, Keeper, Lock, Part, Pins, Stop, Unlockable, Update, Upstream, Want, narrow,
};
use gpufile_model::problem::{Key, Problem};
use gpufile_model::request::Contents;
use gpufile_model::resolution::Resolved;
use gpufile_model::tags;
use gpufile_model::tags::may_be_rebuilt;

use super::bases;
use super::bases::BaseImage;
use super::failure::Failure;
use super::locked::Chosen;
use super::resolver::Resolver;
use super::stacks::{PerPlatform, Stacks, may_need_repair};
use super::switches::{REBUILD, RebuildWhen};

pub struct Locker<'a> {
    pub stacks: &'a Stacks<'a>,
    pub resolver: &'a Resolver<'a>,
    pub old: &'a Lock,
    pub update: &'a Update,
}

impl Upstream<BuildError> for Locker<'_> {
    async fn resolve(
        &self,
        keeper: &Keeper<'_>,
        wants: &[&Want],
        contents: &Contents,
    ) -> Result<Vec<Entry>, Stop<BuildError>> {
        let current = self.pins(keeper, wants, contents, false).await.map_err(|failure| match failure {
            Failure::Unresolvable(problem) => Stop::Refused(problem),
            other => Stop::Failed(other.quoted(self.resolver.builder)),
        })?;
        let entry = async |(&want, pins): (&&Want, Pins)| {
            let when_rebuilt = self.when_rebuilt(keeper, want, &pins).await.map_err(Stop::Failed)?;
            Ok(Entry { request: want.clone(), changed: None, pins, when_rebuilt })
        };
        try_join_all(wants.iter().zip(current).map(entry)).await
    }
}

impl Locker<'_> {
    pub async fn entries(&self, wants: &[Want]) -> Result<Vec<Entry>, BuildError> {
        let keeper = Keeper { old: self.old, wants, update: self.update };
        keeper.entries(self).await.map_err(|Unlockable { base, stop }| {
            let error = match stop {
                Stop::Refused(problem) => BuildError::new(problem.message),
                Stop::Failed(error) => error,
            };
            error.context(&format!("cannot lock {base}"))
        })
    }

    /// The pins of the rebuild that is to stand in for `live`, if that is one of NVIDIA's tags.
    async fn when_rebuilt(
        &self,
        keeper: &Keeper<'_>,
        want: &Want,
        live: &Pins,
    ) -> Result<Option<Pins>, BuildError> {
        if live.rebuild.is_some() || self.stacks.rebuild_when == RebuildWhen::Never {
            return Ok(None);
        }
        let old = keeper.base(want, true).filter(|old| old.satisfies(want).is_ok()).cloned();
        if !may_be_rebuilt(&want.base, &self.stacks.site.nvidia_mirrors) {
            return Ok(old);
        }
        let mut versions = live.stack.iter().flat_map(|stack| stack.versions.clone()).collect::<Versions>();
        // The tag decides CUDA's version.
        versions.remove(&Component::CUDA);
        let mut contents = want.contents.clone().unwrap_or_default();
        narrow(&mut contents, &versions);
        let rebuilt = self.pins(keeper, &[want], &contents, true).await.and_then(|mut all| {
            all.iter().try_for_each(|pins| pins.satisfies(want)).map_err(Failure::Unresolvable)?;
            Ok(all.pop())
        });
        match rebuilt {
            Ok(pins) => Ok(pins),
            // A server may say 404 in an outage too.
            Err(Failure::Unresolvable(_)) if old.is_some() => Ok(old),
            Err(Failure::Unresolvable(problem)) => {
                let message = format!("the lock will not outlive {}: {problem}", want.base);
                self.stacks.gateway.warn(&message, None).await.map(|()| None)
            }
            Err(failure) => {
                let doing = format!("while locking a rebuild, which {REBUILD}=never leaves out");
                Err(failure.quoted(self.resolver.builder).context(&doing))
            }
        }
    }

    async fn pins(
        &self,
        keeper: &Keeper<'_>,
        wants: &[&Want],
        contents: &Contents,
        rebuilt: bool,
    ) -> Result<Vec<Pins>, Failure> {
        let when = if rebuilt { RebuildWhen::Always } else { self.stacks.rebuild_when };
        let bases =
            try_join_all(wants.iter().map(|want| self.base(want, keeper.base(want, rebuilt), when))).await?;
        let needs_stack = |want: &Want, base: &BaseImage| {
            want.contents.is_some() || base.rebuild.is_some() || may_need_repair(&want.base)
        };
        let mut stacked = PerPlatform::new();
        for (want, base) in wants.iter().zip(&bases).filter(|(want, base)| needs_stack(want, base)) {
            match Arch::try_from(&want.platform) {
                Ok(arch) => drop(stacked.insert(arch, base.clone())),
                Err(why) if want.contents.is_some() => return Err(BuildError::new(why).into()),
                Err(_) => {}
            }
        }
        let resolved =
            if stacked.is_empty() { PerPlatform::new() } else { self.stacks_on(&stacked, contents).await? };
        let pins = wants.iter().zip(bases).map(|(want, base)| {
            let found = Arch::try_from(&want.platform).ok().and_then(|arch| resolved.get(&arch).cloned());
            let is_changed = |found: &Resolved| want.contents.is_some() || found.replaces_base();
            let Some(Resolved { base, rebuild, stack, distro, .. }) = found.filter(is_changed) else {
                return Pins::of_image(base.image);
            };
            Pins { base, rebuild, stack: Some(stack), distro }
        });
        Ok(pins.collect())
    }

    async fn base(&self, want: &Want, old: Option<&Pins>, when: RebuildWhen) -> Result<BaseImage, Failure> {
        let found = match old {
            Some(pins) => {
                self.stacks
                    .locked_base(Chosen { pins, has_fallback: false, changed: None }, &want.platform)
                    .await
            }
            None => bases::look_up_or_rebuild(self.stacks, &want.base, &want.platform, when).await,
        };
        let on_platform = |cause| format!("on {}, {cause}", want.platform);
        let has_no_rebuild = || {
            let rebuild =
                Arch::try_from(&want.platform).ok().and_then(|arch| tags::rebuild(&want.base, arch));
            when == RebuildWhen::Always && rebuild.is_none_or(|rebuild| rebuild.is_err())
        };
        match found.map_err(on_platform) {
            Ok(base) if base.image.digest.is_some() && old.is_none() => {
                Ok(self.like_other_platforms(base, want).await)
            }
            Ok(base) if base.image.digest.is_some() => Ok(base),
            Ok(_) => Err(BuildError::new(on_platform("it is in no registry; push it".to_owned())).into()),
            Err(cause) if has_no_rebuild() => Err(Failure::Unresolvable(Problem::new(Key::Base, cause))),
            Err(cause) => Err(BuildError::new(cause).into()),
        }
    }

    /// The edition of a tag that the lock already has for another platform, if that has this one too.
    async fn like_other_platforms(&self, base: BaseImage, want: &Want) -> BaseImage {
        let locked = self.old.entries.iter().flat_map(Entry::all_pins).map(|pins| &pins.base);
        let mut locked = locked.filter(|image| image.name.qualified() == base.image.name.qualified());
        let Some(image) = locked.next().filter(|_| !self.update.moves(Part::Base)) else { return base };
        match bases::look_up(self.stacks, &image.exact_name(), &want.platform).await {
            Ok(found) => BaseImage { image: image.clone(), rebuild: base.rebuild, ..found },
            Err(_) => base,
        }
    }

    async fn stacks_on(
        &self,
        bases: &PerPlatform<BaseImage>,
        contents: &Contents,
    ) -> Result<PerPlatform<Resolved>, Failure> {
        let selections = self.resolver.select(contents, bases).await?;
        let complete = selections.into_iter().map(async |(arch, selection)| {
            Ok::<_, Failure>((arch, self.resolver.with_distro(selection, &bases[&arch]).await?))
        });
        Ok(try_join_all(complete).await?.into_iter().collect())
    }
}
