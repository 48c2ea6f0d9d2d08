//! Runs the resolving steps and gathers their outcomes into a [`Resolved`] per platform.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::SystemTime;

use gpufile_llb::gateway::BuildError;
use gpufile_llb::llb::State;
use gpufile_model::arch::Arch;
use gpufile_model::compiled;
use gpufile_model::component::Component;
use gpufile_model::package::Family;
use gpufile_model::protocol::{
    Outcome, PlatformProposal, Proposal, SelectJob, ToolchainJob, Toolchains, paths,
};
use gpufile_model::request::Requirements;
use gpufile_model::request_error::Warned;
use gpufile_model::resolution::{DistroFiles, Resolved};
use gpufile_model::resolve::BaseState;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::bases::BaseImage;
use super::failure::BuildFailure;
use super::session::Session;
use super::{Result, bases};
use crate::plan::{self, Planner, starting_config};
use crate::policy::staleness;

const MAX_OUTCOME_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Resolver<'a> {
    session: &'a Session<'a>,
    planner: &'a Planner<'a>,
    /// The same planner, or one that ignores the cache.
    for_queries: Planner<'a>,
    toolchain_job: Rc<OnceCell<ToolchainJob>>,
    toolchains: OnceCell<Toolchains>,
    started: SystemTime,
    used_cache: Cell<bool>,
}

impl<'a> Resolver<'a> {
    pub fn new(session: &'a Session<'a>, planner: &'a Planner<'a>) -> Self {
        Self {
            session,
            planner,
            for_queries: planner.clone(),
            toolchain_job: Rc::default(),
            toolchains: OnceCell::new(),
            started: SystemTime::now(),
            used_cache: Cell::new(false),
        }
    }

    pub fn uncached(&self) -> Self {
        Self { for_queries: self.planner.ignoring_cache(), ..Self::new(self.session, self.planner) }
    }

    /// Whether [`Resolver::uncached`] could find anything else.
    pub fn used_cache(&self) -> bool {
        self.used_cache.get()
    }

    /// Has the toolchain listed ahead of time, if `requirements` is sure to need it.
    pub async fn prepare_toolchain(&self, requirements: &Requirements) -> Result<()> {
        if requirements
            .components
            .iter()
            .any(|(&component, request)| compiled::is_certain(component, request))
        {
            self.session
                .gateway
                .solve(&plan::list_toolchain(&self.for_queries, self.toolchain_job().await?))
                .await?;
        }
        Ok(())
    }

    pub async fn select(
        &self,
        requirements: &Requirements,
        bases: &BTreeMap<Arch, BaseImage>,
    ) -> Result<BTreeMap<Arch, PlatformProposal>, BuildFailure> {
        Ok(self.announced(self.propose(requirements, bases).await?).await?.proposals)
    }

    /// As [`Resolver::select`], but the warnings wait until the choice is final.
    pub async fn propose(
        &self,
        requirements: &Requirements,
        bases: &BTreeMap<Arch, BaseImage>,
    ) -> Result<Warned<Proposal>, BuildFailure> {
        let start = |BaseImage { config, rebuild, .. }: &BaseImage| {
            let mut holds = Component::versions_in(&starting_config(config, rebuild.as_ref()));
            if let Some(rebuild) = rebuild {
                holds.insert(Component::CUDA, rebuild.cuda.clone());
            }
            BaseState { holds, rebuild: rebuild.clone(), runtime: None }
        };
        let job = SelectJob {
            requirements: requirements.clone(),
            base_states: bases.iter().map(|(&arch, base)| (arch, start(base))).collect(),
        };
        let images = bases.iter().map(|(&arch, base)| (arch, base.image.clone())).collect();
        // Each node has its own cache, and so would remember the newest version of another day.
        let must_agree = self.session.options.is_one_of_several_nodes() && !requirements.platforms.is_empty();
        let planner = if must_agree {
            &self.for_queries.with_cache_bust(Some(self.started))
        } else {
            &self.for_queries
        };
        self.outcome(planner, |planner| plan::select(planner, &job, &images)).await
    }

