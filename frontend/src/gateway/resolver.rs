//! Runs the resolving steps and gathers their outcomes into a [`Resolved`] per platform.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::SystemTime;

use gpufile_llb::gateway::BuildError;
use gpufile_llb::llb::State;
use gpufile_model::arch::Arch;
use gpufile_model::catalog::CATALOG;
use gpufile_model::compiled;
use gpufile_model::component::Component;
use gpufile_model::package::Family;
use gpufile_model::problem::Warned;
use gpufile_model::protocol::{Outcome, Proposal, SelectJob, Selection, ToolchainJob, Toolchains, paths};
use gpufile_model::request::Contents;
use gpufile_model::resolution::{DistroFiles, Resolved};
use gpufile_model::resolve::Start;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::bases;
use super::bases::BaseImage;
use super::failure::Failure;
use super::stacks::Stacks;
use crate::plan::{Builder, starting_config};

const MAX_OUTCOME_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Resolver<'a> {
    stacks: &'a Stacks<'a>,
    pub builder: &'a Builder<'a>,
    /// The same builder, or one that ignores the cache.
    for_queries: Builder<'a>,
    toolchain_job: Rc<OnceCell<ToolchainJob>>,
    toolchains: OnceCell<Toolchains>,
    started: SystemTime,
    used_cache: Cell<bool>,
}

impl<'a> Resolver<'a> {
    pub fn new(stacks: &'a Stacks<'a>, builder: &'a Builder<'a>) -> Self {
        Self {
            stacks,
            builder,
            for_queries: builder.clone(),
            toolchain_job: Rc::default(),
            toolchains: OnceCell::new(),
            started: SystemTime::now(),
            used_cache: Cell::new(false),
        }
    }

    pub fn afresh(&self) -> Self {
        let for_queries = Builder { ignore_cache: true, ..self.builder.clone() };
        Self { for_queries, ..Self::new(self.stacks, self.builder) }
    }

    /// Whether [`Resolver::afresh`] could find anything else.
    pub fn used_cache(&self) -> bool {
        self.used_cache.get()
    }

    /// Has the toolchain listed ahead of time, if `contents` is sure to need it.
    pub async fn prepare_toolchain(&self, contents: &Contents) -> Result<(), BuildError> {
        if contents.components.iter().any(|(&component, request)| compiled::is_certain(component, request)) {
            self.stacks.gateway.solve(&self.for_queries.list_toolchain(self.toolchain_job().await?)).await?;
        }
        Ok(())
    }

    pub async fn select(
        &self,
        contents: &Contents,
        bases: &BTreeMap<Arch, BaseImage>,
    ) -> Result<BTreeMap<Arch, Selection>, Failure> {
        Ok(self.announced(self.propose(contents, bases).await?).await?.selections)
    }

    /// As [`Resolver::select`], but the warnings wait until the choice is final.
    pub async fn propose(
        &self,
        contents: &Contents,
        bases: &BTreeMap<Arch, BaseImage>,
    ) -> Result<Warned<Proposal>, Failure> {
        let start = |BaseImage { config, rebuild, .. }: &BaseImage| {
            let mut holds = Component::all_held_by(&starting_config(config, rebuild.as_ref()));
            holds.extend(rebuild.iter().map(|rebuild| (Component::CUDA, rebuild.cuda.clone())));
            Start { holds, rebuild: rebuild.clone(), runtime: None }
        };
        let job = SelectJob {
            contents: contents.clone(),
            starts: bases.iter().map(|(&arch, base)| (arch, start(base))).collect(),
        };
        let images = bases.iter().map(|(&arch, base)| (arch, base.image.clone())).collect();
        // Each node has its own cache, and so would remember the newest version of another day.
        let must_agree = self.stacks.options.is_one_of_several_nodes() && !contents.platforms.is_empty();
        let occasion = must_agree.then_some(self.started).or(self.for_queries.occasion);
        let builder = Builder { occasion, ..self.for_queries.clone() };
        self.outcome(&builder, |builder| builder.select(&job, &images)).await
    }

    /// Adds what the distro and the toolchain have to supply.
    pub async fn complete(&self, selection: Selection, base: &BaseImage) -> Result<Resolved, Failure> {
        let compiles = !selection.stack.builds.is_empty();
        let compiler =
            async { Ok(if compiles { Some(self.toolchains().await?.compiler.clone()) } else { None }) };
        let (resolved, toolchain) = futures_util::try_join!(self.with_distro(selection, base), compiler)?;
        Ok(Resolved { toolchain, ..resolved })
    }

