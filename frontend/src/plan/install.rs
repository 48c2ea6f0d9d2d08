//! The only steps that run as the target: the base's own package manager, offline.

use std::collections::BTreeMap;

use gpufile_llb::llb::{Mount, State};
use gpufile_model::holds::Holds;
use gpufile_model::package::{PackageFile, file_name};
use gpufile_model::protocol::normalize::{BEFORE, BINARY};
use gpufile_model::protocol::{Job, RegisterJob, normalize, paths};
use gpufile_model::request_error::Key;
use gpufile_model::resolution::{Archive, Resolved, Selection};
use gpufile_model::toolkit;
use gpufile_model::version::Version;

use super::config::DEFAULT_PATH;
use super::cuda;
use super::depth::Part;
use super::layers::{Layer, placed, with_manifests};
use super::mount::whole_image;
use super::online::fetch;
use super::planner::{Planner, Task};

const SCRIPT_FOLDER: &str = "/.gpufile/script";

/// One run of the package manager on whole packages.
pub struct Transaction<'a> {
    /// What the progress calls it.
    pub what: &'a str,
    pub key: Key,
    pub install: &'a [PackageFile],
    pub remove: &'a [String],
    /// The release that must stay the image's default.
    pub cuda: Option<Version>,
}

pub fn install(planner: &Planner, selection: &Selection, onto: &State, transaction: Transaction) -> State {
    let Transaction { what, key, install, remove, cuda } = transaction;
    let named =
        install.iter().map(|package| (file_name(&package.name, selection.family), package.download.clone()));
    let named: BTreeMap<_, _> = named.collect();
    let paths: Vec<_> = named.keys().map(|name| format!("{}/{name}", paths::IN_IMAGE_FILES)).collect();
    let task = Task::new(selection.platform, format_args!("install {what}"), Some(key)).in_parts();
    let files = fetch(planner, named, &task);
    let mut work = selection.family.install(&paths, remove, selection.omits_documentation).to_string();
    // A base that names NVIDIA's repository can get another series as a dependency.
    if let Some(cuda) = &cuda
        && install.iter().any(|package| package.name.starts_with("cuda-"))
    {
        work += &toolkit::lead(&toolkit::home(cuda)).code("ldconfig").to_string();
    }
    let scripts = task.file("install.sh", normalize::script(work));
    run_as_target(planner, selection, onto, &scripts, "install.sh", &files, &task)
}

/// Stacks `parts`, which hold the files of `layers`, on `below`, and makes their packages installed ones.
pub fn register(
    planner: &Planner,
    resolved: &Resolved,
    below: &State,
    layers: &[Layer],
    parts: &[Part],
    holds: Holds,
) -> State {
    let selection = &resolved.selection;
    let nvidia = selection.nvidia.iter().map(|package| &package.file.name);
    let names = nvidia.chain(selection.own_packages());
    let job = RegisterJob {
        family: selection.family,
        packages: placed(names.map(String::as_str), layers),
        archives: placed(selection.archives.iter().map(Archive::name), layers),
        setup: selection.setup.clone(),
        cuda: cuda::managed(resolved).cloned(),
        holds,
    };
    let task = Task::new(selection.platform, format_args!("register {} packages", job.packages.len()), None)
        .in_parts();
    let preparing = Task::new(selection.platform, "prepare the registration", None);
    let prepare = planner
        .job(&Job::PrepareRegistration(job), &preparing)
        .mount(paths::INPUT, whole_image(planner, below, Mount::read_only));
    let files =
        with_manifests(prepare, layers).run(&State::scratch(), planner.step(&preparing)).at(paths::OUT);
    let stacked = planner.merge_layers(below, parts.iter().map(|part| part.files.clone()), &task);
    run_as_target(planner, selection, &stacked, &files, paths::REGISTER_SCRIPT, &files, &task)
}

/// Runs `script` of `folder` in `image`, with `files` at hand.
fn run_as_target(
    planner: &Planner,
    selection: &Selection,
    image: &State,
    folder: &State,
    script: &str,
    files: &State,
    task: &Task,
) -> State {
    planner
        .command(["/bin/sh".to_owned(), format!("{SCRIPT_FOLDER}/{script}")], &selection.platform.platform())
        .env("PATH", DEFAULT_PATH)
        .mount(SCRIPT_FOLDER, Mount::read_only(folder))
        .mount(paths::IN_IMAGE_FILES, Mount::read_only(files))
        .mount(paths::IN_IMAGE_TEMPORARY, Mount::disposable(&State::scratch()))
        .mount(BINARY, planner.own(paths::BINARY))
        .mount(BEFORE, whole_image(planner, image, Mount::read_only))
        .run(image, planner.step(task))
        .root()
}
