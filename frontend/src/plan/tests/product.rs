//! Plans a recipe as a locked build does. The tests beside this file know only text, JSON and LLB.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpufile_llb::docker::Options;
use gpufile_llb::gateway::Inputs;
use gpufile_llb::llb::{Image, Step};
use gpufile_llb::{Platform, SourceFile};
use gpufile_model::arch::Arch;
use gpufile_model::lock::{Lock, LockKey};
use gpufile_model::recipe::Recipe;
use serde_json::{Value, json};

use super::graph::Graph;
use crate::plan::{self, Daemon, Planner, SourceMap};

/// The name of the step that stands for the frontend's own image.
pub const OWN_IMAGE: &str = "gpufile";
const LOCKS: &str = "src/plan/tests/locks";

/// All that a plan depends on. The builder is always amd64.
#[derive(Clone)]
pub struct Case {
    pub recipe: String,
    pub lock: Value,
    pub target: Option<String>,
    pub platform: Platform,
    /// As the daemon passes them.
    pub options: BTreeMap<String, String>,
    pub own_image: &'static str,
    pub base_layers: usize,
    pub is_classic_store: bool,
}

pub struct Planned {
    pub graph: Graph,
    pub config: Value,
}

fn in_package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(in_package(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
}

pub fn example_names() -> Vec<String> {
    let folders = fs::read_dir(in_package("../examples")).unwrap();
    let mut names: Vec<_> =
        folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A stored lock's text, and that of the same lock once it has been read and written.
pub fn stored_and_rewritten(name: &str) -> [String; 2] {
    let stored = read(&format!("{LOCKS}/{name}.lock"));
    let rewritten = Lock::parse(name, stored.as_bytes()).unwrap().to_text();
    [stored, rewritten]
}

impl Case {
    pub fn example(name: &str) -> Self {
        Self::new(read(&format!("../examples/{name}/gpufile.yaml")), name)
    }

    /// A recipe with every component, and a package.
    pub fn whole_stack() -> Self {
        Self::fixture("whole-stack")
    }

    /// A recipe that is kept beside its lock.
    pub fn fixture(name: &str) -> Self {
        Self::new(read(&format!("{LOCKS}/{name}.yaml")), name)
    }

    /// With the arguments that the lock was made with.
    fn new(recipe: String, lock_name: &str) -> Self {
        let lock: Value = read(&format!("{LOCKS}/{lock_name}.lock")).parse().unwrap();
        let arguments = lock["builds"][0]["args"].as_object().into_iter().flatten();
        let options = arguments
            .map(|(name, value)| (format!("build-arg:{name}"), value.as_str().unwrap().to_owned()))
            .collect();
        Self {
            recipe,
            lock,
            target: None,
            platform: Arch::Amd64.platform(),
            options,
            own_image: "docker.io/library/gpufile:1",
            base_layers: 1,
            is_classic_store: false,
        }
    }

    pub fn with_option(mut self, key: &str, value: &str) -> Self {
        self.options.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Each target, on each platform that it lists or else on the builder's.
    pub fn every_build(&self) -> Vec<Self> {
        let recipe = Recipe::parse(self.recipe.as_bytes()).unwrap();
        let options = Options::parse(self.options.clone()).unwrap();
        let mut builds = Vec::new();
        for target in recipe.buildable() {
            let (request, _) = recipe.request(target, &options.build_args).unwrap();
            let mut platforms = request.requirements.platforms;
            if platforms.is_empty() {
                platforms.insert(Arch::Amd64);
            }
            for arch in platforms {
                builds.push(Self {
                    target: target.map(Into::into),
                    platform: arch.platform(),
                    ..self.clone()
                });
            }
        }
        builds
    }

    pub fn plan(&self) -> Planned {
        let native = Arch::Amd64.platform();
        let options = Options::parse(self.options.clone()).unwrap();
        let recipe = Recipe::parse(self.recipe.as_bytes()).unwrap();
        let (request, lines) = recipe.request(self.target.as_deref(), &options.build_args).unwrap();

        let lock = Lock::parse("gpufile.lock", self.lock.to_string().as_bytes()).unwrap();
        let lock_key = LockKey::new(&request.base, Some(&request.requirements), &self.platform);
        let pins = &lock.covering(&lock_key).unwrap().pins;
        pins.satisfies(&lock_key).unwrap();
        let resolved = lock.resolved(pins, &native).unwrap().unwrap();

        let inputs = Inputs::default();
        let own_image = Image::new(self.own_image, &native).state(Step::named(OWN_IMAGE));
        let daemon =
            Daemon { platform: native, can_merge: !self.is_classic_store, can_choose_cache_keys: true };
        let file = Arc::new(SourceFile { name: "gpufile.yaml".into(), data: self.recipe.clone().into() });
        let planner =
            Planner::new(daemon, own_image, &options, &inputs).with_source_map(SourceMap::new(&file, lines));
        let base = serde_json::from_value(self.base_config()).unwrap();
        let plan = plan::image(&planner, &request, &resolved, &base).unwrap();
        Planned { graph: Graph::of(&plan.filesystem.definition()), config: json!(plan.config) }
    }

    /// Like that of a distro's image. A lock does not hold it.
    fn base_config(&self) -> Value {
        let platform = self.platform.to_string();
        let (os, architecture) = platform.split_once('/').unwrap();
        json!({
            "os": os,
            "architecture": architecture,
            "config": { "Env": ["LANG=C.UTF-8"], "Cmd": ["bash"] },
            "rootfs": { "diff_ids": vec!["layer"; self.base_layers] },
        })
    }
}
