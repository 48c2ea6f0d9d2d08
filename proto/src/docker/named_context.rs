use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gpufile_oci::ImageName;
use serde_json::Value;

use super::{ContextKey, ImageConfig, Options, git_url};
use crate::gateway::{BuildError, Gateway, Inputs};
use crate::llb::{Image, Local, Source, State, Step};
use crate::{Digest, Platform};

/// What `--build-context` or bake's `contexts` puts in the place of an image.
#[derive(Debug, Clone)]
pub struct NamedContext<'a> {
    options: &'a Options,
    key: ContextKey,
    origin: Origin<'a>,
}

#[derive(Debug, Clone)]
enum Origin<'a> {
    /// A fully qualified name.
    Image(String),
    /// A layout that the client offers as this store.
    Layout(&'a str, Digest),
    Folder(&'a str),
    /// Another build's result, which may have a configuration, or a repository.
    Files(State, Option<&'a str>),
}

impl<'a> NamedContext<'a> {
    /// The context that replaces `name` on `platform`, if there is one.
    pub fn find(
        inputs: &Inputs,
        options: &'a Options,
        name: &str,
        platform: &Platform,
    ) -> Result<Option<Self>, BuildError> {
        let key = ContextKey::new(name, platform);
        let Some(value) = options.context(name, platform) else { return Ok(None) };
        let refusal = || {
            let kinds = "an image, an OCI layout, a folder, a git repository or another target";
            BuildError::new(format!("the context for `{}` must be {kinds}", key.name))
        };
        let origin = match value.split_once(':').ok_or_else(refusal)? {
            ("docker-image", image) => Origin::Image(ImageName::qualify(image.trim_start_matches('/'))),
            ("oci-layout", layout) => {
                let (store, digest) = layout.trim_start_matches('/').split_once('@').ok_or_else(refusal)?;
                let store = store.split_once(':').map_or(store, |(store, _tag)| store);
                Origin::Layout(store, digest.parse().map_err(|_| refusal())?)
            }
            ("local", folder) => Origin::Folder(folder),
            ("input", input) => Origin::Files(
                inputs.get(input)?.ok_or_else(refusal)?,
                options.get(&format!("input-metadata:{input}")),
            ),
            _ => Origin::Files(git_url::source(value)?.ok_or_else(refusal)?.state(step(&key)), None),
        };
        Ok(Some(Self { options, key, origin }))
    }

    /// All its files.
    pub fn state(&self) -> State {
        self.state_with(&[])
    }

    /// At least those of `paths` that exist; with none given, everything.
    pub fn state_with(&self, paths: &[&str]) -> State {
        let (platform, step) = (&self.key.platform, step(&self.key));
        match &self.origin {
            Origin::Image(name) => {
                Image::new(name, platform).resolve_mode(self.options.resolve_mode).state(step)
            }
            Origin::Layout(store, digest) => {
                Source::oci_layout(&self.layout_reference(digest), store, self.options.session(), platform)
                    .state(step)
            }
            Origin::Folder(folder) => {
                Local::new(folder, self.options.session_for(folder)).including(paths).state(step)
            }
            Origin::Files(state, _) => state.clone(),
        }
    }

    /// Plain files have an empty one.
    pub async fn config(&self, gateway: &Gateway) -> Result<ImageConfig, BuildError> {
        let (platform, step_name) = (&self.key.platform, format!("[context {}] look up", self.key));
        match &self.origin {
            Origin::Image(name) => Ok(gateway.resolve_image(name, platform, step_name).await?.config),
            Origin::Layout(store, digest) => {
                let reference = self.layout_reference(digest);
                gateway.resolve_layout(&reference, store, self.options.session(), platform, step_name).await
            }
            Origin::Files(_, Some(metadata)) => {
                let read = || {
                    let metadata: Value = serde_json::from_str(metadata).ok()?;
                    serde_json::from_slice(
                        &STANDARD.decode(metadata["containerimage.config"].as_str()?).ok()?,
                    )
                    .ok()
                };
                read().ok_or_else(|| {
                    BuildError::new(format!("the context for `{}` is no image", self.key.name))
                })
            }
            Origin::Folder(_) | Origin::Files(_, None) => {
                let empty =
                    serde_json::json!({ "os": platform.os(), "architecture": platform.architecture() });
                serde_json::from_value(empty).map_err(|error| BuildError::new(error.to_string()))
            }
        }
    }

    /// The daemon finds the image by its digest; the name only appears in logs.
    fn layout_reference(&self, digest: &Digest) -> String {
        format!("{}@{digest}", ImageName::qualify(self.key.name.split('@').next().unwrap_or_default()))
    }
}

fn step(key: &ContextKey) -> Step {
    Step::named(format!("[context {}] load", key.name))
}
