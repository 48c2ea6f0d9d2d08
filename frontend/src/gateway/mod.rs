//! The frontend proper: a thin shell between the daemon and the stages.

mod resolver;

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use gpufile_llb::docker::{BuildFile, Options};
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage, Gateway};
use gpufile_llb::{Platform, SourceFile};
use itertools::Itertools;
use resolver::{BaseImage, Resolver};

use crate::arch::Arch;
use crate::plan::Builder;
use crate::problem::Problem;
use crate::recipe::{self, Mistake, Recipe};
use crate::request::Request;
use crate::site::Site;
use crate::steps::DOWNLOAD_FAILED;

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
    let gateway = &*gateway;
    let file = BuildFile::load(gateway, &options, recipe::MAX_BYTES).await?;
    let (request, lines) = Recipe::parse(&file.source.data)
        .and_then(|recipe| recipe.request(options.target.as_deref(), &options.build_args))
        .map_err(|mistakes| quote_mistakes(&mistakes, &file.source))?;
    let site = Site::load().map_err(|error| BuildError::new(format!("{error:#}")))?;
    let builder = Builder {
        own_image: gateway.own_filesystem()?,
        platform: gateway.build_platform().clone(),
        can_merge: gateway.supports("mergeop"),
        can_choose_cache_keys: gateway.supports("exec.mount.cache.content"),
        ignore_cache: options.ignores_cache(options.target.as_deref().unwrap_or_default()),
        options: &options,
        recipe: file.source,
        lines: &lines,
    };
    let platforms = if options.platforms.is_empty() {
        std::slice::from_ref(&builder.platform)
    } else {
        &options.platforms
    };
    let targets =
        platforms.iter().map(|platform| Ok((platform, Arch::try_from(platform).map_err(BuildError::new)?)));
    let targets = targets.collect::<Result<Vec<_>, BuildError>>()?;

    let resolver = Resolver::new(gateway, &builder, &site);
    let bases = resolver.bases(&request.base, targets.iter().map(|(_, arch)| *arch)).await?;
    let images = match build_images(&resolver, &request, &targets, &bases).await {
        // Repositories drop old files and gain new versions, which a cached resolution cannot know.
        Err(failure) if failure.may_be_stale() && resolver.used_cache() => {
            build_images(&resolver.afresh(), &request, &targets, &bases).await
        }
        outcome => outcome,
    };
    Ok(BuildResult::images(images.map_err(|failure| failure.quoted(&builder))?, options.multi_platform))
}

async fn build_images(
    resolver: &Resolver<'_>,
    request: &Request,
    targets: &[(&Platform, Arch)],
    bases: &BTreeMap<Arch, BaseImage>,
) -> Result<Vec<BuiltImage>, Failure> {
    let resolved = resolver.resolve(&request.contents, bases).await?;
    let plans =
        targets.iter().map(|(_, arch)| resolver.builder.plan(request, &resolved[arch], &bases[arch].config));
    let plans = plans.collect::<Result<Vec<_>, _>>().map_err(Failure::Unplannable)?;
    let images = targets.iter().zip(plans).map(async |(&(platform, arch), plan)| {
        let filesystem = resolver.gateway.solve(&plan.filesystem).await?;
        Ok(BuiltImage {
            platform: platform.clone(),
            filesystem,
            config: plan.config,
            base_config: bases[&arch].config.clone(),
        })
    });
    try_join_all(images).await
}

enum Failure {
    Unresolvable(Problem),
    Unplannable(Problem),
    Daemon(BuildError),
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        Self::Daemon(error)
    }
}

impl Failure {
    fn may_be_stale(&self) -> bool {
        match self {
            Self::Unresolvable(_) => true,
            Self::Unplannable(_) => false,
            Self::Daemon(error) => error.exit_code() == Some(DOWNLOAD_FAILED),
        }
    }

    fn quoted(self, builder: &Builder) -> BuildError {
        match self {
            Self::Unresolvable(problem) | Self::Unplannable(problem) => quote_problem(&problem, builder),
            Self::Daemon(error) => error,
        }
    }
}

fn quote_problem(problem: &Problem, builder: &Builder) -> BuildError {
    match builder.lines.get(&problem.key) {
        Some(&line) => quote_mistakes(&[Mistake { line, message: problem.message.clone() }], &builder.recipe),
        None => BuildError::new(&problem.message),
    }
}

fn quote_mistakes(mistakes: &[Mistake], recipe: &Arc<SourceFile>) -> BuildError {
    /// Each quotation carries the whole file.
    const MAX_QUOTED: usize = 3;
    let error = BuildError::new(mistakes.iter().map(|mistake| mistake.describe(&recipe.name)).join("\n"));
    mistakes.iter().take(MAX_QUOTED).fold(error, |error, mistake| error.at(&recipe.line(mistake.line)))
}
