//! Finds the images that another frontend has taken from a registry by itself.

use std::collections::{BTreeSet, HashMap};

use gpufile_oci::ImageName;
use prost::Message;

use crate::{Digest, pb};

const SCHEME: &str = "docker-image://";

/// The images that a build may use besides those of its inputs and named contexts.
#[derive(Debug, Clone)]
pub struct Confinement {
    /// What lists them, for the error to name.
    pub list: String,
    /// Their digests.
    pub digests: BTreeSet<Digest>,
}

impl Confinement {
    /// `given` is what [`given_images`] found.
    pub(super) fn check(&self, given: &BTreeSet<String>, graph: &pb::Definition) -> Result<(), String> {
        let Some(stray) = images_of(graph).find(|image| !self.admits(given, image)) else { return Ok(()) };
        let name = short_name(&stray);
        Err(format!(
            "{} does not pin {name}, which an `ONBUILD` of a base names, or which this Dockerfile frontend reaches \
             because it reads an `ARG` without a value differently; remove that `ARG`, or pin the image with \
             `--build-context {name}={SCHEME}{stray}`",
            self.list
        ))
    }

    fn admits(&self, given: &BTreeSet<String>, image: &str) -> bool {
        let (name, digest) = split(image);
        // The frontend gives `latest` to a name without a digest, so this one was written with it.
        let pins_itself = digest.is_some() && !name.rsplit('/').next().unwrap_or_default().contains(':');
        let is_meant = |other: &String| match split(other) {
            (_, Some(other)) => digest == Some(other),
            (other, None) => short_name(other) == short_name(name),
        };
        pins_itself
            || digest.is_some_and(|digest| self.digests.contains(&digest))
            || given.iter().any(is_meant)
    }
}

/// Those that the frontend is handed, in named contexts and inputs.
pub(super) fn given_images(
    options: &HashMap<String, String>,
    inputs: &HashMap<String, pb::Definition>,
) -> BTreeSet<String> {
    let contexts = options.iter().filter(|(key, _)| key.starts_with("context:"));
    let named = contexts.filter_map(|(_, value)| value.strip_prefix("docker-image:"));
    let named = named.map(|image| image.trim_start_matches('/').to_owned());
    named.chain(inputs.values().flat_map(images_of)).collect()
}

fn images_of(graph: &pb::Definition) -> impl Iterator<Item = String> {
    graph.def.iter().filter_map(|bytes| match pb::Op::decode(bytes.as_slice()).ok()?.op? {
        pb::op::Op::Source(source) => source.identifier.strip_prefix(SCHEME).map(Into::into),
        _ => None,
    })
}

fn split(image: &str) -> (&str, Option<Digest>) {
    image.split_once('@').map_or((image, None), |(name, digest)| (name, digest.parse().ok()))
}

fn short_name(image: &str) -> String {
    ImageName::familiar(split(image).0).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Platform;
    use crate::llb::{Image, Step};

    fn pulling(image: &str) -> pb::Definition {
        Image::new(image, &Platform::native()).state(Step::named("pull")).definition()
    }

    #[test]
    fn only_an_image_that_nobody_pinned_or_supplied_is_refused() {
        let [listed, pinned, supplied, moved] = ["listed", "pinned", "supplied", "moved"].map(Digest::of);
        let options = [
            ("context:a::linux/amd64".to_owned(), format!("docker-image://a:1@{pinned}")),
            ("context:b".to_owned(), "docker-image://users".to_owned()),
            ("label:c".to_owned(), "docker-image://c:1".to_owned()),
        ];
        let inputs = [("input".to_owned(), pulling(&format!("docker.io/library/d:1@{supplied}")))];
        let given = given_images(&options.into(), &inputs.into());
        let confinement = Confinement { list: "a.lock".to_owned(), digests: [listed].into() };
        for (name, digest, is_admitted) in [
            ("e:1", listed, true),
            ("a:1", pinned, true),
            ("d:1", supplied, true),
            ("users:latest", moved, true),
            ("by-digest", moved, true),
            ("a:1", moved, false),
            ("c:1", moved, false),
        ] {
            let outcome = confinement.check(&given, &pulling(&format!("docker.io/library/{name}@{digest}")));
            assert_eq!(outcome.is_ok(), is_admitted, "{name}: {outcome:?}");
        }
    }
}
