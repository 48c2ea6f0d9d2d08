//! The frontend proper: every call to the daemon. It leaves decisions to `policy` and steps to `plan`.

mod bases;
mod build_args;
mod capabilities;
mod dockerfile;
mod failure;
mod files;
mod frontend_request;
mod locked;
mod locking;
mod pinning;
mod recipe;
mod recipe_subrequests;
mod replacement;
mod resolver;
mod sbom;
mod session;
mod target;
mod unlocked;
mod vendoring;
mod verify;
mod warnings;

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use futures_util::FutureExt;
use gpufile_llb::docker::Options;
use gpufile_llb::gateway::{BuildError, BuildResult, Delegation, Gateway};
use gpufile_llb::llb::ResolveMode;
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::Component;
use gpufile_model::dockerfile::Kind;
use gpufile_model::frontend_request::FrontendRequest;

use self::files::Files;
use self::session::Session;
pub use crate::policy::rebuild::REBUILD;

type Result<T, E = BuildError> = std::result::Result<T, E>;

/// Serves one build, and ends the process.
pub fn serve() -> anyhow::Result<()> {
    // Parsed while the daemon fetches the build file. Without a thread, its first use does that.
    let _ = std::thread::Builder::new().spawn(|| (Component::CUDA.definition(), LazyLock::force(&CATALOG)));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut gateway = Gateway::connect().await?;
        let outcome = AssertUnwindSafe(build(&mut gateway)).catch_unwind().await.unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(BuildError::new(format!("a bug in gpufile: {}", message.unwrap_or_default())))
        });
        std::process::exit(
            gateway.finish(outcome).await.inspect_err(|error| eprintln!("{error}")).is_err().into(),
        )
    })
}

async fn build(gateway: &mut Gateway) -> Result<BuildResult> {
    capabilities::check_age(gateway)?;
    let mut options = Options::from_environment()?;
    let frontend_request = frontend_request::read(gateway, &options).await?;
    let is_lock_request = options.get("requestid") == Some(locking::REQUEST);
    if is_lock_request || matches!(frontend_request, Some(FrontendRequest::Lock { .. })) {
        // A copy that only this builder has would be of no use to others.
        options.resolve_mode = ResolveMode::Pull;
    }
    gateway.honour(&options);
    if dockerfile::is_handed_back(&options) {
        return Delegation::new(gateway, &options).to_built_in().await;
    }
    let session = Session::new(gateway, &options).await?;
    if let Some(frontend_request) = frontend_request {
        return frontend_request::run(&session, frontend_request).await;
    }
    let files = Files::load(gateway, &options).await?;
    let own_platform = std::slice::from_ref(gateway.build_platform());
    let platforms = if options.platforms.is_empty() { own_platform } else { &options.platforms };
    match (files.kind, options.get("requestid")) {
        _ if is_lock_request => locking::answer(&session, &files).await,
        (Kind::Dockerfile, _) => {
            verify::final_stage(&session, dockerfile::build(&session, &files, platforms)).await
        }
        (Kind::Recipe, None) => recipe::build(&session, &files.locked(&files.main).await?, platforms).await,
        (Kind::Recipe, Some(request)) => recipe_subrequests::answer(request, &files.main.source, &options),
    }
}