    /// Adds what the distro and the toolchain have to supply.
    pub async fn complete(
        &self,
        proposal: PlatformProposal,
        base: &BaseImage,
    ) -> Result<Resolved, BuildFailure> {
        let compiles = !proposal.selection.builds.is_empty();
        let compiler =
            async { Ok(if compiles { Some(self.toolchains().await?.compiler.clone()) } else { None }) };
        let (resolved, toolchain) = futures_util::try_join!(self.with_distro(proposal, base), compiler)?;
        Ok(Resolved { toolchain, ..resolved })
    }

    /// As [`Resolver::complete`], without the toolchain.
    pub async fn with_distro(
        &self,
        PlatformProposal { selection, needs }: PlatformProposal,
        base: &BaseImage,
    ) -> Result<Resolved, BuildFailure> {
        let mut resolved = Resolved {
            base: base.image.clone(),
            rebuild: base.rebuild.clone(),
            selection,
            distro: DistroFiles::default(),
            toolchain: None,
        };
        let Some(needs) = needs else { return Ok(resolved) };
        let tools = match needs.family {
            Family::Deb => self.planner.image(
                &self.toolchain_job().await?.image,
                self.session.gateway.build_platform(),
                None,
            ),
            Family::Rpm => plan::dnf(self.planner, &self.toolchains().await?.dnf),
        };
        let repaired = plan::repaired_base(self.planner, &base.image, &resolved.selection);
        let listing = |planner: &Planner| plan::list_distro(planner, &needs, &base.image, &repaired, &tools);
        resolved.distro = self.announced(self.outcome(&self.for_queries, listing).await?).await?;
        Ok(resolved)
    }

    async fn toolchain_job(&self) -> Result<&ToolchainJob> {
        let look_up = async || {
            let platform = Arch::try_from(self.session.gateway.build_platform()).map_err(BuildError::new)?;
            let name = self.session.toolchain_image();
            let found = bases::look_up(self.session, name, &platform.platform()).await;
            let found = found.map_err(|failure| {
                BuildError::new(failure.into_message()).context("cannot use the toolchain image")
            })?;
            Ok(ToolchainJob { platform, image: found.image })
        };
        self.toolchain_job.get_or_try_init(look_up).await
    }

    pub async fn toolchains(&self) -> Result<&Toolchains, BuildFailure> {
        let list = async || {
            let job = self.toolchain_job().await?;
            let listed =
                self.outcome(&self.for_queries, |planner| plan::list_toolchain(planner, job)).await?;
            Ok(self.announced(listed).await?)
        };
        self.toolchains.get_or_try_init(list).await
    }

    async fn announced<T>(&self, found: Warned<T>) -> Result<T> {
        self.session.warn(self.planner.source_map(), &found.warnings).await?;
        Ok(found.value)
    }

    /// Runs a resolving step, and again if what a cached outcome did without is back.
    async fn outcome<T: DeserializeOwned>(
        &self,
        planner: &Planner<'_>,
        step: impl Fn(&Planner) -> State,
    ) -> Result<Warned<T>, BuildFailure> {
        let is_cached =
            |outcome: &Outcome<T>| staleness::is_cached(outcome, self.started, planner.ignores_cache());
        let mut outcome: Outcome<T> = self.read(&step(planner)).await?;
        if is_cached(&outcome) && !outcome.missing.is_empty() {
            // This leaves the cached outcome and the cache mounts alone, so that nothing moves without need.
            let inquiry = step(&planner.with_cache_bust(Some(self.started)));
            // Without an answer, as when the builder is offline, the fallback and its warning stay.
            if let Ok(today) = self.read(&inquiry).await
                && staleness::is_outdated(&outcome, &today)
            {
                outcome = self.read(&step(&planner.ignoring_cache())).await?;
            }
        }
        self.used_cache.set(self.used_cache() || is_cached(&outcome));
        let Outcome { result, warnings, missing, .. } = outcome;
        Ok(Warned { value: result.map_err(BuildFailure::Unresolvable)?, warnings, missing })
    }

    async fn read<T: DeserializeOwned>(&self, step: &State) -> Result<Outcome<T>> {
        let gateway = self.session.gateway;
        let json =
            gateway.read_file(&gateway.solve(step).await?, paths::OUTCOME_FILE, MAX_OUTCOME_BYTES).await?;
        serde_json::from_slice(&json)
            .map_err(|error| BuildError::new(format!("cannot read a resolution: {error}")))
    }
}
