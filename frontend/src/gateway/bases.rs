//! Looks up a base, and falls back on a rebuild where it is one of NVIDIA's and is gone.

use gpufile_llb::docker::NamedContext;
use gpufile_llb::gateway::BuildError;
use gpufile_model::arch::Arch;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::tags;
use gpufile_model::tags::{Rebuild, may_be_rebuilt, split_nvidia_mirror};
use gpufile_oci::{ImageConfig, ImageName, Platform};

use super::stacks::Stacks;
use super::switches::RebuildWhen;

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
    stacks: &Stacks<'_>,
    name: &ImageName,
    platform: &Platform,
) -> Result<BaseImage, LookupFailure> {
    let Stacks { gateway, options, .. } = stacks;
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
    stacks: &Stacks<'_>,
    name: &ImageName,
    platform: &Platform,
    when: RebuildWhen,
) -> Result<BaseImage, String> {
    let may_rebuild = when != RebuildWhen::Never && !stacks.options.has_context(&name.qualified(), platform);
    let is_nvidias = may_be_rebuilt(name, &stacks.site.nvidia_mirrors);
    let recorded = || tags::rebuild(name, Arch::try_from(platform).ok()?).filter(|_| may_rebuild);
    let rebuild = match (when == RebuildWhen::Always && is_nvidias).then(recorded).flatten() {
        Some(rebuild) => rebuild?,
        None => match look_up(stacks, name, platform).await {
            Ok(live) => return Ok(live),
            Err(LookupFailure::Unknown(cause)) => return Err(cause),
            Err(LookupFailure::Absent(cause)) => match recorded() {
                None => return Err(cause),
                Some(_) if !is_nvidias => return Err(format!("{cause}\n{}", not_nvidias(name))),
                Some(rebuild) => rebuild.map_err(|reason| format!("{cause}\n{reason}"))?,
            },
        },
    };
    let distro = look_up(stacks, &rebuild.base, platform).await;
    let distro = distro
        .map_err(|failure| format!("rebuilding {name} needs {}: {}", rebuild.base, failure.into_message()))?;
    Ok(BaseImage { rebuild: Some(rebuild), ..distro })
}

fn not_nvidias(name: &ImageName) -> String {
    let (folder, original) = split_nvidia_mirror(name).unwrap_or_default();
    format!(
        "it is not rebuilt, because the images in {folder} may differ from NVIDIA's; if they are plain copies, \
         add `{folder}` to `nvidia-mirrors` in the site settings, or else name `{original}` to get NVIDIA's"
    )
}
