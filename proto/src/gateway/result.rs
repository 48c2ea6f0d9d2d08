use std::collections::HashMap;

use buildkit_proto::moby::buildkit::v1::frontend as api;
use gpufile_oci::ImageConfig;
use serde_json::json;

use super::Solved;
use crate::Platform;

/// The image for one platform.
#[derive(Debug, Clone)]
pub struct BuiltImage {
    /// The platform that was asked for.
    pub platform: Platform,
    /// Its files.
    pub filesystem: Solved,
    /// Its whole configuration: the exporter inherits nothing from the base.
    pub config: ImageConfig,
    /// The base's configuration, which exempts the base's layers from timestamp rewriting.
    pub base_config: ImageConfig,
}

/// What a frontend hands back.
#[derive(Debug, Clone)]
pub struct BuildResult(pub(super) api::Result);

impl BuildResult {
    /// No image, only named values: the answer to a subrequest.
    pub fn metadata<'a>(values: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let metadata = values.into_iter().map(|(key, value)| (key.to_owned(), value.into_bytes())).collect();
        Self(api::Result { metadata, ..Default::default() })
    }

    /// One image, or an index of them in this order. `as_index` asks for an index even of one.
    pub fn images(images: Vec<BuiltImage>, as_index: bool) -> Self {
        let as_index = as_index || images.len() != 1;
        let mut metadata = HashMap::new();
        let mut refs = HashMap::new();
        let mut platforms = Vec::new();
        for BuiltImage { platform, filesystem, config, base_config } in images {
            let id = platform.to_string();
            let suffix = if as_index { format!("/{id}") } else { String::new() };
            metadata.insert(format!("containerimage.config{suffix}"), config.to_json());
            metadata.insert(format!("containerimage.base.config{suffix}"), base_config.to_json());
            let described = json!({ "os": platform.os(), "architecture": platform.architecture(), "variant": platform.variant() });
            platforms.push(json!({ "ID": id, "Platform": described }));
            refs.insert(id, filesystem.0);
        }
        metadata
            .insert("refs.platforms".to_owned(), json!({ "Platforms": platforms }).to_string().into_bytes());
        let result = match as_index {
            true => Some(api::result::Result::Refs(api::RefMap { refs })),
            false => refs.into_values().next().map(api::result::Result::Ref),
        };
        Self(api::Result { result, metadata, attestations: HashMap::new() })
    }

    /// Attaches the SPDX document at `path` in `folder` to a platform's image. The exporter wraps it
    /// in an in-toto statement about that image.
    pub fn attach_sbom(&mut self, platform: &Platform, folder: Solved, path: &str) {
        self.0.attestations.entry(platform.to_string()).or_default().attestation.push(api::Attestation {
            kind: api::AttestationKind::InToto.into(),
            metadata: [("reason".to_owned(), b"sbom".into())].into(),
            r#ref: Some(folder.0),
            path: path.to_owned(),
            in_toto_predicate_type: "https://spdx.dev/Document".to_owned(),
            ..Default::default()
        });
    }
}
