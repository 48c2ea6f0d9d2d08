//! Builds targets that have no lock: resolves them together, so that their versions agree.

use std::pin::pin;

use futures_util::future;
use futures_util::future::{Either, try_join_all};
use gpufile_llb::Location;
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::component::Component;
use gpufile_model::problem::{Problem, Warned};
use gpufile_model::protocol::{Proposal, Selection};
use gpufile_model::request::{Contents, Request};
use gpufile_model::resolve::consensus;
use gpufile_model::resolve::consensus::{Disagreement, Party};
use gpufile_model::version::Wanted;
use itertools::{Itertools, izip};

use super::bases::BaseImage;
use super::failure::Failure;
use super::resolver::Resolver;
use super::stacks::{Built, PerPlatform, Stacks};
use crate::plan::Builder;

/// A request, and where it comes from.
pub struct Target<'a> {
    /// What messages call it.
    pub name: String,
    pub request: &'a Request,
    pub platforms: &'a [Arch],
    pub builder: Builder<'a>,
    /// The line of a Dockerfile that uses it.
    pub used_at: Option<&'a Location>,
}

impl Target<'_> {
    pub fn blame(&self, error: BuildError) -> BuildError {
        self.used_at.into_iter().fold(error, BuildError::at)
    }
}

/// A target whose bases have been looked up.
pub struct Underway<'a> {
    target: &'a Target<'a>,
    bases: PerPlatform<BaseImage>,
    resolver: Resolver<'a>,
}

impl<'a> Underway<'a> {
    pub fn new(stacks: &'a Stacks<'a>, target: &'a Target<'a>, bases: PerPlatform<BaseImage>) -> Self {
        Self { target, bases, resolver: Resolver::new(stacks, &target.builder) }
    }
}

/// Why an attempt ended.
struct Setback {
    /// The place of the target that is to blame.
    place: usize,
    failure: Failure,
    /// Whether the others' choices led to it.
    is_shared: bool,
}

impl Setback {
    fn of(place: usize) -> impl Fn(Failure) -> Self {
        move |failure| Self { place, failure, is_shared: false }
    }

    fn shared(place: usize) -> impl Fn(Failure) -> Self {
        move |failure| Self { place, failure, is_shared: true }
    }
}

