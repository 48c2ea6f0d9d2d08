//! The frontend proper: a thin shell between the daemon and the stages.

mod bases;
mod failure;
mod resolver;
mod stacks;

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use gpufile_llb::docker::{BuildFile, Options};
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage, Gateway};
use stacks::{Built, Stacks};

use crate::arch::Arch;
use crate::recipe;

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
    let file = BuildFile::load(gateway, &options, recipe::MAX_BYTES).await?;
    build_recipe(&Stacks::new(gateway, &options)?, &file).await
}

async fn build_recipe(stacks: &Stacks<'_>, file: &BuildFile) -> Result<BuildResult, BuildError> {
    let options = stacks.options;
    let own_platform = std::slice::from_ref(stacks.gateway.build_platform());
    let platforms = if options.platforms.is_empty() { own_platform } else { &options.platforms };
    let arches =
        platforms.iter().map(Arch::try_from).collect::<Result<Vec<_>, _>>().map_err(BuildError::new)?;
    let built = stacks.recipe(file, options.target.as_deref(), &arches).await?;
    let images = platforms.iter().zip(&arches).map(|(platform, arch)| {
        let Built { solved, mut config, base_config, .. } = built[arch].clone();
        options.labels.iter().for_each(|(name, value)| config.set_label(name, value));
        BuiltImage { platform: platform.clone(), filesystem: solved, config, base_config }
    });
    Ok(BuildResult::images(images.collect(), options.multi_platform))
}
