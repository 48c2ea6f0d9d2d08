//! What goes into a new lock. [`gpufile_model::lock::Keeper`] says which versions and files stay.

use gpufile_model::arch::Arch;
use gpufile_model::component::Component;
use gpufile_model::lock::{Entry, Lock, LockKey, Part, Pins, Update, narrow};
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::request::Requirements;
use gpufile_model::resolution::Resolved;
use gpufile_oci::{ImageName, Platform};

use super::rebuild::{RebuildPolicy, RebuildWhen, may_need_repair};

/// The architecture to resolve `want` for. None if its base is all that there is to pin.
pub fn arch_to_resolve(lock_key: &LockKey, is_rebuilt: bool) -> Result<Option<Arch>, String> {
    let arch = Arch::try_from(&lock_key.platform);
    if lock_key.requirements.is_some() {
        Ok(Some(arch?))
    } else if is_rebuilt || may_need_repair(&lock_key.base) {
        Ok(arch.ok())
    } else {
        Ok(None)
    }
}

/// An image that a Dockerfile names keeps its resolution only if that changes it.
pub fn pins(lock_key: &LockKey, image: PinnedImage, resolved: Option<&Resolved>) -> Pins {
    match resolved {
        Some(resolved) if lock_key.requirements.is_some() || resolved.replaces_base() => {
            let Resolved { base, rebuild, selection, distro, .. } = resolved.clone();
            Pins { base, rebuild, selection: Some(selection), distro }
        }
        _ => Pins::of_image(image),
    }
}

/// What an entry holds for the day on which its tag is gone.
#[derive(Debug, PartialEq)]
pub enum Fallback {
    None,
    /// The old lock's, if it has one: this builder's site does not vouch for the tag, but another may.
    Keep,
    /// A rebuild with these contents.
    Resolve(Requirements),
}

pub fn fallback(lock_key: &LockKey, live: &Pins, policy: RebuildPolicy) -> Fallback {
    if live.rebuild.is_some() || policy.when == RebuildWhen::Never {
        return Fallback::None;
    }
    if !policy.applies_to(&lock_key.base) {
        return Fallback::Keep;
    }
    let mut requirements = lock_key.requirements.clone().unwrap_or_default();
    let mut versions =
        live.selection.as_ref().map(|selection| selection.versions.clone()).unwrap_or_default();
    // The tag decides CUDA's version.
    versions.remove(&Component::CUDA);
    narrow(&mut requirements, &versions);
    Fallback::Resolve(requirements)
}

/// The digest of a tag that the lock already has, which a new platform is to share.
pub fn locked_edition<'a>(old: &'a Lock, update: &Update, name: &ImageName) -> Option<&'a PinnedImage> {
    if update.moves(Part::Base) {
        return None;
    }
    let mut locked = old.entries.iter().flat_map(Entry::all_pins).map(|pins| &pins.base);
    locked.find(|image| image.name.qualified() == name.qualified())
}

#[derive(Debug, PartialEq)]
pub enum ToolchainChange {
    Keep,
    RemoveAll,
    /// A builder can list only its own, so those of `left_behind` stay although they were to move.
    List {
        arch: Arch,
        left_behind: Vec<Arch>,
    },
}

