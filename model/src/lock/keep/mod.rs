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
use super::lock_keys::LockKey;
use super::{Entry, Lock, Pins};
use crate::component::Versions;
use crate::request::Requirements;
use crate::request_error::RequestError;
use crate::version::VersionReq;

/// Resolves requests as the repositories are today.
pub trait Upstream<E> {
    /// An entry for each of `wants`, which differ only in their platforms, on [`Keeper::base`] if there is one.
    /// `requirements` is theirs, with some versions narrowed.
    fn resolve(
        &self,
        keeper: &Keeper,
        lock_keys: &[&LockKey],
        requirements: &Requirements,
    ) -> impl Future<Output = Result<Vec<Entry>, Stop<E>>>;
}

/// `E` is a failure of the builder's.
pub enum Stop<E> {
    /// Other versions might do.
    Refused(RequestError),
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
    pub lock_keys: &'a [LockKey],
    pub update: &'a Update,
}

impl<'a> Keeper<'a> {
    /// An entry that satisfies each of the wants.
    pub async fn entries<E>(&self, upstream: &impl Upstream<E>) -> Result<Vec<Entry>, Unlockable<E>> {
        let (mut entries, mut open) = (Vec::new(), Vec::new());
        for lock_key in self.lock_keys {
            match self.not_updated(lock_key) {
                Some(entry) if entry.is_sure_to_satisfy() => entries.push(entry.clone()),
                _ => open.push(lock_key),
            }
        }
        let resolving = by_request(open.into_iter()).into_iter().map(async |lock_keys| {
            match self.resolve(&lock_keys, &Versions::new(), upstream).await {
                // A look at the base was all that they needed, and their files have left the index.
                Err(Stop::Refused(_)) if let Some(old) = self.still_sound(&lock_keys) => Ok(old),
                outcome => {
                    outcome.map_err(|stop| Unlockable { base: lock_keys[0].base.clone().into(), stop })
                }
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
    pub fn base(&self, lock_key: &LockKey, rebuilt: bool) -> Option<&'a Pins> {
        self.predecessor(lock_key, rebuilt).map(|(_, pins)| pins).filter(|_| !self.update.moves(Part::Base))
    }

    fn predecessor(&self, lock_key: &LockKey, rebuilt: bool) -> Option<(&'a LockKey, &'a Pins)> {
        let pins_of = |entry: &'a Entry| if rebuilt { entry.rebuilt() } else { Some(&entry.pins) };
        let mut alike = self.relatives(lock_key).filter(|entry| entry.is_alike(lock_key));
        alike.find_map(|entry| Some((&entry.request, pins_of(entry)?)))
    }

    /// Of two that are equally similar, one that nothing wants any more is what was edited.
    fn relatives(&self, lock_key: &LockKey) -> impl Iterator<Item = &'a Entry> + use<'a> {
        nearest(
            lock_key,
            self.old.entries.iter().sorted_by_cached_key(|entry| self.lock_keys.contains(&entry.request)),
        )
    }

    /// The old entry, unless `--update` names a part of it.
    fn not_updated(&self, lock_key: &LockKey) -> Option<&'a Entry> {
        self.old.entry(lock_key).filter(|_| !self.update.touches(lock_key))
    }

    fn still_sound(&self, lock_keys: &[&LockKey]) -> Option<Vec<Entry>> {
        lock_keys
            .iter()
            .map(|lock_key| self.not_updated(lock_key).filter(|old| old.satisfies().is_ok()).cloned())
            .collect()
    }

    /// With the `required` versions, and with as many of the old ones as the request still allows.
    async fn resolve<E>(
        &self,
        lock_keys: &[&LockKey],
        required: &Versions,
        upstream: &impl Upstream<E>,
    ) -> Result<Vec<Entry>, Stop<E>> {
        let attempt = async |versions: &Versions| self.resolve_at(lock_keys, versions, upstream).await;
        let mut preferred = self.kept_versions(lock_keys[0]);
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
        lock_keys: &[&LockKey],
        versions: &Versions,
        upstream: &impl Upstream<E>,
    ) -> Result<Vec<Entry>, Stop<E>> {
        let mut requirements = lock_keys[0].requirements.clone().unwrap_or_default();
        narrow(&mut requirements, versions);
        let mut entries = upstream.resolve(self, lock_keys, &requirements).await?;
        for entry in &mut entries {
            entry.satisfies().map_err(Stop::Refused)?;
            self.keep_files(entry);
        }
        Ok(entries)
    }
}

/// Asks for these very versions of the components that `requirements` names.
pub fn narrow(requirements: &mut Requirements, versions: &Versions) {
    for (component, request) in &mut requirements.components {
        if let Some(version) = versions.get(component) {
            request.version = VersionReq::Prefix(version.clone());
        }
    }
}

/// All platforms of a request go together, so that a version is chosen which they all have.
fn by_request<'w>(lock_keys: impl Iterator<Item = &'w LockKey>) -> Vec<Vec<&'w LockKey>> {
    let request =
        |lock_key: &&LockKey| serde_json::json!([lock_key.base, lock_key.written_contents()]).to_string();
    lock_keys
        .into_group_map_by(request)
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0))
        .map(|(_, all)| all)
        .collect()
}

impl Lock {
    /// The entries for this base and platform, the most similar first.
    pub fn alike(&self, lock_key: &LockKey) -> impl Iterator<Item = &Entry> {
        nearest(lock_key, self.entries.iter().filter(|entry| entry.is_alike(lock_key)))
    }
}

impl Entry {
    fn is_alike(&self, lock_key: &LockKey) -> bool {
        self.request.base == lock_key.base && self.request.platform == lock_key.platform
    }
}

fn nearest<'e>(
    lock_key: &LockKey,
    entries: impl Iterator<Item = &'e Entry>,
) -> std::vec::IntoIter<&'e Entry> {
    entries.sorted_by_cached_key(|entry| {
        (lock_key.differences(&entry.request).len(), entry.request.platform != lock_key.platform)
    })
}
