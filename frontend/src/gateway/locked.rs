//! Building from a lock, which resolves nothing.

use futures_util::future::try_join_all;
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::lock::{LockKey, Pins};
use gpufile_model::request::Requirements;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::Resolved;
use gpufile_model::timestamp::Timestamp;
use gpufile_oci::{ImageName, Platform};
use itertools::Itertools;

use super::bases::{self, BaseImage, LookupFailure};
use super::failure::{BuildFailure, quote_problem};
use super::files::Locked;
use super::session::Session;
use super::target::{Built, PerPlatform, Target};
use super::{Result, warnings};
use crate::policy::locked::{Chosen, NamedLock, image_date};
use crate::policy::rebuild::REBUILD;

/// One platform's pins, whose base has been found.
struct Prepared {
    arch: Arch,
    base: BaseImage,
    resolved: Resolved,
    changed: Option<Timestamp>,
}

/// The file's lock, or none if it has none and the build can do without.
pub fn lock_of<'l>(session: &Session, source: &'l Locked) -> Result<Option<NamedLock<'l>>> {
    if source.lock.is_none()
        && let Some(cause) = session.lock_demand()
    {
        let name = &source.lock_name;
        return Err(BuildError::new(format!(
            "there is no {name}, and {cause} needs one; run `gpufile lock`"
        )));
    }
    Ok(source.named_lock())
}

/// As [`NamedLock::choose`], under this build's options.
pub fn choose<'l>(
    session: &Session,
    lock: NamedLock<'l>,
    base: &ImageName,
    requirements: Option<&Requirements>,
    platform: &Platform,
) -> Result<Chosen<'l>, String> {
    // A context that is named with the digest stands for that very image, as a vendored one does.
    if !base.has_digest() && session.options.has_context(&base.to_string(), platform) {
        let name = lock.name;
        return Err(format!(
            "{name} pins {base}, so a context cannot take its place; build without one of them"
        ));
    }
    lock.choose(base, requirements, platform, session.rebuild_policy())
}

/// `has_fallback` is as in [`Chosen`].
pub async fn look_up_base(
    session: &Session<'_>,
    pins: &Pins,
    has_fallback: bool,
    platform: &Platform,
) -> Result<BaseImage, String> {
    let name = pins.base.exact_name();
    match bases::look_up(session, &name, platform).await {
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

/// Builds a recipe's targets.
pub async fn build_all(
    session: &Session<'_>,
    lock: NamedLock<'_>,
    targets: &[Target<'_>],
) -> Result<Vec<PerPlatform<Built>>> {
    let building =
        targets.iter().map(|target| build(session, lock, target, Some(&target.request.requirements)));
    let built = try_join_all(building).await?;
    if let Some(mismatch) = warnings::distro_mismatch(targets, &built) {
        let remedy = "run `gpufile lock --update packages`";
        warnings::of_distro_mismatch(session, &targets[mismatch.places[0]], &mismatch, remedy).await?;
    }
    Ok(built)
}

/// `requirements` is none for an image that a Dockerfile names. Platforms whose pins have no stack are left out.
pub async fn build(
    session: &Session<'_>,
    lock: NamedLock<'_>,
    target: &Target<'_>,
    requirements: Option<&Requirements>,
) -> Result<PerPlatform<Built>> {
    let building = async {
        let blame =
            |message: String| quote_problem(&RequestError::new(Key::Base, message), target.source_map());
        let prepared = prepare(session, lock, target, requirements).await.map_err(blame)?;
        let bases = prepared.iter().map(|one| (&one.arch, &one.base)).collect();
        warnings::of_rebuilds(session.gateway, target, bases).await?;
        let solving = prepared.into_iter().map(async |Prepared { arch, base, resolved, changed }| {
            let mut built = target.solve(session, &base, resolved).await?;
            if session.options.source_date_epoch().is_none() {
                built.config.set_created(&image_date(changed, base.config.created()));
            }
            Ok::<_, BuildFailure>((arch, built))
        });
        try_join_all(solving).await.map_err(|failure| explain(session, lock, target, failure))
    };
    let built = PerPlatform::from_iter(building.await.map_err(|error| target.blame(error))?);
    // No step resolves, so none would tell of the fallbacks that the lock pins.
    for Built { resolved, .. } in built.values() {
        session.warn(target.source_map(), &resolved.selection.warnings).await?;
        session.warn(target.source_map(), &resolved.distro.warnings).await?;
    }
    Ok(built)
}

async fn prepare(
    session: &Session<'_>,
    lock: NamedLock<'_>,
    target: &Target<'_>,
    requirements: Option<&Requirements>,
) -> Result<Vec<Prepared>, String> {
    let name = &target.request.base;
    lock.check_agreement(
        target.platforms.iter().map(|arch| LockKey::new(name, requirements, &arch.platform())),
    )?;
    let preparing = target.platforms.iter().map(async |&arch| {
        let platform = arch.platform();
        let Chosen { pins, has_fallback, changed } = choose(session, lock, name, requirements, &platform)?;
        let resolved = lock.lock.resolved(pins, session.gateway.build_platform());
        let resolved = resolved.map_err(|gap| format!("{} {gap}; run `gpufile lock` with it", lock.name))?;
        let Some(resolved) = resolved else { return Ok::<_, String>(None) };
        let base = look_up_base(session, pins, has_fallback, &platform).await?;
        Ok(Some(Prepared { arch, base, resolved, changed }))
    });
    Ok(try_join_all(preparing).await?.into_iter().flatten().collect_vec())
}

fn explain(session: &Session, lock: NamedLock, target: &Target, failure: BuildFailure) -> BuildError {
    let is_download = failure.may_be_stale() && !session.is_vendored();
    let error = failure.quoted(target.source_map());
    if !is_download {
        return error;
    }
    let name = lock.name;
    error.context(&format!(
        "a file that {name} pins cannot be had; if it is gone for good, run `gpufile lock --update`"
    ))
}