/// `lock` has its new entries and its old toolchains.
pub fn toolchain_change(lock: &Lock, update: &Update, builder: &Platform) -> ToolchainChange {
    if !lock.entries.iter().flat_map(Entry::all_pins).any(Pins::compiles) {
        return ToolchainChange::RemoveAll;
    }
    let Ok(arch) = Arch::try_from(builder) else { return ToolchainChange::Keep };
    if update.moves(Part::Toolchain) {
        let left_behind = lock.toolchains.keys().copied().filter(|&other| other != arch).collect();
        ToolchainChange::List { arch, left_behind }
    } else if lock.toolchains.contains_key(&arch) {
        ToolchainChange::Keep
    } else {
        ToolchainChange::List { arch, left_behind: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use gpufile_model::version::VersionReq;

    use super::RebuildWhen::{Missing, Never};
    use super::*;
    use crate::policy::fixtures::*;

    #[test]
    fn a_dockerfiles_image_is_resolved_only_if_it_may_change() {
        let (mut archived, sound) = (plain_image("centos:7").0, plain_image("alpine:3").0);
        assert_eq!(arch_to_resolve(&archived, false), Ok(Some(Arch::Amd64)));
        assert_eq!(arch_to_resolve(&sound, false), Ok(None));
        assert_eq!(arch_to_resolve(&sound, true), Ok(Some(Arch::Amd64)));
        archived.platform = "linux/s390x".parse().unwrap();
        assert_eq!(arch_to_resolve(&archived, false), Ok(None));
        archived.requirements = Some(Requirements::default());
        assert!(arch_to_resolve(&archived, false).is_err());
    }

    #[test]
    fn an_unchanged_image_is_pinned_by_its_digest_alone() {
        let (lock_key, plain) = plain_image("ubuntu:20.04");
        let pinned = |lock_key: &LockKey, place| pins(lock_key, plain.base.clone(), Some(&resolved(place)));
        assert_eq!(pinned(&lock_key, COMPILING), plain);
        assert_eq!(pinned(&lock_key, REBUILT), entry(REBUILT).pins);
        assert_eq!(pinned(&entry(COMPILING).request, COMPILING), entry(COMPILING).pins);
    }

    #[test]
    fn only_a_live_tag_of_nvidias_gets_a_new_fallback() {
        let ((tag, live), (other, _)) = (plain_image(NVIDIA_TAG), plain_image("alpine:3"));
        assert_eq!(fallback(&tag, &live, policy(Missing)), Fallback::Resolve(Requirements::default()));
        assert_eq!(fallback(&tag, &live, policy(Never)), Fallback::None);
        assert_eq!(fallback(&tag, &entry(REBUILT).pins, policy(Missing)), Fallback::None);
        assert_eq!(fallback(&other, &live, policy(Missing)), Fallback::Keep);
    }

    #[test]
    fn a_fallback_has_the_live_versions_of_all_but_cuda() {
        let Entry { request, pins: live, .. } = entry(COMPILING);
        let lock_key = LockKey { base: name(NVIDIA_TAG), ..request };
        let Fallback::Resolve(requirements) = fallback(&lock_key, &live, policy(Missing)) else {
            panic!("none")
        };
        assert!(requirements.components.len() > 1);
        for (component, asked) in requirements.components {
            let live_version = live.selection.as_ref().unwrap().versions[&component].clone();
            assert_eq!(asked.version == VersionReq::Prefix(live_version), component != Component::CUDA);
        }
    }

    #[test]
    fn a_new_platform_shares_the_locked_digest_unless_bases_move() {
        let (lock, ubuntu) = (lock(), name("ubuntu:20.04"));
        assert_eq!(locked_edition(&lock, &Update::default(), &ubuntu), Some(&entry(COMPILING).pins.base));
        assert_eq!(locked_edition(&lock, &Update([Part::Base].into()), &ubuntu), None);
        assert_eq!(locked_edition(&lock, &Update::default(), &name("ubuntu:24.04")), None);
    }

    #[test]
    fn a_toolchain_is_listed_when_it_is_missing_or_is_to_move() {
        let (mut lock, stay, moving) = (lock(), Update::default(), Update([Part::Toolchain].into()));
        let list =
            |arch, left_behind: &[Arch]| ToolchainChange::List { arch, left_behind: left_behind.to_vec() };
        let arm64 = Arch::Arm64.platform();
        assert_eq!(toolchain_change(&lock, &stay, &amd64()), ToolchainChange::Keep);
        assert_eq!(toolchain_change(&lock, &moving, &amd64()), list(Arch::Amd64, &[]));
        assert_eq!(toolchain_change(&lock, &stay, &arm64), list(Arch::Arm64, &[]));
        assert_eq!(toolchain_change(&lock, &moving, &arm64), list(Arch::Arm64, &[Arch::Amd64]));
        lock.entries = vec![entry(REBUILT)];
        assert_eq!(toolchain_change(&lock, &moving, &amd64()), ToolchainChange::RemoveAll);
    }
}
