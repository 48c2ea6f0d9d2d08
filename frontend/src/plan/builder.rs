//! The builder at hand, and the kinds of step that every plan is made of.

use std::sync::Arc;
use std::time::SystemTime;

use gpufile_llb::docker::{NamedContext, Options};
use gpufile_llb::gateway::Inputs;
use gpufile_llb::llb::{CacheKey, Exec, FileAction, Image, Mount, Network, Sharing, State, Step};
use gpufile_llb::{Location, SourceFile};
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::problem::Key;
use gpufile_model::protocol::{Job, paths};
use gpufile_model::recipe::Lines;
use gpufile_oci::Platform;

#[derive(Clone)]
pub struct Builder<'a> {
    /// The frontend's own image, which has our binary and the site settings.
    pub own_image: State,
    pub platform: Platform,
    pub can_merge: bool,
    pub can_choose_cache_keys: bool,
    pub ignore_cache: bool,
    /// If given, commands run anew for this occasion.
    pub occasion: Option<SystemTime>,
    pub options: &'a Options,
    pub inputs: &'a Inputs,
    pub vendor: Option<NamedContext<'a>>,
    pub recipe: Arc<SourceFile>,
    pub lines: &'a Lines,
}

/// What the user sees of a step: its name, and the part of the recipe to blame if it fails.
pub struct Task {
    name: String,
    key: Option<Key>,
    has_parts: bool,
}

impl Task {
    pub fn new(scope: impl std::fmt::Display, action: impl std::fmt::Display, key: Option<Key>) -> Self {
        Self { name: format!("[{scope}] {action}"), key, has_parts: false }
    }

    /// For a task of several steps in a row, which then share one line of the progress.
    pub fn in_parts(self) -> Self {
        Self { has_parts: true, ..self }
    }
}

impl Builder<'_> {
    pub fn location(&self, key: &Key) -> Option<Location> {
        self.lines.get(key).map(|&line| self.recipe.line(line))
    }

    pub fn step(&self, task: &Task) -> Step {
        let location = task.key.as_ref().and_then(|key| self.location(key));
        let step = Step::named(&task.name).at(location).ignoring_cache(self.ignore_cache);
        // Two stacks of one build can have tasks of one name, but come from different lines.
        if task.has_parts { step.in_group(&task.name, &format!("{:?}", self.lines)) } else { step }
    }

    pub fn image(&self, image: &PinnedImage, platform: &Platform, key: Option<Key>) -> State {
        // One that cannot be read has already failed its look-up.
        if let Ok(Some(context)) = NamedContext::find(self.inputs, self.options, &image.reference(), platform)
        {
            return context.state();
        }
        let step = Step::named(format!("[{platform}] pull {}", image.name))
            .at(key.and_then(|key| self.location(&key)));
        Image::new(&image.reference(), platform).resolve_mode(self.options.resolve_mode).state(step)
    }

    /// A folder with one file that a task reads.
    pub fn file(&self, name: &str, contents: impl Into<Vec<u8>>, task: &Task) -> State {
        let step = Step::named(format!("{}: write {name}", task.name)).in_group("job files", "").quiet();
        State::scratch().apply([FileAction::write(name, 0o644, contents)], step)
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl Into<String>>, platform: &Platform) -> Exec {
        let command = Exec::new(args, platform).settings(&self.options.exec).network(Network::None);
        self.occasion.iter().fold(command, |command, time| command.env("OCCASION", format!("{time:?}")))
    }

    /// Our binary doing a job, natively and offline, with an empty [`paths::OUT`].
    pub fn job(&self, job: &Job, task: &Task) -> Exec {
        let json = serde_json::to_vec(job).expect("jobs have only text keys");
        self.with_vendored_files(self.command([paths::BINARY, "step", job.into()], &self.platform), job)
            .mount(paths::BINARY, Mount::read_only(&self.own_image).selecting(paths::BINARY))
            .mount(paths::JOB_FOLDER, Mount::read_only(&self.file(paths::JOB_FILE, json, task)))
            .mount(paths::OUT, Mount::output(&State::scratch()))
            .mount(paths::TEMPORARY, Mount::disposable(&State::scratch()))
    }

    pub fn cache(&self, name: &str, sharing: Sharing) -> Mount {
        Mount::cache(self.options.cache_mount_id(&format!("gpufile/{name}")), sharing)
    }

    pub fn cache_key(&self, preferred: CacheKey) -> CacheKey {
        if self.can_choose_cache_keys { preferred } else { CacheKey::Automatic }
    }

    /// Layers on top of `bottom`: merged or, where the daemon has merging off, copied.
    pub fn stack(&self, bottom: &State, layers: impl IntoIterator<Item = State>, task: &Task) -> State {
        if self.can_merge {
            return State::merge(
                &[bottom.clone()].into_iter().chain(layers).collect::<Vec<_>>(),
                self.step(task),
            );
        }
        layers.into_iter().fold(bottom.clone(), |below, layer| {
            below.apply([FileAction::copy(&layer, "/", "/")], self.step(task))
        })
    }
}
