//! What stays of an old lock, and what has to move. All that reads anything is behind [`Upstream`].

mod agreement;
mod faults;
mod files;
#[cfg(test)]
mod tests;
mod update;
mod versions;

use futures_util::future::try_join_all;
use gpufile_oci::ImageName;
use itertools::Itertools;

pub use self::update::{Part, Update};
use super::wants::Want;
use super::{Entry, Lock, Pins};
use crate::component::Versions;
use crate::problem::Problem;
use crate::request::Contents;
use crate::version::Wanted;

/// Resolves requests as the repositories are today.
pub trait Upstream<E> {
    /// An entry for each of `wants`, which differ only in their platforms, on [`Keeper::base`] if there is one.
    /// `contents` is theirs, with some versions narrowed.
    fn resolve(
        &self,
        keeper: &Keeper,
        wants: &[&Want],
        contents: &Contents,
    ) -> impl Future<Output = Result<Vec<Entry>, Stop<E>>>;
}

/// `E` is a failure of the builder's.
pub enum Stop<E> {
    /// Other versions might do.
    Refused(Problem),
    Failed(E),
}

/// Why the requests on a base could not be locked.
pub struct Unlockable<E> {
    pub base: Box<ImageName>,
    pub stop: Stop<E>,
}

#[derive(Clone, Copy)]
pub struct Keeper<'a> {
    pub old: &'a Lock,
    /// All that the new lock has to cover.
    pub wants: &'a [Want],
    pub update: &'a Update,
}

impl<'a> Keeper<'a> {
    /// An entry that satisfies each of the wants.
    pub async fn entries<E>(&self, upstream: &impl Upstream<E>) -> Result<Vec<Entry>, Unlockable<E>> {
        let (mut entries, mut open) = (Vec::new(), Vec::new());
        for want in self.wants {
            match self.not_updated(want) {
                Some(entry) if entry.is_sure_to_satisfy() => entries.push(entry.clone()),
                _ => open.push(want),
            }
        }
        let resolving = by_request(open.into_iter()).into_iter().map(async |wants| {
            match self.resolve(&wants, &Versions::new(), upstream).await {
                // A look at the base was all that they needed, and their files have left the index.
                Err(Stop::Refused(_)) if let Some(old) = self.still_sound(&wants) => Ok(old),
                outcome => outcome.map_err(|stop| Unlockable { base: wants[0].base.clone().into(), stop }),
            }
        });
        for fresh in try_join_all(resolving).await?.into_iter().flatten() {
            // If it was resolved again only to learn about its base, and that bears it out, the old entry stays.
            let old = self.not_updated(&fresh.request).map(|old| old.with_facts_of(&fresh));
            entries.push(old.filter(|old| old.satisfies().is_ok()).unwrap_or(fresh));
        }
        self.reconcile(&mut entries, upstream).await?;
        Ok(entries)
    }

    /// The old pins whose base stays; with `rebuilt`, for the day on which the tag is gone.
    pub fn base(&self, want: &Want, rebuilt: bool) -> Option<&'a Pins> {
        self.predecessor(want, rebuilt).map(|(_, pins)| pins).filter(|_| !self.update.moves(Part::Base))
    }

    fn predecessor(&self, want: &Want, rebuilt: bool) -> Option<(&'a Want, &'a Pins)> {
        let pins_of = |entry: &'a Entry| if rebuilt { entry.rebuilt() } else { Some(&entry.pins) };
        let mut alike = self.relatives(want).filter(|entry| entry.is_alike(want));
        alike.find_map(|entry| Some((&entry.request, pins_of(entry)?)))
    }

    /// Of two that are equally similar, one that nothing wants any more is what was edited.
    fn relatives(&self, want: &Want) -> impl Iterator<Item = &'a Entry> + use<'a> {
        nearest(
            want,
            self.old.entries.iter().sorted_by_cached_key(|entry| self.wants.contains(&entry.request)),
        )
    }

    /// The old entry, unless `--update` names a part of it.
    fn not_updated(&self, want: &Want) -> Option<&'a Entry> {
        self.old.entry(want).filter(|_| !self.update.touches(want))
    }

    fn still_sound(&self, wants: &[&Want]) -> Option<Vec<Entry>> {
        wants
            .iter()
            .map(|want| self.not_updated(want).filter(|old| old.satisfies().is_ok()).cloned())
            .collect()
    }

    /// With the `required` versions, and with as many of the old ones as the request still allows.
    async fn resolve<E>(
        &self,
        wants: &[&Want],
        required: &Versions,
        upstream: &impl Upstream<E>,
    ) -> Result<Vec<Entry>, Stop<E>> {
        let attempt = async |versions: &Versions| self.resolve_at(wants, versions, upstream).await;
        let mut preferred = self.kept_versions(wants[0]);
        preferred.extend(required.clone());
        match attempt(&preferred).await {
            Err(Stop::Refused(_)) if preferred != *required => {}
            outcome => return outcome,
        }
        let mut granted = required.clone();
        let mut entries = attempt(&granted).await?;
        for (component, version) in preferred {
            let mut more = granted.clone();
            more.insert(component, version.clone());
            if !entries.iter().all(|entry| entry.version(component) == Some(&version)) {
                entries = match attempt(&more).await {
                    Err(Stop::Refused(_)) => continue,
                    outcome => outcome?,
                };
            }
            granted = more;
        }
        Ok(entries)
    }

    async fn resolve_at<E>(
        &self,
        wants: &[&Want],
        versions: &Versions,
        upstream: &impl Upstream<E>,
    ) -> Result<Vec<Entry>, Stop<E>> {
        let mut contents = wants[0].contents.clone().unwrap_or_default();
        narrow(&mut contents, versions);
        let mut entries = upstream.resolve(self, wants, &contents).await?;
        for entry in &mut entries {
            entry.satisfies().map_err(Stop::Refused)?;
            self.keep_files(entry);
        }
        Ok(entries)
    }
}

/// Asks for these very versions of the components that `contents` names.
pub fn narrow(contents: &mut Contents, versions: &Versions) {
    for (component, request) in &mut contents.components {
        if let Some(version) = versions.get(component) {
            request.version = Wanted::Prefix(version.clone());
        }
    }
}

/// All platforms of a request go together, so that a version is chosen which they all have.
fn by_request<'w>(wants: impl Iterator<Item = &'w Want>) -> Vec<Vec<&'w Want>> {
    let request = |want: &&Want| serde_json::json!([want.base, want.written_contents()]).to_string();
    wants.into_group_map_by(request).into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(_, all)| all).collect()
}

impl Lock {
    /// The entries for this base and platform, the most similar first.
    pub fn alike(&self, want: &Want) -> impl Iterator<Item = &Entry> {
        nearest(want, self.entries.iter().filter(|entry| entry.is_alike(want)))
    }
}

impl Entry {
    fn is_alike(&self, want: &Want) -> bool {
        self.request.base == want.base && self.request.platform == want.platform
    }
}

fn nearest<'e>(want: &Want, entries: impl Iterator<Item = &'e Entry>) -> std::vec::IntoIter<&'e Entry> {
    entries.sorted_by_cached_key(|entry| {
        (want.differences(&entry.request).len(), entry.request.platform != want.platform)
    })
}
