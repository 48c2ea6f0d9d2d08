//! The kinds of step that every plan is made of.

use std::fmt::Display;
use std::time::SystemTime;

use gpufile_llb::docker::{NamedContext, Options};
use gpufile_llb::gateway::Inputs;
use gpufile_llb::llb::{CacheKey, Exec, FileAction, Image, Mount, Network, Sharing, State, Step};
use gpufile_model::arch::Arch;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::protocol::{Job, paths};
use gpufile_model::request_error::Key;
use gpufile_oci::Platform;

use super::source_map::SourceMap;

/// What a plan depends on of the daemon that will solve it.
#[derive(Clone)]
pub struct Daemon {
    pub platform: Platform,
    pub can_merge: bool,
    pub can_choose_cache_keys: bool,
}

/// Makes single steps for one daemon and one build's options.
#[derive(Clone)]
pub struct Planner<'a> {
    daemon: Daemon,
    /// The frontend's own image, which has our binary and the site settings.
    own_image: State,
    options: &'a Options,
    inputs: &'a Inputs,
    source_map: SourceMap,
    ignores_cache: bool,
    cache_bust: Option<SystemTime>,
}

/// What the user sees of a step: its name, and the part of the recipe to blame if it fails.
pub struct Task {
    name: String,
    key: Option<Key>,
    has_parts: bool,
}

impl Task {
    pub fn new(scope: impl Display, action: impl Display, key: Option<Key>) -> Self {
        Self { name: format!("[{scope}] {action}"), key, has_parts: false }
    }

    /// For a task of several steps in a row, which then share one line of the progress.
    pub fn in_parts(self) -> Self {
        Self { has_parts: true, ..self }
    }

    /// A folder with one file that the task reads.
    pub(super) fn file(&self, name: &str, contents: impl Into<Vec<u8>>) -> State {
        let step = Step::named(format!("{}: write {name}", self.name)).in_group("job files", "").quiet();
        State::scratch().apply([FileAction::write(name, 0o644, contents)], step)
    }
}

impl<'a> Planner<'a> {
    pub fn new(daemon: Daemon, own_image: State, options: &'a Options, inputs: &'a Inputs) -> Self {
        let (source_map, ignores_cache) = (SourceMap::default(), options.ignores_cache(""));
        Self { daemon, own_image, options, inputs, source_map, ignores_cache, cache_bust: None }
    }

    /// `stage` is the name that `--no-cache-filter` knows the steps by.
    pub fn for_stage(&self, stage: Option<&str>) -> Self {
        Self { ignores_cache: self.options.ignores_cache(stage.unwrap_or_default()), ..self.clone() }
    }

    pub fn with_source_map(&self, source_map: SourceMap) -> Self {
        Self { source_map, ..self.clone() }
    }

    /// Its steps replace what is cached for them, and start with empty cache mounts.
    pub fn ignoring_cache(&self) -> Self {
        Self { ignores_cache: true, ..self.clone() }
    }

    /// Its commands run anew for each `time`, and leave the cache and the cache mounts as they are.
    pub fn with_cache_bust(&self, time: Option<SystemTime>) -> Self {
        Self { cache_bust: time, ..self.clone() }
    }

    pub fn daemon(&self) -> &Daemon {
        &self.daemon
    }

    pub fn source_map(&self) -> &SourceMap {
        &self.source_map
    }

    pub fn ignores_cache(&self) -> bool {
        self.ignores_cache
    }

    pub(super) fn options(&self) -> &Options {
        self.options
    }

    /// A context that cannot be read has stopped the build before anything is planned.
    pub(super) fn named_context(&self, name: &str, platform: &Platform) -> Option<NamedContext<'a>> {
        NamedContext::find(self.inputs, self.options, name, platform).ok().flatten()
    }

    pub fn step(&self, task: &Task) -> Step {
        let location = task.key.as_ref().and_then(|key| self.source_map.location(key));
        let step = Step::named(&task.name).at(location).ignoring_cache(self.ignores_cache);
        if task.has_parts { step.in_group(&task.name, &self.source_map.progress_scope()) } else { step }
    }

    /// From its registry.
    pub fn pull(&self, image: &PinnedImage, platform: &Platform, key: Option<Key>) -> State {
        let location = key.and_then(|key| self.source_map.location(&key));
        let step = Step::named(format!("[{platform}] pull {}", image.name)).at(location);
        Image::new(&image.reference(), platform).resolve_mode(self.options.resolve_mode).state(step)
    }

    /// From the context of its name, or else from its registry.
    pub fn image(&self, image: &PinnedImage, platform: &Platform, key: Option<Key>) -> State {
        match self.named_context(&image.reference(), platform) {
            Some(context) => context.state(),
            None => self.pull(image, platform, key),
        }
    }

    pub(super) fn base(&self, base: &PinnedImage, arch: Arch) -> State {
        self.image(base, &arch.platform(), Some(Key::Base))
    }

    /// One path of the frontend's own image.
    pub(super) fn own(&self, path: &str) -> Mount {
        Mount::read_only(&self.own_image).selecting(path)
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl Into<String>>, platform: &Platform) -> Exec {
        let command = Exec::new(args, platform).settings(&self.options.exec).network(Network::None);
        match self.cache_bust {
            Some(time) => command.env("OCCASION", format!("{time:?}")),
            None => command,
        }
    }

    /// Our binary doing a job, natively and offline, with an empty [`paths::OUT`].
    pub(super) fn job(&self, job: &Job, task: &Task) -> Exec {
        let json = serde_json::to_vec(job).expect("jobs have only text keys");
        self.command([paths::BINARY, "step", job.into()], &self.daemon.platform)
            .mount(paths::BINARY, self.own(paths::BINARY))
            .mount(paths::JOB_FOLDER, Mount::read_only(&task.file(paths::JOB_FILE, json)))
            .mount(paths::OUT, Mount::output(&State::scratch()))
            .mount(paths::TEMPORARY, Mount::disposable(&State::scratch()))
    }

    pub(super) fn cache(&self, name: &str, sharing: Sharing) -> Mount {
        Mount::cache(self.options.cache_mount_id(&format!("gpufile/{name}")), sharing)
    }

    pub(super) fn cache_key(&self, preferred: CacheKey) -> CacheKey {
        if self.daemon.can_choose_cache_keys { preferred } else { CacheKey::Automatic }
    }

    /// Layers on top of `bottom`: merged or, where the daemon has merging off, copied.
    pub(super) fn merge_layers(
        &self,
        bottom: &State,
        layers: impl IntoIterator<Item = State>,
        task: &Task,
    ) -> State {
        if self.daemon.can_merge {
            let all: Vec<_> = [bottom.clone()].into_iter().chain(layers).collect();
            return State::merge(&all, self.step(task));
        }
        layers.into_iter().fold(bottom.clone(), |below, layer| {
            below.apply([FileAction::copy(&layer, "/", "/")], self.step(task))
        })
    }
}
