//! Whether this builder can do the build at all, and what it would take if not.

use gpufile_llb::gateway::{BuildError, Gateway};
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::Resolved;

use super::Result;
use super::failure::BuildFailure;
use crate::plan::{Daemon, Planner, Task};

/// It came with the release that first cleans up all of our mount points, which has no capability of its own.
const NEEDED_CAPABILITY: &str = "source.ocilayout";

pub fn check_age(gateway: &Gateway) -> Result<()> {
    if gateway.supports(NEEDED_CAPABILITY) {
        return Ok(());
    }
    let remedy = "upgrade it, or build in a newer one after `docker buildx create --use`";
    Err(BuildError::new(format!("gpufile needs BuildKit 0.11 or later, as in Docker 24; {remedy}")))
}

pub fn daemon(gateway: &Gateway) -> Daemon {
    Daemon {
        platform: gateway.build_platform().clone(),
        can_merge: gateway.supports("mergeop"),
        can_choose_cache_keys: gateway.supports("exec.mount.cache.content"),
    }
}

/// The daemon says only that a command failed, so a build for a foreign platform that did is
/// followed by one that does nothing.
pub async fn explain(
    gateway: &Gateway,
    planner: &Planner<'_>,
    resolved: &Resolved,
    error: BuildError,
) -> BuildFailure {
    let platform = resolved.selection.platform.platform();
    if platform == *gateway.build_platform() || error.exit_code().is_none() {
        return error.into();
    }
    let task = Task::new(&platform, "see whether this builder can run the platform", None);
    let base = planner.image(&resolved.base, &platform, None);
    let nothing = planner.command(["/bin/sh", "-c", ":"], &platform).run(&base, planner.step(&task)).root();
    match gateway.solve(&nothing).await {
        Err(failure) if failure.exit_code().is_some() => {
            let (name, architecture) = (&resolved.base.name, platform.architecture());
            let message = format!(
                "this {} builder cannot run /bin/sh of {name} for {platform}; give it an emulator with \
                 `docker run --privileged --rm tonistiigi/binfmt --install {architecture}`, or add a node for {platform}. \
                 An emulator that is there may be too old for this distro",
                gateway.build_platform()
            );
            BuildFailure::Unplannable(RequestError::new(Key::Base, message))
        }
        _ => error.into(),
    }
}
