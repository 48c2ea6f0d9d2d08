//! Looks up a base, and falls back on a rebuild where it is one of NVIDIA's and is gone.

use gpufile_llb::docker::{ImageConfig, Options};
use gpufile_llb::gateway::{BuildError, Gateway};
use strum::{EnumString, VariantNames};

use crate::arch::Arch;
use crate::image_name::{ImageName, PinnedImage};
use crate::problem::listed;
use crate::tags::{self, Rebuild};

const SWITCH: &str = "GPUFILE_REBUILD";

pub struct BaseImage {
    pub image: PinnedImage,
    pub config: ImageConfig,
    /// What goes on top of `image` to make it the base that was asked for.
    pub rebuild: Option<Rebuild>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum RebuildWhen {
    Missing,
    Always,
    Never,
}

impl RebuildWhen {
    pub fn from_options(options: &Options) -> Result<Self, BuildError> {
        let value = options.get(&format!("build-arg:{SWITCH}")).unwrap_or("missing");
        value.parse().map_err(|_| {
            BuildError::new(format!("{SWITCH} is `{value}`, but must be one of {}", listed(Self::VARIANTS)))
        })
    }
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

pub async fn look_up(gateway: &Gateway, name: &ImageName, arch: Arch) -> Result<BaseImage, LookupFailure> {
    let found =
        gateway.resolve_image(&name.qualified(), &arch.platform(), format!("[{arch}] look up {name}")).await;
    let found = found.map_err(|error| LookupFailure::from_daemon(&error))?;
    // A tag with a single manifest is returned whatever platform was asked for.
    if Arch::try_from(&found.config.platform()) != Ok(arch) {
        return Err(LookupFailure::Absent(format!("{name} exists only for {}", found.config.platform())));
    }
    let name = if found.reference == name.qualified() {
        name.clone()
    } else {
        found.reference.parse().map_err(LookupFailure::Unknown)?
    };
    Ok(BaseImage { image: PinnedImage { name, digest: found.digest }, config: found.config, rebuild: None })
}

pub async fn look_up_or_rebuild(
    gateway: &Gateway,
    name: &ImageName,
    arch: Arch,
    when: RebuildWhen,
) -> Result<BaseImage, String> {
    let recorded = || tags::rebuild(name, arch).filter(|_| when != RebuildWhen::Never);
    let rebuild = match (when == RebuildWhen::Always).then(recorded).flatten() {
        Some(rebuild) => rebuild?,
        None => match look_up(gateway, name, arch).await {
            Ok(live) => return Ok(live),
            Err(LookupFailure::Unknown(cause)) => return Err(cause),
            Err(LookupFailure::Absent(cause)) => match recorded() {
                None => return Err(cause),
                Some(rebuild) => rebuild.map_err(|reason| format!("{cause}\n{reason}"))?,
            },
        },
    };
    let distro = look_up(gateway, &rebuild.base, arch).await;
    let distro = distro
        .map_err(|failure| format!("rebuilding {name} needs {}: {}", rebuild.base, failure.into_message()))?;
    Ok(BaseImage { rebuild: Some(rebuild), ..distro })
}
