//! One way of asking for a component has one version in all of a lock's entries.

use futures_util::future::try_join_all;
use itertools::{Itertools, chain};

use super::{Keeper, Stop, Unlockable, Upstream, by_request};
use crate::component::{Component, Versions};
use crate::lock::{Entry, Lock};
use crate::request_error::{RequestError, listed};
use crate::resolve::consensus::suits_the_bases;
use crate::tags::nvidia_cuda_tag;
use crate::version::Version;

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Entries with the same words. They may have no version in common, which only matters to a build of both.
    Words,
    /// Of those, the ones for the same base and hardware, which must agree.
    Setting,
}

/// Entries that ask for a component in one way, and got several versions.
struct Split<'a> {
    component: Component,
    choosing: Vec<&'a Entry>,
    /// Those whose base has the component, and so decides its version.
    bound: Vec<&'a Entry>,
}

impl Lock {
    /// How the entries of one build contradict each other, and the remedy. It goes on from the lock's name.
    pub fn disagreement(entries: &[&Entry], file: &str) -> Option<String> {
        let first = |scope| Component::iter().flat_map(|component| splits(entries, component, scope)).next();
        if let Some(split) = first(Scope::Setting) {
            return Some(format!("has {}; run `gpufile lock {file}`", split.describe()));
        }
        let split = first(Scope::Words)?;
        Some(format!(
            "gives this build {}; run `gpufile lock {file} --update {}`, or give each target its own version",
            split.describe(),
            split.component
        ))
    }
}

/// Those that no lock may have.
pub(super) fn disagreements(entries: &[&Entry]) -> Vec<String> {
    let splits = Component::iter().flat_map(|component| splits(entries, component, Scope::Setting));
    splits.map(|split| format!("has {}", split.describe())).collect()
}

fn splits<'a>(entries: &[&'a Entry], component: Component, scope: Scope) -> Vec<Split<'a>> {
    let is_asking = |entry: &&Entry| {
        let Some(words) = entry.request.words(component) else { return false };
        let takes_the_bases = is_bound(entry, component) && component.takes_any_of_base(words.version);
        in_image(entry, component).is_some() && !takes_the_bases
    };
    let mut ways: Vec<Vec<&Entry>> = Vec::new();
    for entry in entries.iter().copied().filter(is_asking) {
        match ways.iter_mut().find(|way| ask_alike([way[0], entry], component, scope)) {
            Some(way) => way.push(entry),
            None => ways.push(vec![entry]),
        }
    }
    let split = |way: Vec<&'a Entry>| {
        let (mut bound, choosing): (Vec<_>, Vec<_>) =
            way.into_iter().partition(|entry| is_bound(entry, component));
        bound.retain(|_| scope == Scope::Words);
        Split { component, choosing, bound }
    };
    ways.into_iter().map(split).filter(|split| !split.is_settled()).collect()
}

fn in_image(entry: &Entry, component: Component) -> Option<&Version> {
    entry.pins.resolution()?.version(component)
}

fn is_bound(entry: &Entry, component: Component) -> bool {
    let is_held = entry.pins.resolution().is_some_and(|resolution| resolution.held(component).is_some());
    is_held || (component == Component::CUDA && nvidia_cuda_tag(&entry.request.base).is_some())
}

fn ask_alike(both: [&Entry; 2], component: Component, scope: Scope) -> bool {
    let [left, right] = both.map(|entry| {
        let (lock_key, words) = (&entry.request, entry.request.words(component));
        let is_library = component.library().is_some();
        let cuda = in_image(entry, Component::CUDA).filter(|_| is_library);
        let hardware =
            lock_key.requirements.as_ref().map(|requirements| (&requirements.driver, &requirements.gpus));
        let hardware = hardware.filter(|_| component.is_from_nvidia());
        let own_words = words.as_ref().map(|words| (words.version, words.has_own_source));
        (own_words, cuda, (scope == Scope::Setting).then_some((words, hardware, &lock_key.base)))
    });
    left == right
}

