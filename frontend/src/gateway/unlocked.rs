//! Builds targets that have no lock: resolves them together, so that their versions agree.

use std::pin::pin;

use futures_util::future;
use futures_util::future::{Either, try_join_all};
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::protocol::{PlatformProposal, Proposal};
use gpufile_model::request::Requirements;
use gpufile_model::request_error::{RequestError, Warned};
use gpufile_model::resolve::consensus;
use gpufile_model::resolve::consensus::{Disagreement, Party};
use itertools::{Itertools, izip};

use super::bases::BaseImage;
use super::failure::BuildFailure;
use super::resolver::Resolver;
use super::session::Session;
use super::target::{Built, PerPlatform, Target};
use super::{Result, warnings};
use crate::plan;
use crate::policy::agreement;
use crate::policy::staleness::Suspects;

/// A target whose bases have been looked up.
struct Underway<'a> {
    target: &'a Target<'a>,
    bases: PerPlatform<BaseImage>,
    resolver: Resolver<'a>,
}

/// Why an attempt ended.
struct Setback {
    /// The place of the target that is to blame.
    place: usize,
    failure: BuildFailure,
    /// Whether the others' choices led to it.
    is_shared: bool,
}

impl Setback {
    fn of(place: usize) -> impl Fn(BuildFailure) -> Self {
        move |failure| Self { place, failure, is_shared: false }
    }

    fn shared(place: usize) -> impl Fn(BuildFailure) -> Self {
        move |failure| Self { place, failure, is_shared: true }
    }

    fn suspects(&self) -> Suspects {
        if !self.failure.may_be_stale() {
            Suspects::Only(Vec::new())
        } else if self.is_shared {
            Suspects::All
        } else {
            Suspects::Only(vec![self.place])
        }
    }
}

pub async fn build_all(session: &Session<'_>, targets: &[Target<'_>]) -> Result<Vec<PerPlatform<Built>>> {
    let resolvers = targets.iter().map(|target| Resolver::new(session, &target.planner)).collect_vec();
    let preparing = izip!(targets, &resolvers)
        .map(|(target, resolver)| resolver.prepare_toolchain(&target.request.requirements));
    let building = async {
        let looking_up = izip!(targets, &resolvers).map(async |(target, resolver)| {
            let bases = target.look_up_bases(session).await.map_err(|error| target.blame(error))?;
            Ok::<_, BuildError>(Underway { target, bases, resolver: resolver.clone() })
        });
        build_together(session, try_join_all(looking_up).await?).await
    };
    // The build comes to the same steps in its turn, and reports any failure then.
    match future::select(pin!(building), pin!(future::join_all(preparing))).await {
        Either::Left((built, _)) => built,
        Either::Right((_, building)) => building.await,
    }
}

/// Builds one target, for the platforms of `bases` alone.
pub async fn build_on_bases(
    session: &Session<'_>,
    target: &Target<'_>,
    bases: PerPlatform<BaseImage>,
) -> Result<PerPlatform<Built>> {
    let only = Underway { target, bases, resolver: Resolver::new(session, &target.planner) };
    Ok(build_together(session, vec![only]).await?.into_iter().flatten().collect())
}

/// Tries again for as long as a cached resolution may be at fault.
async fn build_together(
    session: &Session<'_>,
    mut all: Vec<Underway<'_>>,
) -> Result<Vec<PerPlatform<Built>>> {
    for Underway { target, bases, .. } in &all {
        warnings::of_rebuilds(session.gateway, target, bases.iter().collect()).await?;
    }
    loop {
        let built = match attempt(session, &all).await {
            Ok(built) => built,
            Err(setback) => {
                if renew(&mut all, &setback.suspects()) {
                    continue;
                }
                let target = all[setback.place].target;
                return Err(target.blame(setback.failure.quoted(target.source_map())));
            }
        };
        if let Some(mismatch) = warnings::distro_mismatch(all.iter().map(|one| one.target), &built) {
            if renew(&mut all, &Suspects::Only(mismatch.places.clone())) {
                continue;
            }
            let remedy = format!("give `{}` a version", mismatch.component);
            warnings::of_distro_mismatch(session, all[mismatch.places[0]].target, &mismatch, &remedy).await?;
        }
        return Ok(built);
    }
}

