//! The frontend proper: a thin shell between the daemon and the stages.

mod bases;
mod dockerfile;
mod failure;
mod recipe;
mod recipe_subrequests;
mod resolver;
mod stacks;

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use gpufile_llb::docker::{BuildFile, Options};
use gpufile_llb::gateway::{BuildError, BuildResult, Delegation, Gateway};
use stacks::Stacks;

use crate::dockerfile::{Kind, MAX_BYTES};

/// Serves one build, and ends the process.
pub fn serve() -> anyhow::Result<()> {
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

async fn build(gateway: &mut Gateway) -> Result<BuildResult, BuildError> {
    let options = Options::from_environment()?;
    gateway.honour(&options);
    if dockerfile::is_handed_back(&options) {
        return Delegation::new(gateway, &options).to_built_in().await;
    }
    let file = BuildFile::load(gateway, &options, MAX_BYTES).await?;
    let stacks = Stacks::new(gateway, &options)?;
    let own_platform = std::slice::from_ref(gateway.build_platform());
    let platforms = if options.platforms.is_empty() { own_platform } else { &options.platforms };
    let name = (!file.is_anonymous).then_some(file.source.name.as_str());
    match (Kind::of(name, &file.source.data), options.get("requestid")) {
        (Kind::Dockerfile, _) => dockerfile::build(&stacks, &file, platforms).await,
        (Kind::Recipe, None) => recipe::build(&stacks, &file, platforms).await,
        (Kind::Recipe, Some(request)) => recipe_subrequests::answer(request, &file.source, &options),
    }
}
