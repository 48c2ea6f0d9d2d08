//! Whether this builder can do the build at all, and what it would take if not.

use gpufile_llb::gateway::{BuildError, Gateway};
use gpufile_model::problem::{Key, Problem};
use gpufile_model::protocol::Selection;
use gpufile_model::request::Contents;
use gpufile_model::resolution::Resolved;
use gpufile_model::version::Wanted;

use super::failure::Failure;
use super::stacks::{PerPlatform, Stacks};
use crate::plan::{Builder, Task};

/// It came with the release that first cleans up all of our mount points, which has no capability of its own.
const NEEDED_CAPABILITY: &str = "source.ocilayout";

pub fn check_age(gateway: &Gateway) -> Result<(), BuildError> {
    let remedy = "upgrade it, or build in a newer one after `docker buildx create --use`";
    match gateway.supports(NEEDED_CAPABILITY) {
        true => Ok(()),
        false => {
            Err(BuildError::new(format!("gpufile needs BuildKit 0.11 or later, as in Docker 24; {remedy}")))
        }
    }
}

impl Stacks<'_> {
    /// Each node of a builder is told only of its own platforms, so each would choose its own newest version.
    pub fn check_share(
        &self,
        contents: &Contents,
        selections: &PerPlatform<Selection>,
    ) -> Result<(), Problem> {
        if !self.options.is_one_of_several_nodes() || !contents.platforms.is_empty() {
            return Ok(());
        }
        let chosen = selections.values().flat_map(|selection| &selection.stack.versions);
        for (&component, version) in chosen.filter(|(component, _)| component.is_from_nvidia()) {
            let wanted = contents.components.get(&component).map(|request| &request.version);
            if let Some(wanted) = wanted.filter(|wanted| **wanted != Wanted::Prefix(version.clone())) {
                let message = format!(
                    "this builder has several nodes, and each would take its own {component} {wanted}; \
                     list all of the image's `platforms` in the recipe, run `gpufile lock`, or write {version}"
                );
                return Err(Problem::new(component, message));
            }
        }
        Ok(())
    }

    /// The daemon says only that a command failed, so a build for a foreign platform that did is
    /// followed by one that does nothing.
    pub async fn explain(&self, error: BuildError, builder: &Builder<'_>, resolved: &Resolved) -> Failure {
        let platform = resolved.stack.platform.platform();
        if platform == builder.platform || error.exit_code().is_none() {
            return error.into();
        }
        let task = Task::new(&platform, "see whether this builder can run the platform", None);
        let base = builder.image(&resolved.base, &platform, None);
        let nothing =
            builder.command(["/bin/sh", "-c", ":"], &platform).run(&base, builder.step(&task)).root();
        match self.gateway.solve(&nothing).await {
            Err(failure) if failure.exit_code().is_some() => {
                let (name, architecture) = (&resolved.base.name, platform.architecture());
                let message = format!(
                    "this {} builder cannot run /bin/sh of {name} for {platform}; give it an emulator with \
                     `docker run --privileged --rm tonistiigi/binfmt --install {architecture}`, or add a node for {platform}. \
                     An emulator that is there may be too old for this distro",
                    builder.platform
                );
                Failure::Unplannable(Problem::new(Key::Base, message))
            }
            _ => error.into(),
        }
    }
}
