//! Resolves requests for a lock. [`Keeper`] says what stays of the old one.

use futures_util::future::try_join_all;
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::lock::{Entry, Keeper, LockKey, Pins, Stop, Unlockable, Upstream};
use gpufile_model::request::Requirements;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::Resolved;

use super::bases::{self, BaseImage};
use super::failure::BuildFailure;
use super::resolver::Resolver;
use super::session::Session;
use super::target::PerPlatform;
use super::{Result, locked};
use crate::policy::pinning::{self, Fallback};
use crate::policy::rebuild::{REBUILD, RebuildWhen};

pub struct Locker<'a> {
    pub session: &'a Session<'a>,
    pub resolver: &'a Resolver<'a>,
}

impl Upstream<BuildError> for Locker<'_> {
    async fn resolve(
        &self,
        keeper: &Keeper<'_>,
        lock_keys: &[&LockKey],
        requirements: &Requirements,
    ) -> Result<Vec<Entry>, Stop<BuildError>> {
        let current =
            self.pins(keeper, lock_keys, requirements, false).await.map_err(|failure| match failure {
                BuildFailure::Unresolvable(problem) => Stop::Refused(problem),
                other => Stop::Failed(other.unquoted()),
            })?;
        let entry = async |(&lock_key, pins): (&&LockKey, Pins)| {
            let when_rebuilt = self.when_rebuilt(keeper, lock_key, &pins).await.map_err(Stop::Failed)?;
            Ok(Entry { request: lock_key.clone(), changed: None, pins, when_rebuilt })
        };
        try_join_all(lock_keys.iter().zip(current).map(entry)).await
    }
}

impl Locker<'_> {
    pub async fn entries(&self, keeper: Keeper<'_>) -> Result<Vec<Entry>> {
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
        lock_key: &LockKey,
        live: &Pins,
    ) -> Result<Option<Pins>> {
        let old = keeper.base(lock_key, true).filter(|old| old.satisfies(lock_key).is_ok()).cloned();
        let requirements = match pinning::fallback(lock_key, live, self.session.rebuild_policy()) {
            Fallback::None => return Ok(None),
            Fallback::Keep => return Ok(old),
            Fallback::Resolve(requirements) => requirements,
        };
        let rebuilt = self.pins(keeper, &[lock_key], &requirements, true).await.and_then(|mut all| {
            all.iter().try_for_each(|pins| pins.satisfies(lock_key)).map_err(BuildFailure::Unresolvable)?;
            Ok(all.pop())
        });
        match rebuilt {
            Ok(pins) => Ok(pins),
            // A server may say 404 in an outage too.
            Err(BuildFailure::Unresolvable(_)) if old.is_some() => Ok(old),
            Err(BuildFailure::Unresolvable(problem)) => {
                let message = format!("the lock will not outlive {}: {problem}", lock_key.base);
                self.session.gateway.warn(&message, None).await.map(|()| None)
            }
            Err(failure) => {
                let doing = format!("while locking a rebuild, which {REBUILD}=never leaves out");
                Err(failure.unquoted().context(&doing))
            }
        }
    }

    /// Pins for each of `wants`; with `rebuilt`, for the day on which their tag is gone.
    async fn pins(
        &self,
        keeper: &Keeper<'_>,
        lock_keys: &[&LockKey],
        requirements: &Requirements,
        rebuilt: bool,
    ) -> Result<Vec<Pins>, BuildFailure> {
        let bases =
            try_join_all(lock_keys.iter().map(|lock_key| self.base(keeper, lock_key, rebuilt))).await?;
        let mut to_resolve = PerPlatform::new();
        for (lock_key, base) in lock_keys.iter().zip(&bases) {
            if let Some(arch) =
                pinning::arch_to_resolve(lock_key, base.rebuild.is_some()).map_err(BuildError::new)?
            {
                to_resolve.insert(arch, base.clone());
            }
        }
        let resolved = self.resolve_on(&to_resolve, requirements).await?;
        let pins = lock_keys.iter().zip(bases).map(|(lock_key, base)| {
            let arch = Arch::try_from(&lock_key.platform).ok();
            pinning::pins(lock_key, base.image, arch.and_then(|arch| resolved.get(&arch)))
        });
        Ok(pins.collect())
    }

    /// The old lock's base if that stays, and otherwise today's.
    async fn base(
        &self,
        keeper: &Keeper<'_>,
        lock_key: &LockKey,
        rebuilt: bool,
    ) -> Result<BaseImage, BuildFailure> {
        let LockKey { base: name, platform, .. } = lock_key;
        let mut policy = self.session.rebuild_policy();
        if rebuilt {
            policy.when = RebuildWhen::Always;
        }
        let old = keeper.base(lock_key, rebuilt);
        let found = match old {
            Some(pins) => locked::look_up_base(self.session, pins, false, platform).await,
            None => bases::look_up_or_rebuild(self.session, name, platform, policy).await,
        };
        let base = found.map_err(|cause| {
            let message = format!("on {platform}, {cause}");
            if policy.is_unattainable(name, platform) {
                BuildFailure::Unresolvable(RequestError::new(Key::Base, message))
            } else {
                BuildError::new(message).into()
            }
        })?;
        if base.image.digest.is_none() {
            return Err(BuildError::new(format!("on {platform}, it is in no registry; push it")).into());
        }
        // A new platform takes the digest that the others have, if that has this one too.
        if old.is_none()
            && let Some(image) = pinning::locked_edition(keeper.old, keeper.update, &base.image.name)
            && let Ok(found) = bases::look_up(self.session, &image.exact_name(), platform).await
        {
            return Ok(BaseImage { image: image.clone(), rebuild: base.rebuild, ..found });
        }
        Ok(base)
    }

    async fn resolve_on(
        &self,
        bases: &PerPlatform<BaseImage>,
        requirements: &Requirements,
    ) -> Result<PerPlatform<Resolved>, BuildFailure> {
        if bases.is_empty() {
            return Ok(PerPlatform::new());
        }
        let proposals = self.resolver.select(requirements, bases).await?;
        let complete = proposals.into_iter().map(async |(arch, proposal)| {
            Ok::<_, BuildFailure>((arch, self.resolver.with_distro(proposal, &bases[&arch]).await?))
        });
        Ok(try_join_all(complete).await?.into_iter().collect())
    }
}
