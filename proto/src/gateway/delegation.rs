//! Handing a build on to the Dockerfile frontend.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use buildkit_proto::moby::buildkit::v1::frontend as api;
use futures_util::future::try_join_all;
use gpufile_oci::{ContextKey, ImageConfig};
use serde_json::{Value, json};

use super::confinement::{Confinement, given_images};
use super::withheld::Withheld;
use super::{BuildError, BuildResult, Gateway};
use crate::llb::State;
use crate::options::Options;
use crate::pb;

const CAPABILITIES_OPTION: &str = "frontend.caps";
const CONTEXTS_CAPABILITY: &str = "moby.buildkit.frontend.contexts";
/// A frontend image gets each option as a variable. These are Linux's limits, less room for the daemon's own.
const MAX_OPTION_BYTES: usize = 127 << 10;
const MAX_OPTIONS_BYTES: usize = 1900 << 10;

/// This very build, with all its options and inputs, for another frontend to do.
#[derive(Debug, Clone)]
pub struct Delegation<'a> {
    gateway: &'a Gateway,
    options: HashMap<String, String>,
    inputs: HashMap<String, pb::Definition>,
    /// The configurations of the images that are supplied, by the name of their input.
    supplied: BTreeMap<String, Value>,
    confinement: Option<Confinement>,
}

impl<'a> Delegation<'a> {
    /// The build as the user asked for it.
    pub fn new(gateway: &'a Gateway, options: &Options) -> Self {
        let mut raw: HashMap<_, _> = options.raw.clone().into_iter().collect();
        // The other frontend knows fewer aliases, and would look for contexts under the user's spelling.
        let platforms: Vec<_> = options.platforms.iter().map(ToString::to_string).collect();
        raw.entry("platform".to_owned()).and_modify(|asked| *asked = platforms.join(","));
        Self {
            gateway,
            options: raw,
            inputs: gateway.inputs.0.clone(),
            supplied: BTreeMap::new(),
            confinement: None,
        }
    }

