//! NVIDIA's `nvidia/cuda` tags, so that a deleted one can be built again. `docs/tags.md` has the rules.

mod assemble;
mod catalog;
mod condition;
mod coverage;
mod hosts;
mod nearest;
mod nvidia_image;
mod rebuild;
mod runtimes;
mod tag;
#[cfg(test)]
mod tests;
mod values;

use gpufile_oci::{Digest, ImageName};

use self::catalog::{CATALOG, applying};
use self::condition::Image;
pub use self::coverage::all;
pub use self::hosts::older_hosts;
pub use self::nvidia_image::{may_be_rebuilt, nvidia_cuda_platform, nvidia_cuda_tag, split_nvidia_mirror};
pub use self::rebuild::{Extraction, LooseFile, Rebuild};
pub use self::runtimes::runtimes;
use self::tag::Tag;
use self::values::Values;
use crate::arch::Arch;
use crate::flavor::Flavor;
use crate::request_error::listed;

/// What `image` holds on `arch`, or why it cannot be rebuilt and which tags can.
///
/// None unless it names one of NVIDIA's CUDA images by tag alone: no rebuild has the original's digest.
pub fn rebuild(image: &ImageName, arch: Arch) -> Option<Result<Rebuild, String>> {
    let written = nvidia_cuda_tag(image).filter(|_| !image.has_digest())?;
    let refusal = |why: &str| format!("`{image}` cannot be rebuilt for {arch}: {why}");
    let single_platform = nvidia_cuda_platform(image);
    if let Some(only) = single_platform.filter(|&only| only != arch) {
        let why = format!("its repository is for {only} alone; build for that, or name `nvidia/cuda`");
        return Some(Err(refusal(&why)));
    }
    let tag = spell_out(written, arch, single_platform.is_some());
    Some(match tag.as_ref().and_then(|tag| coverage::origin(tag, arch)) {
        Some(origin) => assemble::assemble(&origin)
            .map_err(|diagnostic| refusal(&format!("gpufile's catalog is at fault: {diagnostic}"))),
        None => {
            let nearest = nearest::nearest(written, tag.as_ref(), arch);
            let nearest = listed(nearest.iter().map(|tag| format!("`{tag}`")));
            Err(format!("{}; the nearest tags that can be are {nearest}", refusal(&why_not(tag, arch))))
        }
    })
}

/// The flavor of one of NVIDIA's CUDA images, also if it is newer than the catalog.
pub fn flavor(image: &ImageName) -> Option<Flavor> {
    without_alias(nvidia_cuda_tag(image)?).split('-').find_map(|word| word.parse().ok())
}

/// The SHA-256 that NVIDIA's image recipes give for a file.
pub fn checksum(url: &str) -> Option<Digest> {
    CATALOG.checksums.get(url.split_once("/compute/")?.1).copied()
}

fn without_alias(written: &str) -> &str {
    CATALOG.aliases.get(written).unwrap_or(&written)
}

fn spell_out(written: &str, arch: Arch, single_platform: bool) -> Option<Tag> {
    let tag: Tag = without_alias(written).parse().ok()?;
    if !tag.distro.is_empty() {
        return Some(tag);
    }
    let values = Values::of(&Image { tag: tag.clone(), arch });
    let distro = values.get("single-platform-distro").ok().filter(|_| single_platform);
    Some(Tag { distro: distro.or_else(|| values.get("default-distro").ok()).unwrap_or_default(), ..tag })
}

fn why_not(tag: Option<Tag>, arch: Arch) -> String {
    let unknown = || "gpufile's catalog has no such tag".to_owned();
    let Some(tag) = tag else { return unknown() };
    let platforms = coverage::platforms(&tag);
    match applying(&CATALOG.refusals, &Image { tag, arch }).next() {
        Some(why) => why.to_string(),
        None if platforms.is_empty() => unknown(),
        None => format!("it exists only for {}", listed(platforms)),
    }
}
