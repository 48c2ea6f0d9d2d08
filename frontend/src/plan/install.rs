//! The only steps that run as the target: the base's own package manager, offline.

use std::collections::BTreeMap;

use gpufile_llb::llb::{Mount, State};
use gpufile_model::component::Component;
use gpufile_model::download::Download;
use gpufile_model::holds::Holds;
use gpufile_model::package::{PackageFile, file_name};
use gpufile_model::problem::Key;
use gpufile_model::protocol::settle::{BEFORE, BINARY};
use gpufile_model::protocol::{Job, RegisterJob, paths, settle};
use gpufile_model::resolution::{Archive, Resolved, Stack};
use gpufile_model::toolkit;
use gpufile_model::version::Version;

use super::builder::{Builder, Task};
use super::config::DEFAULT_PATH;
use super::depth::Part;
use super::layers::{Layer, placed, with_receipts};

const SCRIPT_FOLDER: &str = "/.gpufile/script";

/// The release that a stack installs or adds to.
fn own_cuda(resolved: &Resolved) -> Option<&Version> {
    let rebuilt = resolved.rebuild.as_ref().map(|rebuild| &rebuild.cuda);
    resolved.stack.versions.get(&Component::Cuda).or(rebuilt)
}

impl Builder<'_> {
    /// A folder of checked downloads, by name.
    pub(super) fn fetch(&self, files: BTreeMap<String, Download>, task: &Task) -> State {
        self.online_job(&Job::Fetch(files), task).run(&State::scratch(), self.step(task)).at(paths::OUT)
    }

    /// `cuda` is the release that `onto` has.
    pub(super) fn install(
        &self,
        (stack, cuda): (&Stack, Option<&Version>),
        onto: &State,
        packages: &[PackageFile],
        remove: &[String],
        what: &str,
        key: Key,
    ) -> State {
        let named =
            packages.iter().map(|package| (file_name(&package.name, stack.family), package.download.clone()));
        let named: BTreeMap<_, _> = named.collect();
        let paths: Vec<_> = named.keys().map(|name| format!("{}/{name}", paths::IN_IMAGE_FILES)).collect();
        let task = Task::new(stack.platform, format_args!("install {what}"), Some(key)).in_parts();
        let files = self.fetch(named, &task);
        let mut work = stack.family.install(&paths, remove, stack.omits_documentation).to_string();
        // A base that names NVIDIA's repository can get another series as a dependency.
        if let Some(cuda) = cuda.filter(|_| packages.iter().any(|package| package.name.starts_with("cuda-")))
        {
            work += &toolkit::lead(&toolkit::home(cuda)).code("ldconfig").to_string();
        }
        let script = self.file("install.sh", settle::script(work), &task);
        self.run_as_target(stack, onto, (&script, "install.sh"), &files, &task)
    }

    /// Stacks `parts`, which hold the files of `layers`, on `below`, and makes their packages installed ones.
    pub(super) fn register(
        &self,
        resolved: &Resolved,
        below: &State,
        layers: &[Layer],
        parts: &[Part],
        holds: Holds,
    ) -> State {
        let stack = &resolved.stack;
        let vendor = stack.vendor.iter().map(|package| &package.file.name);
        let names = vendor.chain(stack.own_packages());
        let job = RegisterJob {
            family: stack.family,
            packages: placed(names.map(String::as_str), layers),
            archives: placed(stack.archives.iter().map(Archive::name), layers),
            setup: stack.setup.clone(),
            cuda: own_cuda(resolved).cloned(),
            holds,
        };
        let task = Task::new(stack.platform, format_args!("register {} packages", job.packages.len()), None)
            .in_parts();
        let preparing = Task::new(stack.platform, "prepare the registration", None);
        let prepare = self
            .job(&Job::PrepareRegistration(job), &preparing)
            .mount(paths::INPUT, self.whole_image(below, Mount::read_only));
        let files =
            with_receipts(prepare, layers).run(&State::scratch(), self.step(&preparing)).at(paths::OUT);
        let stacked = self.stack(below, parts.iter().map(|part| part.files.clone()), &task);
        self.run_as_target(stack, &stacked, (&files, paths::REGISTER_SCRIPT), &files, &task)
    }

    fn run_as_target(
        &self,
        stack: &Stack,
        image: &State,
        (folder, script): (&State, &str),
        files: &State,
        task: &Task,
    ) -> State {
        self.command(["/bin/sh".to_owned(), format!("{SCRIPT_FOLDER}/{script}")], &stack.platform.platform())
            .env("PATH", DEFAULT_PATH)
            .mount(SCRIPT_FOLDER, Mount::read_only(folder))
            .mount(paths::IN_IMAGE_FILES, Mount::read_only(files))
            .mount(paths::IN_IMAGE_TEMPORARY, Mount::disposable(&State::scratch()))
            .mount(BINARY, Mount::read_only(&self.own_image).selecting(paths::BINARY))
            .mount(BEFORE, self.whole_image(image, Mount::read_only))
            .run(image, self.step(task))
            .root()
    }
}
