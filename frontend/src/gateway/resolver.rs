//! Runs the resolving steps and gathers their outcomes into a [`Resolved`] per platform.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::SystemTime;

use futures_util::future::try_join_all;
use gpufile_llb::docker::ImageConfig;
use gpufile_llb::gateway::{BuildError, Gateway};
use gpufile_llb::llb::State;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::stacks::{Failure, quote_problem};
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::distro::Family;
use crate::image_name::{ImageName, PinnedImage};
use crate::plan::Builder;
use crate::problem::{Key, Problem};
use crate::request::Contents;
use crate::resolve::select::{self, Selection};
use crate::resolve::toolchain::{self, Toolchains};
use crate::resolve::{DistroFiles, Resolved};
use crate::site::Site;
use crate::steps::{Outcome, paths};

const MAX_OUTCOME_BYTES: usize = 64 << 20;

pub struct BaseImage {
    pub image: PinnedImage,
    pub config: ImageConfig,
}

pub struct Resolver<'a> {
    pub gateway: &'a Gateway,
    pub builder: &'a Builder<'a>,
    /// The same builder, or one that ignores the cache.
    for_queries: Builder<'a>,
    site: &'a Site,
    toolchains: OnceCell<Toolchains>,
    started: SystemTime,
    used_cache: Cell<bool>,
}

impl<'a> Resolver<'a> {
    pub fn new(gateway: &'a Gateway, builder: &'a Builder<'a>, site: &'a Site) -> Self {
        let (toolchains, started, used_cache) = (OnceCell::new(), SystemTime::now(), Cell::new(false));
        Self { gateway, builder, for_queries: builder.clone(), site, toolchains, started, used_cache }
    }

    pub fn afresh(&self) -> Self {
        let for_queries = Builder { ignore_cache: true, ..self.builder.clone() };
        Self { for_queries, ..Self::new(self.gateway, self.builder, self.site) }
    }

    pub fn used_cache(&self) -> bool {
        self.used_cache.get()
    }

    pub async fn bases(
        &self,
        name: &ImageName,
        platforms: impl Iterator<Item = Arch>,
    ) -> Result<BTreeMap<Arch, BaseImage>, BuildError> {
        let look_up = async |arch| {
            let problem = |error| Problem::new(Key::Base, format!("cannot use the base: {error}")).on(arch);
            let base = self
                .look_up(name, arch)
                .await
                .map_err(|error| quote_problem(&problem(error), self.builder))?;
            Ok((arch, base))
        };
        try_join_all(platforms.unique().map(look_up)).await.map(BTreeMap::from_iter)
    }

    pub async fn resolve(
        &self,
        contents: &Contents,
        bases: &BTreeMap<Arch, BaseImage>,
    ) -> Result<BTreeMap<Arch, Resolved>, Failure> {
        let base_cuda = bases.values().find_map(|base| base.config.env("CUDA_VERSION")?.parse().ok());
        let job =
            select::Job { contents: contents.clone(), platforms: bases.keys().copied().collect(), base_cuda };
        let images = bases.iter().map(|(&arch, base)| (arch, base.image.clone())).collect();
        let selections: BTreeMap<Arch, Selection> =
            self.outcome(&self.for_queries.select(&job, &images)).await?;
        let complete = async |(arch, selection)| Ok((arch, self.complete(selection, &images[&arch]).await?));
        try_join_all(selections.into_iter().map(complete)).await.map(BTreeMap::from_iter)
    }

    async fn complete(
        &self,
        Selection { stack, needs }: Selection,
        base: &PinnedImage,
    ) -> Result<Resolved, Failure> {
        let mut resolved =
            Resolved { base: base.clone(), stack, distro: DistroFiles::default(), toolchain: None };
        let Some(needs) = needs else { return Ok(resolved) };
        let tools = match needs.family {
            Family::Deb => {
                self.builder.image(&self.toolchain_job().await?.image, &self.builder.platform, None)
            }
            Family::Rpm => self.builder.toolchain(&self.toolchains().await?.dnf, "dnf"),
        };
        let listing = self.for_queries.list_distro(&needs, base, &tools);
        let compiler = async {
            if resolved.stack.builds.is_empty() {
                Ok(None)
            } else {
                Ok(Some(self.toolchains().await?.compiler.clone()))
            }
        };
        (resolved.distro, resolved.toolchain) = futures_util::try_join!(self.outcome(&listing), compiler)?;
        Ok(resolved)
    }

    async fn toolchain_job(&self) -> Result<toolchain::Job, BuildError> {
        let platform = Arch::try_from(&self.builder.platform).map_err(BuildError::new)?;
        let name = self.site.toolchain.as_ref().unwrap_or(&CATALOG.toolchain.image);
        let found = self
            .look_up(name, platform)
            .await
            .map_err(|error| error.context("cannot use the toolchain image"))?;
        Ok(toolchain::Job { platform, image: found.image })
    }

    async fn toolchains(&self) -> Result<&Toolchains, Failure> {
        let list =
            async || self.outcome(&self.for_queries.list_toolchain(&self.toolchain_job().await?)).await;
        self.toolchains.get_or_try_init(list).await
    }

    async fn look_up(&self, name: &ImageName, arch: Arch) -> Result<BaseImage, BuildError> {
        let found = self
            .gateway
            .resolve_image(&name.qualified(), &arch.platform(), format!("[{arch}] look up {name}"))
            .await?;
        // A tag with a single manifest is returned whatever platform was asked for.
        if Arch::try_from(&found.config.platform()) != Ok(arch) {
            return Err(BuildError::new(format!("{name} exists only for {}", found.config.platform())));
        }
        let name = if found.reference == name.qualified() {
            name.clone()
        } else {
            found.reference.parse().map_err(BuildError::new)?
        };
        Ok(BaseImage { image: PinnedImage { name, digest: found.digest }, config: found.config })
    }

    async fn outcome<T: DeserializeOwned>(&self, step: &State) -> Result<T, Failure> {
        let json = self
            .gateway
            .read_file(&self.gateway.solve(step).await?, paths::OUTCOME_FILE, MAX_OUTCOME_BYTES)
            .await?;
        let outcome: Outcome<T> = serde_json::from_slice(&json)
            .map_err(|error| BuildError::new(format!("cannot read a resolution: {error}")))?;
        self.used_cache.set(self.used_cache() || outcome.found_at < self.started);
        outcome.result.map_err(Failure::Unresolvable)
    }
}
