//! The builds that a command line names: of one build file, or of all that a compose or bake file has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpufile_llb::Platform;
use serde::Deserialize;

use super::build_flags::{BuildFlags, read};
use super::buildx::{Buildx, Occasion};
use crate::arch::Arch;
use crate::dockerfile::{Kind, gpufile_syntax};
use crate::lock::Build;
use crate::recipe::Recipe;

/// One build file, and the ways in which it is built.
pub struct Project {
    pub file: PathBuf,
    pub occasion: Occasion,
    pub jobs: Vec<Job>,
}

pub struct Job {
    /// Its name and context folder, if a compose or bake file gives them.
    pub baked: Option<(String, PathBuf)>,
    pub build: Build,
}

#[derive(Deserialize)]
struct Definition {
    target: BTreeMap<String, Target>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "kebab-case")]
struct Target {
    context: PathBuf,
    dockerfile: PathBuf,
    dockerfile_inline: Option<String>,
    target: Option<String>,
    args: BTreeMap<String, Option<String>>,
    platforms: Vec<String>,
    contexts: BTreeMap<String, String>,
}

pub fn projects(file: &Path, flags: &BuildFlags, buildx: &Buildx) -> Result<Vec<Project>> {
    let asked = flags.build();
    if !is_bake_file(file, &read(file)?) {
        return Ok(vec![Project::new(file.to_owned(), vec![Job { baked: None, build: asked }])?]);
    }
    let definition: Definition =
        serde_json::from_slice(&buildx.bake_definition(file, asked.target.as_deref())?)?;
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (name, target) in definition.target {
        let path: PathBuf = target.context.join(&target.dockerfile).components().collect();
        anyhow::ensure!(
            target.dockerfile_inline.is_none() && path.is_file(),
            "`{name}` in {} has no build file on this machine for a lock to be beside; name the others with --target",
            file.display()
        );
        let platforms = target.platforms.iter().flat_map(|list| list.split(',')).map(str::parse::<Platform>);
        let platforms =
            platforms.collect::<Result<BTreeSet<_>, _>>().with_context(|| format!("cannot read `{name}`"))?;
        let args = target.args.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let build = Build {
            target: target.target.filter(|target| !target.is_empty()),
            args: args.chain(asked.args.clone()).collect(),
            platforms: if asked.platforms.is_empty() { platforms } else { asked.platforms.clone() },
            contexts: target.contexts.into_keys().chain(asked.contexts.clone()).collect(),
        };
        by_file.entry(path).or_default().push(Job { baked: Some((name, target.context)), build });
    }
    by_file.into_iter().map(|(file, jobs)| Project::new(file, jobs)).collect()
}

fn is_bake_file(path: &Path, data: &[u8]) -> bool {
    let has_services = String::from_utf8_lossy(data)
        .trim_start_matches('\u{feff}')
        .lines()
        .any(|line| line.starts_with("services:") || line.starts_with("include:"));
    has_services || path.extension().is_some_and(|extension| extension == "hcl" || extension == "json")
}

impl Project {
    fn new(file: PathBuf, jobs: Vec<Job>) -> Result<Self> {
        let data = read(&file)?;
        let frontend = gpufile_syntax(&data, Kind::of(file.to_str(), &data));
        // Switches and proxies go to the builder. Each build's own arguments are in the errand.
        let build_args = jobs.iter().flat_map(|job| job.build.args.clone()).collect();
        Ok(Self { occasion: Occasion { file: Some(file.clone()), frontend, build_args }, file, jobs })
    }

    /// Those that `build` names, and a recipe's own.
    pub fn platforms(&self, build: &Build) -> Result<BTreeSet<Platform>> {
        let data = read(&self.file)?;
        let request =
            Recipe::parse(&data).and_then(|recipe| recipe.request(build.target.as_deref(), &build.args));
        let listed =
            request.into_iter().flat_map(|(request, _)| request.contents.platforms).map(Arch::platform);
        Ok(listed.chain(build.platforms.clone()).collect())
    }

    pub fn builds(&self) -> Vec<Build> {
        self.jobs.iter().map(|job| job.build.clone()).collect()
    }
}
