//! The steps that resolve. Each leaves an [`gpufile_model::protocol::Outcome`].

use std::collections::BTreeMap;

use gpufile_llb::llb::{Exec, Mount, Sharing, State};
use gpufile_model::arch::Arch;
use gpufile_model::download::LoginImage;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::protocol::{DistroQuery, Job, LISTED_IMAGE_VARIABLE, SelectJob, ToolchainJob, paths};
use gpufile_model::request_error::Key;
use gpufile_model::resolution::Toolchain;

use super::compile::assemble_toolchain;
use super::mount::whole_image;
use super::online::{mirrors, online_job, with_logins};
use super::planner::{Planner, Task};

pub fn select(planner: &Planner, job: &SelectJob, bases: &BTreeMap<Arch, PinnedImage>) -> State {
    let task = Task::new("resolve", "choose versions", None);
    // A cache of its own, because resolving afresh empties a step's caches.
    let mut command = resolving_job(planner, &Job::Select(job.clone()), &task)
        .mount(paths::DOWNLOADS, planner.cache("vendor-indexes", Sharing::Shared));
    for (&arch, base) in bases {
        command = command
            .mount(paths::base(arch), whole_image(planner, &planner.base(base, arch), Mount::read_only));
    }
    command.run(&State::scratch(), planner.step(&task)).at(paths::OUT)
}

pub fn list_toolchain(planner: &Planner, job: &ToolchainJob) -> State {
    let task = Task::new("toolchain", "list packages", None);
    // It is Debian's, with at most a site's few changes, so its mount needs no care.
    let image = planner.image(&job.image, &job.platform.platform(), None).with_layers(1);
    let command = listing(
        planner,
        &Job::ListToolchain(job.clone()),
        &image,
        LoginImage { image: job.image.clone(), platform: job.platform },
        &format!("toolchain/{}", job.platform),
        &task,
    );
    command.run(&image, planner.step(&task)).at(paths::OUT)
}

/// The tools that list rpms. Their packages are pinned, so a cached step is never stale.
pub fn dnf(planner: &Planner, toolchain: &Toolchain) -> State {
    let planner = &planner.with_cache_bust(None);
    // No package script has run, so each listing would compile Python's modules anew.
    // A failure is left for the listing to explain.
    let command =
        planner.command(["/bin/sh", "-c", "python3 -c 'import dnf' || true"], &planner.daemon().platform);
    let task = Task::new("toolchain", "prepare dnf", None);
    command.run(&assemble_toolchain(planner, toolchain, "dnf"), planner.step(&task)).root()
}

/// `repaired` is `base` with its repairs, and `tools` has the package manager.
pub fn list_distro(
    planner: &Planner,
    needs: &DistroQuery,
    base: &PinnedImage,
    repaired: &State,
    tools: &State,
) -> State {
    let arch = needs.platform;
    let task = Task::new(arch, format_args!("list packages of {}", needs.distro), Some(Key::Base));
    let name = LoginImage { image: base.clone(), platform: arch };
    let indexes = format!("{}/{arch}", needs.distro);
    let command = listing(planner, &Job::ListDistro(needs.clone()), repaired, name, &indexes, &task);
    command.run(tools, planner.step(&task)).at(paths::OUT)
}

/// rpm writes to a database even to read it, so the image is not mounted read-only.
fn listing(
    planner: &Planner,
    job: &Job,
    image: &State,
    name: LoginImage,
    indexes: &str,
    task: &Task,
) -> Exec {
    let mut command = resolving_job(planner, job, task);
    if planner.ignores_cache() {
        // The daemon empties such a step's caches. That would lose every download, and a download that was
        // cancelled could not start again: it keeps a reference to the cache that it had.
        command = command.mount(paths::DOWNLOADS, planner.cache("fresh-listings", Sharing::Shared));
    }
    with_logins(planner, command, 0, image)
        .env(LISTED_IMAGE_VARIABLE, serde_json::to_string(&name).expect("it has only text keys"))
        .mount(paths::INPUT, whole_image(planner, image, Mount::disposable))
        .mount(paths::INDEXES, planner.cache(&format!("indexes/{indexes}"), Sharing::Locked))
}

/// Another mirror may offer other versions, so here the mirrors are part of the cache key. So is
/// whether there is a proxy, which may know a host that was passed over.
fn resolving_job(planner: &Planner, job: &Job, task: &Task) -> Exec {
    let command =
        online_job(planner, job, task).env("GPUFILE_MIRROR", mirrors(planner.options()).to_string());
    command.env("IS_PROXIED", planner.options().exec.proxy.is_some().to_string())
}
