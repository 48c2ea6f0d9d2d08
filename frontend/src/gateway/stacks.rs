//! Builds a request for several platforms: resolve, plan, solve.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use gpufile_llb::SourceFile;
use gpufile_llb::docker::{BuildFile, ImageConfig, Options};
use gpufile_llb::gateway::{BuildError, Gateway, Solved};
use gpufile_llb::llb::State;
use itertools::Itertools;

use super::resolver::{BaseImage, Resolver};
use crate::arch::Arch;
use crate::plan::{Builder, Plan};
use crate::problem::Problem;
use crate::recipe::{Lines, Mistake, Recipe};
use crate::request::Request;
use crate::site::Site;
use crate::steps::DOWNLOAD_FAILED;

pub struct Stacks<'a> {
    pub gateway: &'a Gateway,
    pub options: &'a Options,
    site: Site,
    own_image: State,
}

/// One platform's image, already solved.
#[derive(Clone)]
pub struct Built {
    pub filesystem: State,
    pub solved: Solved,
    pub config: ImageConfig,
    pub base_config: ImageConfig,
}

impl<'a> Stacks<'a> {
    pub fn new(gateway: &'a Gateway, options: &'a Options) -> Result<Self, BuildError> {
        let site = Site::load().map_err(|error| BuildError::new(format!("{error:#}")))?;
        Ok(Self { gateway, options, site, own_image: gateway.own_filesystem()? })
    }

    pub async fn recipe(
        &self,
        file: &BuildFile,
        target: Option<&str>,
        platforms: &[Arch],
    ) -> Result<BTreeMap<Arch, Built>, BuildError> {
        let (request, lines) = Recipe::parse(&file.source.data)
            .and_then(|recipe| recipe.request(target, &self.options.build_args))
            .map_err(|mistakes| quote_mistakes(&mistakes, &file.source))?;
        let builder = self.builder(file, &lines, target.unwrap_or_default());
        let resolver = Resolver::new(self.gateway, &builder, &self.site);
        let bases = resolver.bases(&request.base, platforms.iter().copied()).await?;
        let built = match build(&resolver, &request, &bases).await {
            // Repositories drop old files and gain new versions, which a cached resolution cannot know.
            Err(failure) if failure.may_be_stale() && resolver.used_cache() => {
                build(&resolver.afresh(), &request, &bases).await
            }
            outcome => outcome,
        };
        built.map_err(|failure| failure.quoted(&builder))
    }

    /// `stage` is the name that `--no-cache-filter` knows the stack by.
    fn builder<'b>(&'b self, file: &BuildFile, lines: &'b Lines, stage: &str) -> Builder<'b> {
        Builder {
            own_image: self.own_image.clone(),
            platform: self.gateway.build_platform().clone(),
            can_merge: self.gateway.supports("mergeop"),
            can_choose_cache_keys: self.gateway.supports("exec.mount.cache.content"),
            ignore_cache: self.options.ignores_cache(stage),
            options: self.options,
            recipe: Arc::clone(&file.source),
            lines,
        }
    }
}

async fn build(
    resolver: &Resolver<'_>,
    request: &Request,
    bases: &BTreeMap<Arch, BaseImage>,
) -> Result<BTreeMap<Arch, Built>, Failure> {
    let resolved = resolver.resolve(&request.contents, bases).await?;
    let plans =
        bases.iter().map(|(arch, base)| resolver.builder.plan(request, &resolved[arch], &base.config));
    let plans = plans.collect::<Result<Vec<_>, _>>().map_err(Failure::Unplannable)?;
    let solving = bases.iter().zip(plans).map(async |((&arch, base), Plan { filesystem, config })| {
        let solved = resolver.gateway.solve(&filesystem).await?;
        Ok((arch, Built { filesystem, solved, config, base_config: base.config.clone() }))
    });
    try_join_all(solving).await.map(BTreeMap::from_iter)
}

pub enum Failure {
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

pub fn quote_problem(problem: &Problem, builder: &Builder) -> BuildError {
    match builder.lines.get(&problem.key) {
        Some(&line) => quote_mistakes(&[Mistake { line, message: problem.message.clone() }], &builder.recipe),
        None => BuildError::new(&problem.message),
    }
}

pub fn quote_mistakes(mistakes: &[Mistake], recipe: &Arc<SourceFile>) -> BuildError {
    /// Each quotation carries the whole file.
    const MAX_QUOTED: usize = 3;
    let error = BuildError::new(mistakes.iter().map(|mistake| mistake.describe(&recipe.name)).join("\n"));
    mistakes.iter().take(MAX_QUOTED).fold(error, |error, mistake| error.at(&recipe.line(mistake.line)))
}