impl Split<'_> {
    fn is_settled(&self) -> bool {
        let (chosen, held) = (self.versions(|_| true), self.held());
        chosen.len() <= 1 && chosen.iter().all(|version| suits_the_bases(version, &held))
    }

    /// The oldest first.
    fn versions(&self, counts: impl Fn(&Entry) -> bool) -> Vec<Version> {
        let counted = self.choosing.iter().filter(|entry| counts(entry));
        counted.filter_map(|entry| entry.version(self.component)).sorted().dedup().cloned().collect()
    }

    /// The oldest first.
    fn held(&self) -> Vec<&Version> {
        self.bound.iter().filter_map(|entry| in_image(entry, self.component)).sorted().dedup().collect()
    }

    fn describe(&self) -> String {
        let component = self.component;
        let wanted = self.choosing[0].request.words(component).iter().map(|words| words.version).join("");
        let places = chain(&self.choosing, &self.bound).filter_map(|entry| {
            let (version, lock_key) = (in_image(entry, component)?, &entry.request);
            Some(format!("{version} on {} for {}", lock_key.base.short_name(), lock_key.platform))
        });
        format!("several versions for `{component}: {wanted}`: {}", listed(places.sorted().dedup()))
    }
}

impl Keeper<'_> {
    /// Components go in the order in which they build on each other, so a later one never unsettles an earlier.
    pub(super) async fn reconcile<E>(
        &self,
        entries: &mut [Entry],
        upstream: &impl Upstream<E>,
    ) -> Result<(), Unlockable<E>> {
        for (component, scope) in Component::iter().cartesian_product([Scope::Words, Scope::Setting]) {
            let mut moved = Vec::new();
            for split in splits(&entries.iter().collect_vec(), component, scope) {
                match self.settle(&split, scope, upstream).await {
                    Err(Stop::Refused(_)) if scope == Scope::Words => {}
                    outcome => moved.extend(outcome.map_err(|stop| Unlockable {
                        base: split.choosing[0].request.base.clone().into(),
                        stop,
                    })?),
                }
            }
            for entry in entries.iter_mut() {
                if let Some(place) = moved.iter().position(|new| new.request == entry.request) {
                    *entry = moved.swap_remove(place);
                }
            }
        }
        Ok(())
    }

    /// Successors for the entries that have to move.
    async fn settle<E>(
        &self,
        split: &Split<'_>,
        scope: Scope,
        upstream: &impl Upstream<E>,
    ) -> Result<Vec<Entry>, Stop<E>> {
        let component = split.component;
        let is_kept =
            |entry: &Entry| self.kept_version(&entry.request, component) == entry.version(component);
        let kept = split.versions(is_kept);
        let remedy = match kept.is_empty() {
            true => "Ask for a version that all of them have, or give each its own".to_owned(),
            false => format!("The lock's version was kept; `gpufile lock --update {component}` lets it move"),
        };
        // A new or edited request gives way to one that has not changed.
        let unchanged = split.versions(|entry| is_kept(entry) && self.old.entry(&entry.request).is_some());
        // The lowest comes first, since the others may not exist where it was the newest. Of the bases', the newest does.
        let held = split.held().into_iter().rev().cloned().collect();
        let by_precedence = [held, unchanged, kept, split.versions(|_| true)];
        let candidates = by_precedence.into_iter().find(|versions| !versions.is_empty()).unwrap_or_default();
        let may_move = |entry: &&Entry| scope == Scope::Setting || !is_kept(entry);
        let movable = split.choosing.iter().copied().filter(may_move).collect_vec();

        let mut reasons = Vec::new();
        for version in candidates {
            match self.move_to(&movable, component, &version, upstream).await {
                Err(Stop::Refused(problem)) => reasons.push(problem),
                outcome => return outcome,
            }
        }
        let message =
            format!("the lock would have {}\n{}\n{remedy}", split.describe(), reasons.iter().join("\n"));
        Err(Stop::Refused(RequestError::new(component, message)))
    }

    async fn move_to<E>(
        &self,
        entries: &[&Entry],
        component: Component,
        version: &Version,
        upstream: &impl Upstream<E>,
    ) -> Result<Vec<Entry>, Stop<E>> {
        let others = entries.iter().filter(|entry| entry.version(component) != Some(version));
        let moving = by_request(others.map(|entry| &entry.request)).into_iter().map(async |lock_keys| {
            let now = entries.iter().find(|entry| entry.request == *lock_keys[0]);
            let chosen = now
                .iter()
                .flat_map(|entry| &entry.pins.selection)
                .flat_map(|selection| selection.versions.clone());
            let earlier = Component::iter().take_while(|other| *other != component).collect_vec();
            let mut required: Versions = chosen.filter(|(other, _)| earlier.contains(other)).collect();
            required.insert(component, version.clone());
            self.resolve(&lock_keys, &required, upstream).await
        });
        Ok(try_join_all(moving).await?.concat())
    }
}
