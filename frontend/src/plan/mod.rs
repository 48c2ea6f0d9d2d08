//! From a [`Resolved`] to LLB and an image configuration. Nothing here reads or evaluates anything.

mod asked;
mod builder;
mod compile;
mod config;
mod depth;
mod install;
mod layers;
mod online;
mod package;
mod repair;
mod resolving;
mod sbom;
#[cfg(test)]
mod tests;
mod vendor;
mod vendored;
mod verify;

use gpufile_llb::llb::{FileAction, State};
use gpufile_model::component::Component;
use gpufile_model::holds;
use gpufile_model::package::PackageFile;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::problem::{Key, Problem};
use gpufile_model::request::Request;
use gpufile_model::resolution::{Resolved, Stack};
use gpufile_oci::ImageConfig;
use itertools::Itertools;

pub use self::builder::{Builder, Task};
pub use self::config::starting_config;
pub use self::vendored::{VENDOR_CONTEXT, VENDOR_FILES, VENDOR_NOTE};

/// Repairing, installing twice, registering and checking add one each.
const MAX_STEP_LAYERS: usize = 5;

pub struct Plan {
    pub filesystem: State,
    pub config: ImageConfig,
    /// The report of the checks, which is also the top layer. Whoever builds the plan must read it.
    pub report: Option<State>,
}

impl Builder<'_> {
    pub fn plan(
        &self,
        request: &Request,
        resolved: &Resolved,
        base_config: &ImageConfig,
    ) -> Result<Plan, Problem> {
        let Resolved { base, stack, distro, toolchain, .. } = resolved;
        let mut config = config::configure(request, resolved, base_config)?;
        let mut history = Vec::new();
        let mut describe = |layer: &str| history.push(format!("gpufile: {layer}"));
        let names = |packages: &[PackageFile]| packages.iter().map(|package| &package.name).join(" ");

        let pulled = self.base(base, stack.platform).with_layers(base_config.layers());
        let mut filesystem = self.repaired(&pulled, base, stack);
        if !stack.repairs.is_empty() {
            describe("use the distro's archived repositories");
        }
        if !distro.before.is_empty() || !stack.remove.is_empty() {
            filesystem = self.install(
                (stack, None),
                &filesystem,
                &distro.before,
                &stack.remove,
                "the distro's packages",
                Key::Base,
            );
            describe(&format!("install {}", names(&distro.before)));
        }
        let mut layers = self.vendor_layers(request, stack);
        layers.extend(self.archive_layers(stack, &layers));
        layers.extend(
            toolchain.iter().flat_map(|toolchain| self.compile_all(stack, &distro.sysroot, toolchain)),
        );
        let holds = holds::of_stack(stack, Component::CUDA.held_by(&config).as_ref());
        if !layers.is_empty() || !stack.setup.links.is_empty() || !holds.is_empty() {
            let joining =
                Task::new(stack.platform, "join layers, because the base has many", Some(Key::Base));
            let parts = self.fitted(&layers, base_config.layers() + MAX_STEP_LAYERS, &joining);
            filesystem = self.register(resolved, &filesystem, &layers, &parts, holds);
            parts.iter().flat_map(|part| &part.descriptions).for_each(|layer| describe(layer));
            describe("register packages");
        }
        if !distro.after.is_empty() {
            let cuda = resolved.resolution().version(Component::CUDA).cloned();
            let cuda = cuda.or_else(|| Component::CUDA.held_by(base_config));
            filesystem = self.install(
                (stack, cuda.as_ref()),
                &filesystem,
                &distro.after,
                &[],
                "the recipe's packages",
                Key::Packages,
            );
            describe(&format!("install {}", names(&distro.after)));
        }
        // An exported cache holds only what the image is made of, so the report joins it.
        let report = self.check_stack(request, resolved, (&filesystem, &config), base_config);
        if let Some(report) = &report {
            filesystem = self.stack(&filesystem, [report.clone()], &verify::task(stack.platform));
            describe("check the image");
        }
        self.check_depth(base_config.layers(), history.len())
            .map_err(|problem| problem.on(stack.platform))?;
        history.iter().for_each(|layer| config.describe_layer(layer));
        Ok(Plan { filesystem, config, report })
    }

    pub fn repaired_base(&self, base: &PinnedImage, stack: &Stack) -> State {
        self.repaired(&self.base(base, stack.platform), base, stack)
    }

    fn repaired(&self, pulled: &State, base: &PinnedImage, stack: &Stack) -> State {
        let writes = stack.repairs.iter().map(|file| self.repair(file, base, stack.platform));
        let folders = stack.repairs.iter().filter_map(|file| Some(file.path.rsplit_once('/')?.0)).unique();
        let writes = writes.chain(folders.map(FileAction::reset_time));
        let task = Task::new(stack.platform, "use the distro's archived repositories", Some(Key::Base));
        pulled.apply(writes, self.step(&task))
    }
}
