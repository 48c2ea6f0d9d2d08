//! Gathers all that locked builds download, and names the images that they pull.

use std::collections::BTreeMap;

use gpufile_llb::gateway::BuildError;
use gpufile_llb::llb::{FileAction, State};
use gpufile_model::errand::NeededImage;
use gpufile_model::lock::{Build, Subject};
use gpufile_model::recipe::Lines;
use gpufile_oci::{ImageName, Platform};
use itertools::Itertools;

use super::failure::quote_mistakes;
use super::files::{Files, Locked};
use super::stacks::Stacks;
use crate::plan::{Task, VENDOR_FILES, VENDOR_NOTE};

#[derive(Default)]
struct Supplies {
    folders: Vec<State>,
    images: BTreeMap<String, NeededImage>,
}

/// The files are in [`VENDOR_FILES`]. The first image is the frontend's own.
pub async fn gather(
    stacks: &Stacks<'_>,
    files: &Files<'_>,
    builds: &[Build],
) -> Result<(State, Vec<NeededImage>), BuildError> {
    let here = stacks.gateway.build_platform();
    let mut supplies = Supplies::default();
    let of_recipe = supplies.add(stacks, files, &files.locked(&files.main).await?, builds).await?;
    if !of_recipe.is_empty() {
        supplies.add(stacks, files, &files.recipe().await?, &of_recipe).await?;
    }
    let lines = Lines::new();
    let note = "Written by `gpufile vendor`. Each file is named for its SHA-256.\n";
    let copies = supplies.folders.iter().map(|folder| FileAction::copy(folder, "/", VENDOR_FILES));
    let actions =
        [FileAction::create_directory(VENDOR_FILES, 0o755), FileAction::write(VENDOR_NOTE, 0o644, note)];
    let step = stacks.builder(&files.main, &lines, "").step(&Task::new("vendor", "gather the files", None));
    let name = stacks.options.get("source").unwrap_or_default().parse().map_err(BuildError::new)?;
    let frontend = NeededImage { name, platforms: [here.clone()].into() };
    let images = [frontend].into_iter().chain(supplies.images.into_values());
    Ok((State::scratch().apply(actions.into_iter().chain(copies), step), images.collect()))
}

impl Supplies {
    /// Returns the builds of the recipe that a Dockerfile's cause.
    async fn add(
        &mut self,
        stacks: &Stacks<'_>,
        files: &Files<'_>,
        source: &Locked,
        builds: &[Build],
    ) -> Result<Vec<Build>, BuildError> {
        let (here, subject) =
            (stacks.gateway.build_platform(), files.subject(stacks.options, &source.file).await?);
        let quote = |mistakes: Vec<_>| quote_mistakes(&mistakes, &source.file.source);
        let lines = Lines::new();
        let builder = stacks.builder(&source.file, &lines, "");
        let mut of_recipe = Vec::new();
        for build in builds {
            of_recipe.extend(subject.recipe_builds(build, here).map_err(quote)?);
            let mut wants =
                subject.wants(&subject.essential(build, here).map_err(quote)?, here).map_err(quote)?.own;
            // A recipe's own platforms count only if the build names none.
            wants.retain(|want| {
                !matches!(subject, Subject::Recipe(_))
                    || build.platforms.is_empty()
                    || build.platforms.iter().any(|platform| platform.baseline() == want.platform)
            });
            for want in wants {
                let missing =
                    || BuildError::new(format!("there is no {}; run `gpufile lock` first", source.lock_name));
                let lock = source.lock.as_ref().ok_or_else(missing)?;
                let pins = stacks
                    .pins(source, lock, (&want.base, want.contents.as_ref()), &want.platform)
                    .map_err(BuildError::new)?
                    .pins;
                self.add_image(pins.base.exact_name(), &want.platform);
                let resolved = lock
                    .resolved(pins, here)
                    .map_err(|gap| BuildError::new(format!("{} {gap}", source.lock_name)))?;
                if let Some(resolved) = resolved {
                    resolved
                        .toolchain
                        .iter()
                        .for_each(|toolchain| self.add_image(toolchain.image.exact_name(), here));
                    self.folders.extend(builder.all_downloads(&resolved));
                }
            }
        }
        self.folders = self.folders.drain(..).unique_by(State::digest).collect();
        Ok(of_recipe)
    }

    fn add_image(&mut self, name: ImageName, platform: &Platform) {
        let image = self.images.entry(name.qualified()).or_insert(NeededImage { name, platforms: [].into() });
        image.platforms.insert(platform.clone());
    }
}
