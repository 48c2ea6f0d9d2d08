//! The step that checks an image.

use std::collections::BTreeSet;

use gpufile_llb::llb::{Exec, Mount, State};
use gpufile_model::arch::Arch;
use gpufile_model::catalog::may_be_archived;
use gpufile_model::checks::{Blame, Settings};
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::protocol::{Job, VerifyJob, paths};
use gpufile_model::request::Request;
use gpufile_model::resolution::Resolved;
use gpufile_oci::ImageConfig;

use super::builder::{Builder, Task};
use super::config::starting_config;

impl Builder<'_> {
    /// The report on any image.
    pub fn check_image(&self, image: &State, config: &ImageConfig, platform: Arch) -> State {
        let job = VerifyJob { settings: Settings::of(&starting_config(config, None), platform), blame: None };
        self.check(job, &image.clone().with_layers(config.layers()), |command| command)
    }

    /// The report on a stack, unless that is only a repaired base.
    pub(super) fn check_stack(
        &self,
        request: &Request,
        resolved: &Resolved,
        (filesystem, config): (&State, &ImageConfig),
        base_config: &ImageConfig,
    ) -> Option<State> {
        let (contents, platform) = (&request.contents, resolved.stack.platform);
        let asks_nothing = contents.components.is_empty()
            && contents.packages.is_empty()
            && request.env.is_empty()
            && contents.flavor != Flavor::Devel;
        let is_for_repairs = !resolved.stack.repairs.is_empty() || may_be_archived(&request.base);
        if asks_nothing && is_for_repairs && resolved.rebuild.is_none() {
            return None;
        }
        let blame = Blame {
            base: Settings::of(&starting_config(base_config, None), platform).into(),
            original: original(request, resolved, base_config),
        };
        let asked = self.asked(request, &resolved.stack, config);
        let settings = Settings { asked, ..Settings::of(config, platform) };
        let job = VerifyJob { settings, blame: Some(blame) };
        let base = self.base(&resolved.base, platform).with_layers(base_config.layers());
        let base = self.whole_image(&base, Mount::read_only);
        Some(self.check(job, filesystem, |command| command.mount(paths::BASE_MOUNT, base)))
    }

    fn check(&self, job: VerifyJob, image: &State, add_mounts: impl FnOnce(Exec) -> Exec) -> State {
        let task = task(job.settings.platform);
        let command =
            self.job(&Job::Verify(job), &task).mount(paths::INPUT, self.whole_image(image, Mount::read_only));
        add_mounts(command).run(&State::scratch(), self.step(&task)).at(paths::OUT)
    }
}

pub(super) fn task(platform: Arch) -> Task {
    Task::new(platform, "check the image", None).in_parts()
}

/// NVIDIA never published an image made of another distro's packages.
fn original(request: &Request, resolved: &Resolved, pulled: &ImageConfig) -> BTreeSet<Option<Component>> {
    let is_faithful = resolved.stack.vendor.iter().all(|package| package.borrowed.is_none());
    let Some(rebuild) = resolved.rebuild.as_ref().filter(|_| is_faithful) else { return BTreeSet::new() };
    let brought = rebuild.packages.iter().map(|package| Component::owning(&package.name));
    let stated = Component::all_held_by(&starting_config(pulled, Some(rebuild))).into_keys();
    let adds_nothing = request.contents.packages.is_empty() && request.contents.components.is_empty();
    let distro = adds_nothing.then_some(None);
    brought.chain(stated).map(Some).chain(distro).collect()
}
