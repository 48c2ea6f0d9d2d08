//! Which image names are NVIDIA's, and so may be rebuilt.

use gpufile_oci::{ImageName, RegistryFolder};

use crate::arch::Arch;

/// Where NVIDIA itself publishes, under each name that Docker Hub has.
const NVIDIAS_REGISTRIES: [&str; 4] =
    ["docker.io", "registry-1.docker.io", "registry.hub.docker.com", "nvcr.io"];
const NVIDIA_CUDA: [(&str, Option<Arch>); 3] = [
    ("nvidia/cuda", None),
    ("nvidia/cuda-arm64", Some(Arch::Arm64)),
    ("nvidia/cuda-ppc64le", Some(Arch::Ppc64le)),
];

/// The tag, if this is named like one of NVIDIA's CUDA images, on any registry.
pub fn nvidia_cuda_tag(image: &ImageName) -> Option<&str> {
    nvidia_cuda_repository(image).and(image.tag())
}

/// The one platform of the repositories that NVIDIA had before `nvidia/cuda` served them all.
pub fn nvidia_cuda_platform(image: &ImageName) -> Option<Arch> {
    nvidia_cuda_repository(image)?.1
}

/// A digest names one image, for which no rebuild can stand. Nor can one for a company's own image
/// of that name, which may have been patched.
pub fn may_be_rebuilt(image: &ImageName, mirrors: &[RegistryFolder]) -> bool {
    let is_nvidias = NVIDIAS_REGISTRIES.contains(&image.registry())
        && NVIDIA_CUDA.iter().any(|(name, _)| image.repository() == *name);
    let is_mirrored = mirrors.iter().any(|mirror| mirror.holds(image));
    nvidia_cuda_tag(image).is_some() && !image.has_digest() && (is_nvidias || is_mirrored)
}

/// What is in front of `nvidia/cuda`, and the name without that.
pub fn split_nvidia_mirror(image: &ImageName) -> Option<(String, String)> {
    let (repository, _) = nvidia_cuda_repository(image)?;
    let folder = format!("{}/{}", image.registry(), image.repository().strip_suffix(repository)?);
    Some((folder.trim_end_matches('/').to_owned(), format!("{repository}:{}", image.tag()?)))
}

/// A mirror may put folders of its own in front.
fn nvidia_cuda_repository(image: &ImageName) -> Option<(&'static str, Option<Arch>)> {
    let is_mirror = !image.is_on_docker_hub();
    NVIDIA_CUDA.into_iter().find(|(name, _)| {
        let prefix = image.repository().strip_suffix(name);
        prefix.is_some_and(|prefix| prefix.is_empty() || (is_mirror && prefix.ends_with('/')))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvidias_own_names_and_those_of_a_listed_mirror_may_be_rebuilt() {
        let mirrors = ["Mirror.test:5000", "corp.test/hub/"].map(|text| text.parse().unwrap());
        for (repository, expected) in [
            ("nvidia/cuda", true),
            ("index.docker.io/nvidia/cuda-ppc64le", true),
            ("nvcr.io/nvidia/cuda", true),
            ("mirror.test:5000/any/folder/nvidia/cuda", true),
            ("corp.test/hub/nvidia/cuda", true),
            ("nvcr.io/corp/nvidia/cuda", false),
            ("mirror.test/nvidia/cuda", false),
            ("corp.test/nvidia/cuda", false),
            ("corp.test/hub-patched/nvidia/cuda", false),
            ("corp.test/hub/cuda", false),
        ] {
            let name: ImageName = format!("{repository}:12.4.1-base-ubi8").parse().unwrap();
            assert_eq!(may_be_rebuilt(&name, &mirrors), expected, "{name}");
        }
        for text in ["", "hub", "https://corp.test", "corp.test/nvidia/cuda:1", "corp.test/*"] {
            assert!(text.parse::<RegistryFolder>().is_err(), "{text}");
        }
    }
}
