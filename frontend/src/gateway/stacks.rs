//! Builds a request for several platforms: resolve, plan, solve.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use gpufile_llb::docker::{BuildFile, ImageConfig, Options};
use gpufile_llb::gateway::{BuildError, Gateway, Solved};
use gpufile_llb::llb::State;
use itertools::Itertools;

use super::bases::{self, BaseImage, RebuildWhen};
use super::failure::{Failure, quote_mistakes, quote_problem};
use super::resolver::Resolver;
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::image_name::ImageName;
use crate::plan::{Builder, Plan};
use crate::problem::{Key, Problem, listed};
use crate::recipe::{Lines, Recipe};
use crate::request::Request;
use crate::resolve::select::Selection;
use crate::site::Site;

pub struct Stacks<'a> {
    pub gateway: &'a Gateway,
    pub options: &'a Options,
    site: Site,
    own_image: State,
    rebuild_when: RebuildWhen,
}

/// One platform's image, already solved.
#[derive(Clone)]
pub struct Built {
    pub filesystem: State,
    pub solved: Solved,
    pub config: ImageConfig,
    pub base_config: ImageConfig,
    /// Whether the base's repositories were pointed at their archives.
    repaired: bool,
}

type PerPlatform<T> = BTreeMap<Arch, T>;

impl<'a> Stacks<'a> {
    pub fn new(gateway: &'a Gateway, options: &'a Options) -> Result<Self, BuildError> {
        let site = Site::load().map_err(|error| BuildError::new(format!("{error:#}")))?;
        Ok(Self {
            gateway,
            options,
            site,
            own_image: gateway.own_filesystem()?,
            rebuild_when: RebuildWhen::from_options(options)?,
        })
    }

    pub async fn recipe(
        &self,
        file: &BuildFile,
        target: Option<&str>,
        platforms: &[Arch],
    ) -> Result<PerPlatform<Built>, BuildError> {
        let (request, lines) = Recipe::parse(&file.source.data)
            .and_then(|recipe| recipe.request(target, &self.options.build_args))
            .map_err(|mistakes| quote_mistakes(&mistakes, &file.source))?;
        let builder = self.builder(file, &lines, target.unwrap_or_default());
        let bases = self.bases(&builder, &request.base, platforms).await?;
        self.build(file, &builder, &request, &bases).await
    }

    /// What to use in place of an image that a Dockerfile names on `line`, for the platforms on which
    /// it is gone or its distro's repositories are.
    pub async fn replacement(
        &self,
        file: &BuildFile,
        line: u32,
        image: &ImageName,
        platforms: &[Arch],
    ) -> Result<PerPlatform<Built>, BuildError> {
        let may_be_archived = CATALOG.archived_images.matches(&image.short_name());
        if image.has_digest() || !(may_be_archived || image.nvidia_cuda_tag().is_some()) {
            return Ok(PerPlatform::new());
        }
        let lines = Lines::from([(Key::Base, line)]);
        let builder = self.builder(file, &lines, "");
        let mut bases = self.bases(&builder, image, platforms).await?;
        bases.retain(|_, base| may_be_archived || base.rebuild.is_some());
        if bases.is_empty() {
            return Ok(PerPlatform::new());
        }
        let mut built = self.build(file, &builder, &Request::just(image.clone()), &bases).await?;
        built.retain(|arch, built| built.repaired || bases[arch].rebuild.is_some());
        Ok(built)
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

    async fn bases(
        &self,
        builder: &Builder<'_>,
        name: &ImageName,
        platforms: &[Arch],
    ) -> Result<PerPlatform<BaseImage>, BuildError> {
        let look_up = async |&arch| match bases::look_up_or_rebuild(
            self.gateway,
            name,
            arch,
            self.rebuild_when,
        )
        .await
        {
            Ok(base) => Ok((arch, base)),
            Err(cause) => Err(quote_problem(
                &Problem::new(Key::Base, format!("cannot use {name}: {cause}")).on(arch),
                builder,
            )),
        };
        try_join_all(platforms.iter().unique().map(look_up)).await.map(BTreeMap::from_iter)
    }

    async fn build(
        &self,
        file: &BuildFile,
        builder: &Builder<'_>,
        request: &Request,
        bases: &PerPlatform<BaseImage>,
    ) -> Result<PerPlatform<Built>, BuildError> {
        let base = &request.base;
        let announce = async |platforms: Vec<&Arch>, what: &str| {
            let message = format!("{base} {what} on {}", listed(&platforms));
            if platforms.is_empty() {
                Ok(())
            } else {
                self.gateway.warn(&file.origin, &message, builder.location(&Key::Base).as_ref()).await
            }
        };
        let rebuilt = bases.iter().filter(|(_, base)| base.rebuild.is_some()).map(|(arch, _)| arch).collect();
        announce(rebuilt, "is not NVIDIA's own image: gpufile rebuilds it from NVIDIA's packages").await?;

        let resolver = Resolver::new(self.gateway, builder, &self.site);
        let built = match attempt(&resolver, request, bases).await {
            // Repositories drop old files and gain new versions, which a cached resolution cannot know.
            Err(failure) if failure.may_be_stale() && resolver.used_cache() => {
                attempt(&resolver.afresh(), request, bases).await
            }
            outcome => outcome,
        };
        let built = built.map_err(|failure| failure.quoted(builder))?;
        let repaired = built.iter().filter(|(_, built)| built.repaired).map(|(arch, _)| arch).collect();
        announce(repaired, "names repositories that are gone: gpufile points it at their archives").await?;
        Ok(built)
    }
}

async fn attempt(
    resolver: &Resolver<'_>,
    request: &Request,
    bases: &PerPlatform<BaseImage>,
) -> Result<PerPlatform<Built>, Failure> {
    let Resolver { gateway, builder, .. } = resolver;
    let selections = resolver.select(&request.contents, bases).await?;
    // NVIDIA's layers need not wait for the distro's answers, unless those could still refuse the
    // recipe or a cache may make the layers unnecessary.
    let start_early = request.contents.packages.is_empty()
        && !resolver.used_cache()
        && builder.options.cache_imports.is_empty();
    let waiting = selections.values().filter(|selection| start_early && selection.needs.is_some());
    let early = waiting
        .flat_map(|selection| builder.vendor_layers(request, &selection.stack))
        .map(|layer| layer.files)
        .collect_vec();
    let early = try_join_all(early.iter().map(async |layer| Ok(gateway.solve(layer).await?)));

    let finish = async |(arch, selection): (Arch, Selection)| {
        let base = &bases[&arch];
        let resolved = resolver.complete(selection, base).await?;
        let Plan { filesystem, config } =
            builder.plan(request, &resolved, &base.config).map_err(Failure::Unplannable)?;
        let (solved, repaired) = (gateway.solve(&filesystem).await?, !resolved.stack.repairs.is_empty());
        Ok::<_, Failure>((
            arch,
            Built { filesystem, solved, config, base_config: base.config.clone(), repaired },
        ))
    };
    let (_, built) = futures_util::try_join!(early, try_join_all(selections.into_iter().map(finish)))?;
    Ok(built.into_iter().collect())
}