async fn attempt(session: &Session<'_>, all: &[Underway<'_>]) -> Result<Vec<PerPlatform<Built>>, Setback> {
    let finishing = izip!(0.., all, agree(all).await?)
        .map(async |(place, one, proposal)| finish(session, one, proposal).await.map_err(Setback::of(place)));
    try_join_all(finishing).await
}

async fn finish(
    session: &Session<'_>,
    one: &Underway<'_>,
    proposal: Warned<Proposal>,
) -> Result<PerPlatform<Built>, BuildFailure> {
    let Underway { target, bases, resolver } = one;
    let (request, proposals) = (&target.request, proposal.value.proposals);
    session.warn(target.source_map(), &proposal.warnings).await?;
    if session.options.is_one_of_several_nodes() {
        for PlatformProposal { selection, .. } in proposals.values() {
            agreement::check_node(&request.requirements, &selection.versions)
                .map_err(BuildFailure::Unplannable)?;
        }
    }
    // NVIDIA's layers need not wait for the distro's answers, unless those could still refuse the
    // recipe or a cache may make the layers unnecessary.
    let mut early = Vec::new();
    if request.requirements.packages.is_empty()
        && !resolver.used_cache()
        && session.options.cache_imports.is_empty()
    {
        for waiting in proposals.values().filter(|proposal| proposal.needs.is_some()) {
            early.extend(plan::binary_layers(&target.planner, request, &waiting.selection));
        }
    }
    let early = try_join_all(early.iter().map(async |layer| Ok(session.gateway.solve(&layer.files).await?)));

    let finish = async |(arch, proposal): (Arch, PlatformProposal)| {
        let resolved = resolver.complete(proposal, &bases[&arch]).await?;
        Ok::<_, BuildFailure>((arch, target.solve(session, &bases[&arch], resolved).await?))
    };
    let (_, built) = futures_util::try_join!(early, try_join_all(proposals.into_iter().map(finish)))?;
    Ok(built.into_iter().collect())
}

/// Each target's own choice, unless another that asks in the same way cannot have it.
async fn agree(all: &[Underway<'_>]) -> Result<Vec<Warned<Proposal>>, Setback> {
    let proposing = all.iter().enumerate().map(async |(place, Underway { target, bases, resolver })| {
        resolver.propose(&target.request.requirements, bases).await.map_err(Setback::of(place))
    });
    let mut proposals = try_join_all(proposing).await?;
    for components in &consensus::rounds() {
        let parties = izip!(all, &proposals).map(|(Underway { target, .. }, proposal)| Party {
            name: &target.name,
            requirements: &target.request.requirements,
            possible: &proposal.value.possible,
        });
        let concessions = consensus::settle(components, &parties.collect_vec());
        let concessions = concessions.map_err(|Disagreement { party, problem }| {
            Setback::shared(party)(BuildFailure::Unresolvable(problem))
        })?;
        let conceding =
            izip!(0.., all, proposals, concessions).map(
                async |(place, one, own, concession)| match concession {
                    Some(requirements) => concede(one, &requirements).await.map_err(Setback::shared(place)),
                    None => Ok(own),
                },
            );
        proposals = try_join_all(conceding).await?;
    }
    Ok(proposals)
}

async fn concede(one: &Underway<'_>, requirements: &Requirements) -> Result<Warned<Proposal>, BuildFailure> {
    one.resolver.propose(requirements, &one.bases).await.map_err(|failure| match failure {
        BuildFailure::Unresolvable(RequestError { key, message }) => {
            let note = "Targets of one build that ask for a component in the same words get the same version";
            BuildFailure::Unresolvable(RequestError { key, message: format!("{message}\n{note}") })
        }
        other => other,
    })
}

/// Makes the suspects that used the cache resolve afresh. False if there are none.
fn renew(all: &mut [Underway], suspects: &Suspects) -> bool {
    let used_cache = all.iter().map(|one| one.resolver.used_cache()).collect_vec();
    let stale = suspects.to_resolve_again(&used_cache);
    for &place in &stale {
        all[place].resolver = all[place].resolver.uncached();
    }
    !stale.is_empty()
}
