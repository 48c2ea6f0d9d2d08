//! When a base is rebuilt, and when it may need repairs.

use gpufile_model::arch::Arch;
use gpufile_model::catalog::may_be_archived;
use gpufile_model::tags::{self, Rebuild, may_be_rebuilt, nvidia_cuda_tag, split_nvidia_mirror};
use gpufile_oci::RegistryFolder;
use gpufile_oci::{ImageName, Platform};
use strum::{EnumString, VariantNames};

/// The build argument that holds a [`RebuildWhen`].
pub const REBUILD: &str = "GPUFILE_REBUILD";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum RebuildWhen {
    #[default]
    Missing,
    Always,
    Never,
}

#[derive(Clone, Copy)]
pub struct RebuildPolicy<'a> {
    pub when: RebuildWhen,
    pub nvidia_mirrors: &'a [RegistryFolder],
}

impl RebuildPolicy<'_> {
    /// Whether `name` is one of NVIDIA's tags, or a copy that the site vouches for.
    pub fn applies_to(&self, name: &ImageName) -> bool {
        may_be_rebuilt(name, self.nvidia_mirrors)
    }

    /// The rebuild to take without asking the registry.
    pub fn forced(&self, name: &ImageName, platform: &Platform) -> Result<Option<Rebuild>, String> {
        if self.when != RebuildWhen::Always || !self.applies_to(name) {
            return Ok(None);
        }
        recorded(name, platform).transpose()
    }

    /// The rebuild to take once the registry has said, in `absence`, that it has no such image.
    pub fn when_absent(
        &self,
        name: &ImageName,
        platform: &Platform,
        absence: String,
    ) -> Result<Rebuild, String> {
        if self.when == RebuildWhen::Never {
            return Err(absence);
        }
        match recorded(name, platform) {
            None => Err(absence),
            Some(_) if !self.applies_to(name) => Err(format!("{absence}\n{}", not_nvidias(name))),
            Some(rebuild) => rebuild.map_err(|reason| format!("{absence}\n{reason}")),
        }
    }

    /// Whether it asks for a rebuild that the catalog does not have.
    pub fn is_unattainable(&self, name: &ImageName, platform: &Platform) -> bool {
        self.when == RebuildWhen::Always && !matches!(recorded(name, platform), Some(Ok(_)))
    }
}

fn recorded(name: &ImageName, platform: &Platform) -> Option<Result<Rebuild, String>> {
    tags::rebuild(name, Arch::try_from(platform).ok()?)
}

fn not_nvidias(name: &ImageName) -> String {
    let (folder, original) = split_nvidia_mirror(name).unwrap_or_default();
    format!(
        "it is not rebuilt, because the images in {folder} may differ from NVIDIA's; if they are plain copies, \
         add `{folder}` to `nvidia-mirrors` in the site settings, or else name `{original}` to get NVIDIA's"
    )
}

/// Whether an image that a Dockerfile names may name repositories that are gone.
pub fn may_need_repair(image: &ImageName) -> bool {
    !image.has_digest() && may_be_archived(image)
}

/// Whether gpufile may have to supply an image that a Dockerfile names. A lock can pin a repair of any tag.
pub fn may_be_replaced(image: &ImageName, is_locked: bool) -> bool {
    !image.has_digest() && (is_locked || may_be_archived(image) || nvidia_cuda_tag(image).is_some())
}

#[cfg(test)]
mod tests {
    use gpufile_oci::Digest;

    use super::RebuildWhen::{Always, Missing, Never};
    use super::*;
    use crate::policy::fixtures::{NVIDIA_TAG, amd64, name, policy};

    const UNKNOWN_TAG: &str = "nvidia/cuda:1.0-runtime-centos7";

    #[test]
    fn only_always_skips_the_registry() {
        let forced = |when, image| policy(when).forced(&name(image), &amd64());
        assert_eq!(forced(Always, NVIDIA_TAG).unwrap().unwrap().tag, "10.1-runtime-centos7");
        assert_eq!(forced(Missing, NVIDIA_TAG), Ok(None));
        assert_eq!(forced(Always, "ubuntu:24.04"), Ok(None));
        assert!(forced(Always, UNKNOWN_TAG).is_err());
    }

    #[test]
    fn an_absent_tag_is_rebuilt_unless_that_is_forbidden_or_unknown() {
        let absent = |when, image| policy(when).when_absent(&name(image), &amd64(), "gone".into());
        assert_eq!(absent(Missing, NVIDIA_TAG).unwrap().tag, "10.1-runtime-centos7");
        assert_eq!(absent(Never, NVIDIA_TAG).unwrap_err(), "gone");
        assert_eq!(absent(Missing, "ubuntu:24.04").unwrap_err(), "gone");
        assert!(absent(Missing, UNKNOWN_TAG).unwrap_err().starts_with("gone\n"));
    }

    #[test]
    fn a_mirrors_tag_is_rebuilt_only_if_the_site_vouches_for_it() {
        let copy = name(&format!("mirror.test/hub/{NVIDIA_TAG}"));
        let refusal = policy(Missing).when_absent(&copy, &amd64(), "gone".into()).unwrap_err();
        assert!(refusal.contains("add `mirror.test/hub` to `nvidia-mirrors`"), "{refusal}");
        assert_eq!(policy(Always).forced(&copy, &amd64()), Ok(None));

        let mirrors = [serde_json::from_value("mirror.test/hub".into()).unwrap()];
        let vouching = RebuildPolicy { when: Missing, nvidia_mirrors: &mirrors };
        assert!(vouching.when_absent(&copy, &amd64(), "gone".into()).is_ok());
    }

    #[test]
    fn only_a_demanded_rebuild_can_be_unattainable() {
        assert!(policy(Always).is_unattainable(&name(UNKNOWN_TAG), &amd64()));
        assert!(!policy(Always).is_unattainable(&name(NVIDIA_TAG), &amd64()));
        assert!(!policy(Missing).is_unattainable(&name(UNKNOWN_TAG), &amd64()));
    }

    #[test]
    fn an_image_named_by_its_digest_is_left_alone() {
        let exact = name(&format!("centos:7@{}", Digest::of("")));
        assert!(!may_need_repair(&exact) && !may_be_replaced(&exact, true));
        assert!(may_need_repair(&name("centos:7")) && may_be_replaced(&name("centos:7"), false));
        assert!(may_be_replaced(&name("alpine:3"), true) && !may_be_replaced(&name("alpine:3"), false));
    }
}
