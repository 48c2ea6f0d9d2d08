//! Gathers all that locked builds download, and names the images that they pull.

use std::collections::BTreeMap;

use gpufile_llb::gateway::BuildError;
use gpufile_llb::llb::{FileAction, State};
use gpufile_model::frontend_request::NeededImage;
use gpufile_model::lock::{Build, LockKey};
use gpufile_oci::{ImageName, Platform};
use itertools::Itertools;

use super::failure::quote_diagnostics;
use super::files::{Files, Locked};
use super::session::Session;
use super::{Result, locked};
use crate::plan::{self, Task, VENDOR_FILES, VENDOR_NOTE};
use crate::policy::locked::lock_keys_of;

#[derive(Default)]
struct Supplies {
    folders: Vec<State>,
    images: BTreeMap<String, NeededImage>,
}

/// The files are in [`VENDOR_FILES`]. The first image is the frontend's own.
pub async fn gather(
    session: &Session<'_>,
    files: &Files<'_>,
    builds: &[Build],
) -> Result<(State, Vec<NeededImage>)> {
    let here = session.gateway.build_platform();
    let mut supplies = Supplies::default();
    let of_recipe = supplies.add(session, files, &files.locked(&files.main).await?, builds).await?;
    if !of_recipe.is_empty() {
        supplies.add(session, files, &files.recipe().await?, &of_recipe).await?;
    }
    let note = "Written by `gpufile vendor`. Each file is named for its SHA-256.\n";
    let copies = supplies.folders.iter().map(|folder| FileAction::copy(folder, "/", VENDOR_FILES));
    let actions =
        [FileAction::create_directory(VENDOR_FILES, 0o755), FileAction::write(VENDOR_NOTE, 0o644, note)];
    let step = session.planner.step(&Task::new("vendor", "gather the files", None));
    let name = session.options.get("source").unwrap_or_default().parse().map_err(BuildError::new)?;
    let frontend = NeededImage { name, platforms: [here.clone()].into() };
    let images = [frontend].into_iter().chain(supplies.images.into_values());
    Ok((State::scratch().apply(actions.into_iter().chain(copies), step), images.collect()))
}

impl Supplies {
    /// Returns the builds of the recipe that a Dockerfile's cause.
    async fn add(
        &mut self,
        session: &Session<'_>,
        files: &Files<'_>,
        source: &Locked,
        builds: &[Build],
    ) -> Result<Vec<Build>> {
        let (here, subject) =
            (session.gateway.build_platform(), files.subject(session.options, &source.file).await?);
        let quote = |diagnostics: Vec<_>| quote_diagnostics(&diagnostics, &source.file.source);
        let mut of_recipe = Vec::new();
        for build in builds {
            of_recipe.extend(subject.recipe_builds(build, here).map_err(quote)?);
            for lock_key in lock_keys_of(&subject, build, here).map_err(quote)? {
                self.add_lock_key(session, source, &lock_key).map_err(BuildError::new)?;
            }
        }
        self.folders = self.folders.drain(..).unique_by(State::digest).collect();
        Ok(of_recipe)
    }

    fn add_lock_key(&mut self, session: &Session, source: &Locked, lock_key: &LockKey) -> Result<(), String> {
        let (name, here) = (&source.lock_name, session.gateway.build_platform());
        let lock =
            source.named_lock().ok_or_else(|| format!("there is no {name}; run `gpufile lock` first"))?;
        let pins = locked::choose(
            session,
            lock,
            &lock_key.base,
            lock_key.requirements.as_ref(),
            &lock_key.platform,
        )?
        .pins;
        self.add_image(pins.base.exact_name(), &lock_key.platform);
        if let Some(resolved) = lock.lock.resolved(pins, here).map_err(|gap| format!("{name} {gap}"))? {
            if let Some(toolchain) = &resolved.toolchain {
                self.add_image(toolchain.image.exact_name(), here);
            }
            self.folders.extend(plan::all_downloads(&session.planner, &resolved));
        }
        Ok(())
    }

    fn add_image(&mut self, name: ImageName, platform: &Platform) {
        let image = self.images.entry(name.qualified()).or_insert(NeededImage { name, platforms: [].into() });
        image.platforms.insert(platform.clone());
    }
}
