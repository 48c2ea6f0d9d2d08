//! Which of a lock's pins a build takes, and why it can take none.

use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::lock::{Build, Lock, LockKey, ParsedBuildFile, Pins};
use gpufile_model::request::Requirements;
use gpufile_model::timestamp::Timestamp;
use gpufile_oci::{ImageName, Platform};
use itertools::Itertools;

use super::rebuild::{REBUILD, RebuildPolicy, RebuildWhen};

/// A lock, with the names that messages use.
#[derive(Clone, Copy)]
pub struct NamedLock<'a> {
    pub lock: &'a Lock,
    pub name: &'a str,
    pub build_file: &'a str,
}

#[derive(Debug, Clone, Copy)]
pub struct Chosen<'a> {
    pub pins: &'a Pins,
    /// Whether the lock could go on without these pins' base.
    pub has_fallback: bool,
    pub changed: Option<Timestamp>,
}

impl<'a> NamedLock<'a> {
    /// The pins for a request or, without `requirements`, for an image that a Dockerfile names.
    pub fn choose(
        &self,
        base: &ImageName,
        requirements: Option<&Requirements>,
        platform: &Platform,
        policy: RebuildPolicy,
    ) -> Result<Chosen<'a>, String> {
        let Self { lock, name, build_file } = *self;
        let entry = lock.covering(&LockKey::new(base, requirements, platform)).map_err(|gap| {
            format!("{name} {gap}; run `gpufile lock {build_file} --platform {platform}` with this build's target and arguments")
        })?;
        let has_rebuild = entry.when_rebuilt.is_some() || policy.applies_to(base);
        let pins = match policy.when {
            RebuildWhen::Always if has_rebuild => entry.rebuilt().ok_or_else(|| {
                format!("{name} has no rebuild of {base}; run `gpufile lock --update base --build-arg {REBUILD}=always`")
            })?,
            RebuildWhen::Never if entry.pins.rebuild.is_some() => {
                return Err(format!("{name} pins a rebuild of {base}, and {REBUILD} is `never`"));
            }
            _ => &entry.pins,
        };
        if let Some(fault) = pins.fault(&entry.request) {
            return Err(format!("{name} {fault}; run `gpufile lock {build_file}`"));
        }
        let has_fallback = pins.rebuild.is_none() && entry.when_rebuilt.is_some();
        Ok(Chosen { pins, has_fallback, changed: entry.changed })
    }

    /// Refuses to give one build several versions for one way of asking. Gaps are left to [`Self::choose`].
    pub fn check_agreement(&self, lock_keys: impl IntoIterator<Item = LockKey>) -> Result<(), String> {
        let entries =
            lock_keys.into_iter().filter_map(|lock_key| self.lock.covering(&lock_key).ok()).collect_vec();
        match Lock::disagreement(&entries, self.build_file) {
            Some(fault) => Err(format!("{} {fault}", self.name)),
            None => Ok(()),
        }
    }
}

/// What `build` itself reads from its lock. A recipe's own platforms count only if the build names none.
pub fn lock_keys_of(
    subject: &ParsedBuildFile,
    build: &Build,
    builder: &Platform,
) -> Result<Vec<LockKey>, Vec<Diagnostic>> {
    let mut lock_keys = subject.lock_keys(&subject.essential(build, builder)?, builder)?.own;
    if matches!(subject, ParsedBuildFile::Recipe(_)) && !build.platforms.is_empty() {
        lock_keys.retain(|lock_key| {
            build.platforms.iter().any(|platform| platform.baseline() == lock_key.platform)
        });
    }
    Ok(lock_keys)
}

/// A locked image's date, which must not come from the clock.
pub fn image_date(changed: Option<Timestamp>, base_date: Option<&str>) -> String {
    match (changed, base_date) {
        (Some(changed), _) => changed.to_string(),
        (None, Some(base_date)) => base_date.to_owned(),
        (None, None) => Timestamp::EPOCH.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use gpufile_model::arch::Arch;
    use gpufile_model::dockerfile::Kind;
    use gpufile_model::lock::Entry;

    use super::RebuildWhen::{Always, Missing, Never};
    use super::*;
    use crate::policy::fixtures::*;

    /// The chosen pins, and whether they have a fallback.
    fn choose(entry: &Entry, lock_key: &LockKey, when: RebuildWhen) -> Result<(Pins, bool), String> {
        let mut lock = lock();
        lock.entries = vec![entry.clone()];
        let lock = NamedLock { lock: &lock, name: "a.lock", build_file: "a.yaml" };
        let chosen =
            lock.choose(&lock_key.base, lock_key.requirements.as_ref(), &lock_key.platform, policy(when))?;
        Ok((chosen.pins.clone(), chosen.has_fallback))
    }

    #[test]
    fn a_live_tags_fallback_is_taken_only_on_demand() {
        let ((request, live), rebuilt) = (plain_image(NVIDIA_TAG), entry(REBUILT).pins);
        let mut entry =
            Entry { request, changed: None, pins: live.clone(), when_rebuilt: Some(rebuilt.clone()) };
        assert_eq!(choose(&entry, &entry.request, Missing), Ok((live, true)));
        assert_eq!(choose(&entry, &entry.request, Always), Ok((rebuilt, false)));
        entry.when_rebuilt = None;
        assert!(choose(&entry, &entry.request, Always).unwrap_err().starts_with("a.lock has no rebuild of"));
    }

    #[test]
    fn never_refuses_a_locked_rebuild_and_always_leaves_other_bases_alone() {
        let (rebuilt, other) = (entry(REBUILT), entry(COMPILING));
        assert!(choose(&rebuilt, &rebuilt.request, Never).unwrap_err().starts_with("a.lock pins a rebuild"));
        assert_eq!(choose(&other, &other.request, Always), Ok((other.pins, false)));
    }

    #[test]
    fn a_gap_and_unsatisfying_pins_are_refused() {
        let mut entry = entry(COMPILING);
        let elsewhere = LockKey { platform: Arch::Arm64.platform(), ..entry.request.clone() };
        let refusal = choose(&entry, &elsewhere, Missing).unwrap_err();
        assert!(refusal.contains("run `gpufile lock a.yaml --platform linux/arm64`"), "{refusal}");
        entry.pins.selection = None;
        assert!(choose(&entry, &entry.request, Missing).unwrap_err().starts_with("a.lock does not satisfy"));
    }

    #[test]
    fn a_build_that_names_platforms_wants_only_those() {
        let recipe = b"base: ubuntu:24.04\nplatforms: [linux/amd64, linux/arm64]";
        let subject = ParsedBuildFile::parse(Kind::Recipe, recipe, "", None).unwrap();
        let wanted = |build: &Build| lock_keys_of(&subject, build, &amd64()).unwrap().len();
        assert_eq!(wanted(&Build::default()), 2);
        assert_eq!(wanted(&Build { platforms: [amd64()].into(), ..Build::default() }), 1);
    }

    #[test]
    fn an_image_has_its_pins_date_or_else_its_bases() {
        let base_date = Some("2020-02-02T00:00:00.5Z");
        assert_eq!(image_date(Some(Timestamp::from_unix(60)), base_date), "1970-01-01T00:01:00Z");
        assert_eq!(image_date(None, base_date), "2020-02-02T00:00:00.5Z");
        assert_eq!(image_date(None, None), "1970-01-01T00:00:00Z");
    }
}
