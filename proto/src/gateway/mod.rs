//! The client of the daemon that started this process.
//!
//! Standard output carries the connection, so a frontend must print nothing there. Standard error
//! goes to the daemon's log; users see only step names, step output, warnings and the returned error.

mod confinement;
mod delegation;
mod result;
mod transport;
mod withheld;

use std::collections::{HashMap, HashSet};

use buildkit_proto::moby::buildkit::v1::frontend as api;
use buildkit_proto::moby::buildkit::v1::frontend::llb_bridge_client::LlbBridgeClient;
pub use confinement::Confinement;
pub use delegation::Delegation;
use futures_util::future::try_join;
use gpufile_oci::ImageConfig;
use prost::Message;
pub use result::{BuildResult, BuiltImage};
use tonic::transport::Channel;

pub use crate::error::BuildError;
use crate::llb::{FileAction, ResolveMode, State, Step};
use crate::options::Options;
use crate::platform;
use crate::{Digest, Location, Platform, pb};

/// The daemon writes the definition of the frontend's own filesystem here.
const OWN_DEFINITION: &str = "/run/config/buildkit/metadata/frontend.bin";
/// Replies echo whole definitions, and so outgrow gRPC's default limit.
const MAX_REPLY_BYTES: usize = 64 << 20;
/// Under the message limit of every daemon.
const READ_CHUNK_BYTES: usize = 2 << 20;

/// A connection to the daemon. Calls may run concurrently.
#[derive(Debug)]
pub struct Gateway {
    client: LlbBridgeClient<Channel>,
    capabilities: HashSet<String>,
    build_platform: Platform,
    /// What another frontend, or bake, passed to this one.
    pub inputs: Inputs,
    cache_imports: Vec<api::CacheOptionsEntry>,
    resolve_mode: ResolveMode,
}

/// The states that a frontend's caller passed, by name.
#[derive(Debug, Default)]
pub struct Inputs(HashMap<String, pb::Definition>);

impl Inputs {
    /// None if the caller passed none of this name.
    pub fn get(&self, name: &str) -> Result<Option<State>, BuildError> {
        self.0.get(name).map(State::import).transpose().map_err(|error| BuildError::new(error.to_string()))
    }
}

/// The daemon's handle on a state.
#[derive(Debug, Clone)]
pub struct Solved(api::Ref);

/// What an image name stands for now.
#[derive(Debug, Clone)]
pub struct ResolvedImage {
    /// The name, as the daemon's source policy may have rewritten it.
    pub reference: String,
    /// The digest of its index or manifest. An image that is only in Docker's classic store has none.
    pub digest: Option<Digest>,
    /// The configuration for the platform asked for or, if the image has only one, for that.
    pub config: ImageConfig,
}