    /// Sets one option.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.options.insert(key.into(), value.into());
    }

    /// Puts an image in the place of the one that `key` names.
    pub fn supply(&mut self, key: &ContextKey, filesystem: &State, config: &ImageConfig) {
        let input = format!("supplied:{key}");
        self.set_context(key, format!("input:{input}"));
        self.describe_input(&input, &json!(config));
        self.supplied.insert(input.clone(), json!(config));
        self.inputs.insert(input, filesystem.definition());
    }

    fn describe_input(&mut self, input: &str, config: &Value) {
        let metadata = json!({ "containerimage.config": STANDARD.encode(config.to_string()) });
        self.set(format!("input-metadata:{input}"), metadata.to_string());
    }

    /// Has the build fail, before anything runs, if the other frontend plans to use any other image.
    pub fn confine(&mut self, confinement: Option<Confinement>) {
        self.confinement = confinement;
    }

    /// Puts the empty image in the place of the one that `key` names.
    pub fn supply_nothing(&mut self, key: &ContextKey) {
        self.set_context(key, "docker-image://scratch".to_owned());
    }

    /// Puts a named context, such as `docker-image://NAME`, in the place of the image that `key` names.
    pub fn set_context(&mut self, key: &ContextKey, value: String) {
        // Under a spelling that has no context, that frontend would take the registry's image without a word.
        for spelling in key.platform.spellings() {
            self.options.entry(format!("context:{}::{spelling}", key.name)).or_insert_with(|| value.clone());
        }
        self.set(format!("context:{key}"), value);
        // A frontend from before named contexts would ignore them unless they are demanded.
        let demanded = self.options.entry(CAPABILITIES_OPTION.to_owned()).or_default();
        if !demanded.contains(CONTEXTS_CAPABILITY) {
            demanded.extend([if demanded.is_empty() { "" } else { "," }, CONTEXTS_CAPABILITY]);
        }
    }

    /// Runs the Dockerfile frontend that is built into the daemon.
    pub async fn to_built_in(mut self) -> Result<BuildResult, BuildError> {
        // Without this option it would follow `# syntax` or `BUILDKIT_SYNTAX` back here.
        self.set("cmdline", "dockerfile.v0");
        self.solve("dockerfile.v0").await
    }

    /// Runs a frontend image. `syntax` is as after `# syntax=`: its name, then any arguments.
    pub async fn to_image(mut self, syntax: &str) -> Result<BuildResult, BuildError> {
        self.set("source", syntax.split(' ').next().unwrap_or_default());
        self.set("cmdline", syntax);
        if self.fits_in_variables() {
            return self.solve("gateway.v0").await;
        }
        let mut withheld = Withheld::default();
        for (input, mut config) in std::mem::take(&mut self.supplied) {
            withheld.take_from(&mut config);
            self.describe_input(&input, &config);
        }
        if !self.fits_in_variables() {
            return Err(BuildError::new(format!(
                "the variables of the images that this build starts from are too large to hand to {syntax}, \
                 which can take about 90 KiB for each; set fewer, or leave the file to the daemon's Dockerfile frontend"
            )));
        }
        let mut result = self.solve("gateway.v0").await?;
        withheld.give_back(&mut result.0.metadata)?;
        Ok(result)
    }

    fn fits_in_variables(&self) -> bool {
        /// The variable's own name, and the pointer to it.
        const OVERHEAD: usize = 40;
        let mut sizes = self.options.iter().map(|(key, value)| key.len() + value.len() + OVERHEAD);
        sizes.clone().sum::<usize>() <= MAX_OPTIONS_BYTES && sizes.all(|size| size <= MAX_OPTION_BYTES)
    }

    async fn solve(self, frontend: &str) -> Result<BuildResult, BuildError> {
        let confined =
            self.confinement.map(|confinement| (confinement, given_images(&self.options, &self.inputs)));
        let request = api::SolveRequest {
            frontend: frontend.to_owned(),
            frontend_opt: self.options,
            frontend_inputs: self.inputs,
            allow_result_return: true,
            allow_result_array_ref: true,
            ..Default::default()
        };
        let reply = self.gateway.client.clone().solve(request).await?.into_inner();
        let result = BuildResult(reply.result.unwrap_or_default());
        if let Some((confinement, given)) = confined {
            for graph in result.references().values().flat_map(|reference| &reference.def) {
                confinement.check(&given, graph).map_err(BuildError::new)?;
            }
        }
        Ok(result)
    }
}

impl BuildResult {
    /// The files and configuration of each image that another frontend has planned. They are built
    /// first, so that a failure quotes that frontend's build file.
    pub async fn built_images(&self, gateway: &Gateway) -> Result<Vec<(State, ImageConfig)>, BuildError> {
        let with_files = self.references().into_iter().filter(|(_, reference)| !reference.id.is_empty());
        let building = with_files.map(async |(suffix, reference)| {
            gateway.client.clone().evaluate(api::EvaluateRequest { r#ref: reference.id.clone() }).await?;
            let read = || -> Result<_, Box<dyn std::error::Error>> {
                let config = self.0.metadata.get(&format!("containerimage.config{suffix}"));
                let files = State::import(reference.def.as_ref().ok_or("it has no definition")?)?;
                Ok((files, serde_json::from_slice(config.ok_or("it has no configuration")?)?))
            };
            read().map_err(|error| BuildError::new(format!("cannot read the built image: {error}")))
        });
        try_join_all(building).await
    }

    /// By what their keys in the metadata end in.
    fn references(&self) -> BTreeMap<String, &api::Ref> {
        match &self.0.result {
            Some(api::result::Result::Ref(reference)) => BTreeMap::from([(String::new(), reference)]),
            Some(api::result::Result::Refs(map)) => {
                map.refs.iter().map(|(platform, reference)| (format!("/{platform}"), reference)).collect()
            }
            _ => BTreeMap::new(),
        }
    }

    /// The daemon needs only the ids back, and whole graphs could pass its limit on a message.
    pub(super) fn without_graphs(mut self) -> api::Result {
        match &mut self.0.result {
            Some(api::result::Result::Ref(reference)) => reference.def = None,
            Some(api::result::Result::Refs(map)) => map.refs.values_mut().for_each(|each| each.def = None),
            _ => {}
        }
        self.0
    }
}
