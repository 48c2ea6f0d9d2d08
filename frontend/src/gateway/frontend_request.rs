//! Runs the command line's requests.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::future::try_join_all;
use gpufile_llb::docker::Options;
use gpufile_llb::gateway::{BuildError, BuildResult, BuiltImage, Gateway};
use gpufile_llb::llb::{FileAction, State, Step};
use gpufile_model::frontend_request::{ANSWER_FILE, ARGUMENT, FrontendRequest, NeededImage, REQUEST_FILE};
use serde::Serialize;

use super::files::Files;
use super::session::Session;
use super::{Result, bases, locking, vendoring, verify};

pub async fn read(gateway: &Gateway, options: &Options) -> Result<Option<FrontendRequest>> {
    let Some(name) = options.get(&format!("build-arg:{ARGUMENT}")) else { return Ok(None) };
    let mismatch =
        format!("the frontend is gpufile {}, and the command must be too", env!("CARGO_PKG_VERSION"));
    if name != REQUEST_FILE {
        return Err(BuildError::new(mismatch));
    }
    let context =
        gateway.solve(&options.context_files(&[name], Step::named("[internal] load the command"))).await?;
    let json = gateway.read_file(&context, name, usize::MAX).await?;
    serde_json::from_slice(&json).map_err(|error| BuildError::new(format!("{mismatch}: {error}")))
}

pub async fn run(session: &Session<'_>, frontend_request: FrontendRequest) -> Result<BuildResult> {
    let files = async || Files::load(session.gateway, session.options).await;
    match frontend_request {
        FrontendRequest::Lock { mut builds, update } => {
            // The client may have a default of its own, from DOCKER_DEFAULT_PLATFORM.
            for build in builds.iter_mut().filter(|build| build.platforms.is_empty()) {
                build.platforms.extend(session.options.platforms.clone());
            }
            let locks = locking::lock_all(session, &files().await?, &builds, &update).await?;
            answer(session, &State::scratch(), &locks).await
        }
        FrontendRequest::Vendor { builds } => {
            let (folder, images) = vendoring::gather(session, &files().await?, &builds).await?;
            answer(session, &folder, &images).await
        }
        FrontendRequest::Image(image) => pull(session, &image).await,
        FrontendRequest::Verify { image, platform } => {
            files().await?;
            let report = verify::image(session, &image, platform).await?;
            answer(session, &State::scratch(), &report).await
        }
    }
}

/// `folder`, with the answer in it. That is compressed, because it travels in one message.
pub async fn answer(session: &Session<'_>, folder: &State, value: &impl Serialize) -> Result<BuildResult> {
    let encode = || -> std::io::Result<_> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&serde_json::to_vec(value)?)?;
        encoder.finish()
    };
    let bytes = encode().map_err(|error| BuildError::new(error.to_string()))?;
    let folder = folder.apply([FileAction::write(ANSWER_FILE, 0o644, bytes)], Step::named("answer"));
    let (platform, filesystem) =
        (session.gateway.build_platform().clone(), session.gateway.solve(&folder).await?);
    let image =
        BuiltImage { platform, filesystem, config: Default::default(), base_config: Default::default() };
    Ok(BuildResult::images(vec![image], false))
}

/// An image unchanged, for the client to export.
async fn pull(session: &Session<'_>, NeededImage { name, platforms }: &NeededImage) -> Result<BuildResult> {
    let images = platforms.iter().map(async |platform| {
        let found = bases::look_up(session, name, platform).await;
        let found = found.map_err(|failure| BuildError::new(failure.into_message()))?;
        let filesystem = session.gateway.solve(&session.planner.pull(&found.image, platform, None)).await?;
        let (config, base_config) = (found.config.clone(), found.config);
        Ok::<_, BuildError>(BuiltImage { platform: platform.clone(), filesystem, config, base_config })
    });
    Ok(BuildResult::images(try_join_all(images).await?, false))
}