    /// As [`Resolver::complete`], without the toolchain.
    pub async fn with_distro(
        &self,
        Selection { stack, needs }: Selection,
        base: &BaseImage,
    ) -> Result<Resolved, Failure> {
        let mut resolved = Resolved {
            base: base.image.clone(),
            rebuild: base.rebuild.clone(),
            stack,
            distro: DistroFiles::default(),
            toolchain: None,
        };
        let Some(needs) = needs else { return Ok(resolved) };
        let tools = match needs.family {
            Family::Deb => {
                self.builder.image(&self.toolchain_job().await?.image, &self.builder.platform, None)
            }
            Family::Rpm => self.builder.dnf(&self.toolchains().await?.dnf),
        };
        let repaired = self.builder.repaired_base(&base.image, &resolved.stack);
        let listing = |builder: &Builder| builder.list_distro(&needs, &base.image, &repaired, &tools);
        resolved.distro = self.announced(self.outcome(&self.for_queries, listing).await?).await?;
        Ok(resolved)
    }

    async fn toolchain_job(&self) -> Result<&ToolchainJob, BuildError> {
        let look_up = async || {
            let platform = Arch::try_from(&self.builder.platform).map_err(BuildError::new)?;
            let name = self.stacks.site.toolchain.as_ref().unwrap_or(&CATALOG.toolchain.image);
            let found = bases::look_up(self.stacks, name, &platform.platform()).await;
            let found = found.map_err(|failure| {
                BuildError::new(failure.into_message()).context("cannot use the toolchain image")
            })?;
            Ok(ToolchainJob { platform, image: found.image })
        };
        self.toolchain_job.get_or_try_init(look_up).await
    }

    pub async fn toolchains(&self) -> Result<&Toolchains, Failure> {
        let list = async || {
            let job = self.toolchain_job().await?;
            let listed = self.outcome(&self.for_queries, |builder| builder.list_toolchain(job)).await?;
            Ok(self.announced(listed).await?)
        };
        self.toolchains.get_or_try_init(list).await
    }

    async fn announced<T>(&self, found: Warned<T>) -> Result<T, BuildError> {
        self.stacks.warn(self.builder, &found.warnings).await?;
        Ok(found.value)
    }

    /// A server may say 403 or 404 in an outage too. So a cached outcome that did without something stands
    /// only for as long as that is still missing.
    async fn outcome<T: DeserializeOwned>(
        &self,
        builder: &Builder<'_>,
        step: impl Fn(&Builder) -> State,
    ) -> Result<Warned<T>, Failure> {
        // Ignoring the cache may still join another build's step, which started before this build did.
        let is_cached = |outcome: &Outcome<T>| !builder.ignore_cache && outcome.found_at < self.started;
        let mut outcome: Outcome<T> = self.read(&step(builder)).await?;
        if is_cached(&outcome) && !outcome.missing.is_empty() {
            // This leaves the cached outcome and the cache mounts alone, so that nothing moves without need.
            let inquiry = step(&Builder { occasion: Some(self.started), ..builder.clone() });
            let today = self.read::<T>(&inquiry).await;
            // Without an answer, as when the builder is offline, the fallback and its warning stay.
            let today = today.ok().filter(|today| today.result.is_ok());
            if today.is_some_and(|today| outcome.missing.iter().any(|name| !today.missing.contains(name))) {
                outcome = self.read(&step(&Builder { ignore_cache: true, ..builder.clone() })).await?;
            }
        }
        self.used_cache.set(self.used_cache() || is_cached(&outcome));
        let Outcome { result, warnings, missing, .. } = outcome;
        Ok(Warned { value: result.map_err(Failure::Unresolvable)?, warnings, missing })
    }

    async fn read<T: DeserializeOwned>(&self, step: &State) -> Result<Outcome<T>, BuildError> {
        let gateway = self.stacks.gateway;
        let json =
            gateway.read_file(&gateway.solve(step).await?, paths::OUTCOME_FILE, MAX_OUTCOME_BYTES).await?;
        serde_json::from_slice(&json)
            .map_err(|error| BuildError::new(format!("cannot read a resolution: {error}")))
    }
}
