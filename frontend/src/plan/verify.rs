//! The step that checks an image.

use std::collections::BTreeSet;

use gpufile_llb::llb::{Mount, State};
use gpufile_model::arch::Arch;
use gpufile_model::catalog::may_be_archived;
use gpufile_model::checks::{Baseline, Settings};
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::protocol::{Job, VerifyJob, paths};
use gpufile_model::request::Request;
use gpufile_model::resolution::Resolved;
use gpufile_oci::ImageConfig;

use super::asked::asked;
use super::config::starting_config;
use super::mount::whole_image;
use super::planner::{Planner, Task};

/// The report on any image.
pub fn check_image(planner: &Planner, image: &State, config: &ImageConfig, platform: Arch) -> State {
    let job = VerifyJob { settings: Settings::of(&starting_config(config, None), platform), baseline: None };
    check(planner, job, &image.clone().with_layers(config.layers()), None)
}

/// The report on a stack, unless that is only a repaired base.
pub fn check_recipe_image(
    planner: &Planner,
    request: &Request,
    resolved: &Resolved,
    filesystem: &State,
    config: &ImageConfig,
    base_config: &ImageConfig,
) -> Option<State> {
    let (requirements, platform) = (&request.requirements, resolved.selection.platform);
    let asks_nothing = requirements.components.is_empty()
        && requirements.packages.is_empty()
        && request.env.is_empty()
        && requirements.flavor != Flavor::Devel;
    let is_for_repairs = !resolved.selection.source_overrides.is_empty() || may_be_archived(&request.base);
    if asks_nothing && is_for_repairs && resolved.rebuild.is_none() {
        return None;
    }
    let baseline = Baseline {
        base: Settings::of(&starting_config(base_config, None), platform).into(),
        original: original(request, resolved, base_config),
    };
    let asked = asked(request, planner.source_map(), &resolved.selection, config);
    let settings = Settings { asked, ..Settings::of(config, platform) };
    let job = VerifyJob { settings, baseline: Some(baseline) };
    let base = planner.base(&resolved.base, platform).with_layers(base_config.layers());
    Some(check(planner, job, filesystem, Some(&base)))
}

fn check(planner: &Planner, job: VerifyJob, image: &State, base: Option<&State>) -> State {
    let task = task(job.settings.platform);
    let mut command = planner
        .job(&Job::Verify(job), &task)
        .mount(paths::INPUT, whole_image(planner, image, Mount::read_only));
    if let Some(base) = base {
        command = command.mount(paths::BASE_MOUNT, whole_image(planner, base, Mount::read_only));
    }
    command.run(&State::scratch(), planner.step(&task)).at(paths::OUT)
}

pub fn task(platform: Arch) -> Task {
    Task::new(platform, "check the image", None).in_parts()
}

/// The components that are as NVIDIA published them, with `None` for the distro's part.
fn original(request: &Request, resolved: &Resolved, pulled: &ImageConfig) -> BTreeSet<Option<Component>> {
    let Some(rebuild) = &resolved.rebuild else { return BTreeSet::new() };
    // NVIDIA never published an image made of another distro's packages.
    if resolved.selection.nvidia.iter().any(|package| package.converted_from_rpm.is_some()) {
        return BTreeSet::new();
    }
    let brought = rebuild.packages.iter().map(|package| Component::owning(&package.name));
    let stated = Component::versions_in(&starting_config(pulled, Some(rebuild))).into_keys();
    let adds_nothing = request.requirements.packages.is_empty() && request.requirements.components.is_empty();
    let distro = adds_nothing.then_some(None);
    brought.chain(stated).map(Some).chain(distro).collect()
}