impl Stacks<'_> {
    pub async fn build_unlocked(
        &self,
        targets: &[Target<'_>],
    ) -> Result<Vec<PerPlatform<Built>>, BuildError> {
        let resolvers = targets.iter().map(|target| Resolver::new(self, &target.builder)).collect_vec();
        let preparing = izip!(targets, &resolvers)
            .map(|(target, resolver)| resolver.prepare_toolchain(&target.request.contents));
        let building = async {
            let looking_up = izip!(targets, &resolvers).map(async |(target, resolver)| {
                let bases = self.bases(&target.builder, &target.request.base, target.platforms).await;
                let bases = bases.map_err(|error| target.blame(error))?;
                Ok::<_, BuildError>(Underway { target, bases, resolver: resolver.clone() })
            });
            self.build_on_bases(try_join_all(looking_up).await?).await
        };
        // The build comes to the same steps in its turn, and reports any failure then.
        match future::select(pin!(building), pin!(future::join_all(preparing))).await {
            Either::Left((built, _)) => built,
            Either::Right((_, building)) => building.await,
        }
    }

    pub async fn build_on_bases(
        &self,
        mut all: Vec<Underway<'_>>,
    ) -> Result<Vec<PerPlatform<Built>>, BuildError> {
        for Underway { target, bases, .. } in &all {
            let rebuilt = bases.iter().filter(|(_, base)| base.rebuild.is_some()).map(|(arch, _)| arch);
            self.announce_rebuild(&target.builder, &target.request.base, rebuilt.collect()).await?;
        }
        // Repositories drop old files and gain new versions, which a cached resolution cannot know.
        loop {
            match self.attempt(&all).await {
                Ok(built) => {
                    let requests = all.iter().map(|one| one.target.request).collect_vec();
                    let torn = with_differing_distro_rdma(&requests, &built);
                    if !renew(&mut all, |place| torn.contains(&place)) {
                        let target = torn.first().map(|&place| all[place].target);
                        self.announce_differing_rdma(target, "give `rdma-core` a version").await?;
                        return Ok(built);
                    }
                }
                Err(Setback { place, failure, is_shared }) => {
                    if !(failure.may_be_stale() && renew(&mut all, |other| is_shared || other == place)) {
                        let target = all[place].target;
                        return Err(target.blame(failure.quoted(&target.builder)));
                    }
                }
            }
        }
    }

    pub async fn announce_differing_rdma(
        &self,
        target: Option<&Target<'_>>,
        remedy: &str,
    ) -> Result<(), BuildError> {
        let Some(Target { request, builder, .. }) = target else { return Ok(()) };
        let message = format!(
            "the repositories of {} give this build's images different versions of rdma-core; \
             to have one, {remedy}",
            request.base
        );
        self.warn(builder, &[Problem::new(Component::RdmaCore, message)]).await
    }

    async fn attempt(&self, all: &[Underway<'_>]) -> Result<Vec<PerPlatform<Built>>, Setback> {
        let finishing = izip!(0.., all, agree(all).await?)
            .map(async |(place, one, proposal)| self.finish(one, proposal).await.map_err(Setback::of(place)));
        try_join_all(finishing).await
    }

    async fn finish(
        &self,
        Underway { target: Target { request, builder, .. }, bases, resolver }: &Underway<'_>,
        Warned { value: Proposal { selections, .. }, warnings, .. }: Warned<Proposal>,
    ) -> Result<PerPlatform<Built>, Failure> {
        self.warn(builder, &warnings).await?;
        self.check_share(&request.contents, &selections).map_err(Failure::Unplannable)?;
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
        let early = try_join_all(early.iter().map(async |layer| Ok(self.gateway.solve(layer).await?)));

        let finish = async |(arch, selection): (Arch, Selection)| {
            let resolved = resolver.complete(selection, &bases[&arch]).await?;
            Ok::<_, Failure>((arch, self.solve(builder, request, &bases[&arch], resolved).await?))
        };
        let (_, built) = futures_util::try_join!(early, try_join_all(selections.into_iter().map(finish)))?;
        Ok(built.into_iter().collect())
    }
}

/// Each target's own choice, unless another that asks in the same way cannot have it.
async fn agree(all: &[Underway<'_>]) -> Result<Vec<Warned<Proposal>>, Setback> {
    let proposing = all.iter().enumerate().map(async |(place, Underway { target, bases, resolver })| {
        resolver.propose(&target.request.contents, bases).await.map_err(Setback::of(place))
    });
    let mut proposals = try_join_all(proposing).await?;
    for components in consensus::ROUNDS {
        let parties = izip!(all, &proposals).map(|(Underway { target, .. }, proposal)| Party {
            name: &target.name,
            contents: &target.request.contents,
            possible: &proposal.value.possible,
        });
        let concessions = consensus::settle(components, &parties.collect_vec());
        let concessions = concessions.map_err(|Disagreement { party, problem }| {
            Setback::shared(party)(Failure::Unresolvable(problem))
        })?;
        let conceding =
            izip!(0.., all, proposals, concessions).map(
                async |(place, one, own, concession)| match concession {
                    Some(contents) => concede(one, &contents).await.map_err(Setback::shared(place)),
                    None => Ok(own),
                },
            );
        proposals = try_join_all(conceding).await?;
    }
    Ok(proposals)
}

async fn concede(one: &Underway<'_>, contents: &Contents) -> Result<Warned<Proposal>, Failure> {
    one.resolver.propose(contents, &one.bases).await.map_err(|failure| match failure {
        Failure::Unresolvable(Problem { key, message }) => {
            let note = "Targets of one build that ask for a component in the same words get the same version";
            Failure::Unresolvable(Problem { key, message: format!("{message}\n{note}") })
        }
        other => other,
    })
}

/// Makes the suspects that used the cache resolve afresh. False if there are none.
fn renew(all: &mut [Underway], is_suspect: impl Fn(usize) -> bool) -> bool {
    let mut has_renewed = false;
    for (place, Underway { resolver, .. }) in all.iter_mut().enumerate() {
        if is_suspect(place) && resolver.used_cache() {
            *resolver = resolver.afresh();
            has_renewed = true;
        }
    }
    has_renewed
}

/// The places of the targets that take the distro's rdma-core on one base, but got different versions.
pub fn with_differing_distro_rdma(all: &[&Request], built: &[PerPlatform<Built>]) -> Vec<usize> {
    let request = |place: usize| all[place];
    let asks_the_distro = |place: &usize| {
        let rdma_core = request(*place).contents.components.get(&Component::RdmaCore);
        rdma_core.is_some_and(|request| request.version == Wanted::Distro)
    };
    let differ = |places: &Vec<usize>| {
        let resolved = places.iter().flat_map(|&place| built[place].values()).map(|built| &built.resolved);
        consensus::distro_rdma_differs(resolved.map(|resolved| (resolved.stack.family, &resolved.distro)))
    };
    let by_base =
        (0..all.len()).filter(asks_the_distro).into_group_map_by(|&place| request(place).base.qualified());
    by_base.into_values().filter(differ).flatten().sorted().collect()
}