impl Gateway {
    /// Connects over standard input and output, and learns what the daemon can do.
    pub async fn connect() -> Result<Self, BuildError> {
        let channel = transport::connect().await.map_err(|error| BuildError::new(error.to_string()))?;
        let mut client = LlbBridgeClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES);
        let (pong, inputs) =
            try_join(client.clone().ping(api::PingRequest {}), client.inputs(api::InputsRequest {})).await?;
        let (pong, inputs) = (pong.into_inner(), inputs.into_inner().definitions);
        let build_platform = pong.workers.first().and_then(|worker| worker.platforms.first());
        let build_platform = platform::from_message(
            build_platform.ok_or_else(|| BuildError::new("the daemon has no worker"))?,
        );
        let listed = pong.llb_caps.into_iter().chain(pong.frontend_api_caps);
        let capabilities = listed.filter(|cap| cap.enabled).map(|cap| cap.id).collect();
        Ok(Self {
            client,
            capabilities,
            build_platform,
            inputs: Inputs(inputs),
            cache_imports: Vec::new(),
            resolve_mode: Default::default(),
        })
    }

    /// Applies `--cache-from` and `--pull` to every later call. The daemon leaves both to the frontend.
    pub fn honour(&mut self, options: &Options) {
        self.resolve_mode = options.resolve_mode;
        self.cache_imports = (options.cache_imports.iter().cloned())
            .map(|import| api::CacheOptionsEntry { r#type: import.kind, attrs: import.attrs })
            .collect();
    }

    /// Whether a capability, such as `mergeop`, is both known to the daemon and turned on.
    pub fn supports(&self, capability: &str) -> bool {
        self.capabilities.contains(capability)
    }

    /// The platform that the daemon runs natively.
    pub fn build_platform(&self) -> &Platform {
        &self.build_platform
    }

    /// The frontend's own image, so that steps can run its programs.
    pub fn own_filesystem(&self) -> Result<State, BuildError> {
        let read = || -> Result<State, Box<dyn std::error::Error>> {
            Ok(State::import(&pb::Definition::decode(std::fs::read(OWN_DEFINITION)?.as_slice())?)?)
        };
        read().map_err(|error| BuildError::new(format!("cannot read {OWN_DEFINITION}: {error}")))
    }

    /// Looks up a fully qualified image name, showing `step_name` in the progress output.
    pub async fn resolve_image(
        &self,
        reference: &str,
        platform: &Platform,
        step_name: String,
    ) -> Result<ResolvedImage, BuildError> {
        let request = api::ResolveImageConfigRequest {
            r#ref: reference.to_owned(),
            platform: Some(platform::to_message(platform)),
            resolve_mode: self.resolve_mode.as_str().to_owned(),
            log_name: step_name,
            ..Default::default()
        };
        self.resolve(request).await
    }

    /// The configuration of an image in the layout that the client of `session` offers as `store`.
    pub(crate) async fn resolve_layout(
        &self,
        reference: &str,
        store: &str,
        session: &str,
        platform: &Platform,
        step_name: String,
    ) -> Result<ImageConfig, BuildError> {
        const OCI_LAYOUT: i32 = 1;
        let request = api::ResolveImageConfigRequest {
            r#ref: reference.to_owned(),
            platform: Some(platform::to_message(platform)),
            log_name: step_name,
            resolver_type: OCI_LAYOUT,
            session_id: session.to_owned(),
            store_id: store.to_owned(),
            ..Default::default()
        };
        Ok(self.resolve(request).await?.config)
    }

    async fn resolve(&self, request: api::ResolveImageConfigRequest) -> Result<ResolvedImage, BuildError> {
        let reference = request.r#ref.clone();
        let reply = self.client.clone().resolve_image_config(request).await?.into_inner();
        let unreadable =
            |error: &dyn std::fmt::Display| BuildError::new(format!("image {reference}: {error}"));
        Ok(ResolvedImage {
            reference: if reply.r#ref.is_empty() { reference.clone() } else { reply.r#ref },
            digest: (!reply.digest.is_empty())
                .then(|| reply.digest.parse())
                .transpose()
                .map_err(|error| unreadable(&error))?,
            config: serde_json::from_slice(&reply.config).map_err(|error| unreadable(&error))?,
        })
    }

    /// Builds a state. Layers that a remote cache holds stay there until something reads them.
    pub async fn solve(&self, state: &State) -> Result<Solved, BuildError> {
        let request = api::SolveRequest {
            definition: Some(state.definition()),
            cache_imports: self.cache_imports.clone(),
            allow_result_return: true,
            allow_result_array_ref: true,
            evaluate: true,
            ..Default::default()
        };
        match self.client.clone().solve(request).await?.into_inner().result.and_then(|result| result.result) {
            Some(api::result::Result::Ref(reference)) => Ok(Solved(reference)),
            _ => Err(BuildError::new("the daemon answered a solve without a filesystem")),
        }
    }

    /// Reads a file, or its first `limit` bytes.
    pub async fn read_file(&self, solved: &Solved, path: &str, limit: usize) -> Result<Vec<u8>, BuildError> {
        let mut data = Vec::new();
        loop {
            let length = READ_CHUNK_BYTES.min(limit - data.len());
            let request = api::ReadFileRequest {
                r#ref: solved.0.id.clone(),
                file_path: path.to_owned(),
                range: Some(api::FileRange { offset: data.len() as i64, length: length as i64 }),
                ..Default::default()
            };
            let chunk = self.client.clone().read_file(request).await?.into_inner().data;
            data.extend_from_slice(&chunk);
            if chunk.len() < length || data.len() >= limit {
                return Ok(data);
            }
        }
    }

    /// The names in a directory.
    pub async fn read_directory(&self, solved: &Solved, path: &str) -> Result<Vec<String>, BuildError> {
        let request = api::ReadDirRequest {
            r#ref: solved.0.id.clone(),
            dir_path: path.to_owned(),
            ..Default::default()
        };
        let entries = self.client.clone().read_dir(request).await?.into_inner().entries;
        Ok(entries.into_iter().map(|entry| entry.path).collect())
    }

    /// Shows a warning, and a step named for it: plain progress leaves out the warnings of a step that has
    /// ended, buildctl lists none afterwards, and older buildx can exit before it has.
    pub async fn warn(&self, message: &str, location: Option<&Location>) -> Result<(), BuildError> {
        let name = Step::named(format!("[warning] {message}"));
        let step = State::scratch().apply([FileAction::write("warning", 0o644, message)], name);
        self.solve(&step).await?;
        let request = api::WarnRequest {
            digest: step.digest().map(|digest| digest.to_string()).unwrap_or_default(),
            level: 1,
            short: message.into(),
            info: location.map(|location| location.file.info()),
            ranges: location.map(Location::ranges).unwrap_or_default(),
            ..Default::default()
        };
        self.client.clone().warn(request).await?;
        Ok(())
    }

    /// Ends the build. Call [`std::process::exit`] next: the daemon waits for the process, and a
    /// runtime that shuts down in order would wait for standard input to close.
    pub async fn finish(mut self, outcome: Result<BuildResult, BuildError>) -> Result<(), BuildError> {
        let request = match outcome {
            Ok(result) => api::ReturnRequest { result: Some(result.without_graphs()), error: None },
            Err(error) => api::ReturnRequest { result: None, error: Some(error.0) },
        };
        self.client.r#return(request).await?;
        Ok(())
    }
}
