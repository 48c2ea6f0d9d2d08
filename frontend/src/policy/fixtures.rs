//! Values for the tests, from the released lock.

use gpufile_model::arch::Arch;
use gpufile_model::lock::{Entry, Lock, LockKey, Pins};
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::resolution::Resolved;
use gpufile_oci::{Digest, ImageName, Platform};

use super::rebuild::{RebuildPolicy, RebuildWhen};

/// Entries of [`lock`], all for amd64.
pub const COMPILING: usize = 0;
pub const FROM_THE_DISTRO: usize = 2;
pub const REBUILT: usize = 3;

pub const NVIDIA_TAG: &str = "nvidia/cuda:10.1-runtime-centos7";

pub fn lock() -> Lock {
    Lock::parse("a.lock", include_bytes!("../../../model/src/lock/format-1.lock")).unwrap()
}

pub fn entry(place: usize) -> Entry {
    lock().entries.swap_remove(place)
}

pub fn resolved(place: usize) -> Resolved {
    lock().resolved(&entry(place).pins, &amd64()).unwrap().unwrap()
}

pub fn amd64() -> Platform {
    Arch::Amd64.platform()
}

pub fn name(text: &str) -> ImageName {
    text.parse().unwrap()
}

pub fn policy(when: RebuildWhen) -> RebuildPolicy<'static> {
    RebuildPolicy { when, nvidia_mirrors: &[] }
}

/// An image that a Dockerfile names, and the pins of one that it uses as it is.
pub fn plain_image(text: &str) -> (LockKey, Pins) {
    let image = PinnedImage { name: name(text), digest: Some(Digest::of(text)) };
    (LockKey::new(&image.name, None, &amd64()), Pins::of_image(image))
}
