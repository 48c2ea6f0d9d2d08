//! Looks up a base, and falls back on a rebuild where it is one of NVIDIA's and is gone.

use gpufile_llb::docker::NamedContext;
use gpufile_llb::gateway::BuildError;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::tags::Rebuild;
use gpufile_oci::{ImageConfig, ImageName, Platform};

use super::session::Session;
use crate::policy::rebuild::{RebuildPolicy, RebuildWhen};

#[derive(Clone)]
pub struct BaseImage {
    pub image: PinnedImage,
    pub config: ImageConfig,
    /// What goes on top of `image` to make it the base that was asked for.
    pub rebuild: Option<Rebuild>,
}

pub enum LookupFailure {
    /// The registry says that there is no such image for this platform.
    Absent(String),
    /// An outage, a rate limit or a refused login: the image may well exist.
    Unknown(String),
}

impl LookupFailure {
    /// Registry failures reach a frontend as text alone.
    fn from_daemon(error: &BuildError) -> Self {
        let message = error.to_string();
        let is_absent =
            message.contains("no match for platform in manifest") || message.ends_with(": not found");
        if is_absent { Self::Absent(message) } else { Self::Unknown(message) }
    }

    pub fn into_message(self) -> String {
        let (Self::Absent(message) | Self::Unknown(message)) = self;
        message
    }
}

/// A named context comes before any registry.
pub async fn look_up(
    session: &Session<'_>,
    name: &ImageName,
    platform: &Platform,
) -> Result<BaseImage, LookupFailure> {
    let Session { gateway, options, .. } = session;
    let unknown = |error: BuildError| LookupFailure::Unknown(error.to_string());
    let is_foreign = |config: &ImageConfig| config.platform().architecture() != platform.architecture();
    let only_for = |config: &ImageConfig| format!("{name} exists only for {}", config.platform());
    if let Some(context) =
        NamedContext::find(&gateway.inputs, options, &name.qualified(), platform).map_err(unknown)?
    {
        let config = context.config(gateway).await.map_err(unknown)?;
        if is_foreign(&config) {
            return Err(LookupFailure::Unknown(format!("the context for {}", only_for(&config))));
        }
        return Ok(BaseImage {
            image: PinnedImage { name: name.clone(), digest: None },
            config,
            rebuild: None,
        });
    }
    let found =
        gateway.resolve_image(&name.qualified(), platform, format!("[{platform}] look up {name}")).await;
    let found = found.map_err(|error| LookupFailure::from_daemon(&error))?;
    // A tag with a single manifest is returned whatever platform was asked for.
    if is_foreign(&found.config) {
        return Err(LookupFailure::Absent(only_for(&found.config)));
    }
    let name = if found.reference == name.qualified() {
        name.clone()
    } else {
        found.reference.parse::<ImageName>().map_err(|error| LookupFailure::Unknown(error.to_string()))?
    };
    Ok(BaseImage { image: PinnedImage { name, digest: found.digest }, config: found.config, rebuild: None })
}

pub async fn look_up_or_rebuild(
    session: &Session<'_>,
    name: &ImageName,
    platform: &Platform,
    mut policy: RebuildPolicy<'_>,
) -> Result<BaseImage, String> {
    if session.options.has_context(&name.qualified(), platform) {
        policy.when = RebuildWhen::Never;
    }
    let rebuild = match policy.forced(name, platform)? {
        Some(rebuild) => rebuild,
        None => match look_up(session, name, platform).await {
            Ok(live) => return Ok(live),
            Err(LookupFailure::Unknown(cause)) => return Err(cause),
            Err(LookupFailure::Absent(cause)) => policy.when_absent(name, platform, cause)?,
        },
    };
    let distro = look_up(session, &rebuild.base, platform).await;
    let distro = distro
        .map_err(|failure| format!("rebuilding {name} needs {}: {}", rebuild.base, failure.into_message()))?;
    Ok(BaseImage { rebuild: Some(rebuild), ..distro })
}
