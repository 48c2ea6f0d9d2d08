//! The builds that a command line names: of one build file, or of all that a compose or bake file has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpufile_model::dockerfile::{Kind, gpufile_syntax};
use gpufile_model::lock::Build;
use gpufile_oci::Platform;

use crate::bake;
use crate::build_flags::{BuildFlags, read};
use crate::buildx::{BuildInvocation, SYNTAX_ARGUMENT};

/// One build file, and the ways in which it is built.
pub struct Project {
    pub invocation: BuildInvocation,
    pub jobs: Vec<Job>,
}

pub struct Job {
    /// Its name and context folder, if a compose or bake file gives them.
    pub baked: Option<(String, PathBuf)>,
    pub build: Build,
}

pub fn projects(file: &Path, flags: &BuildFlags) -> Result<Vec<Project>> {
    let asked = flags.build();
    let Some(targets) = bake::targets(file, &read(file)?, asked.target.as_deref())? else {
        return Ok(vec![Project::new(file.to_owned(), vec![Job { baked: None, build: asked }])?]);
    };
    ensure!(!targets.is_empty(), "{} builds nothing", file.display());
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (name, target) in targets {
        let path = as_docker_finds(target.context.join(&target.dockerfile).components().collect());
        ensure!(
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
        // One request has one frontend and one set of switches.
        let is_switch =
            |(name, _): &(String, String)| name.starts_with("GPUFILE_") || name == SYNTAX_ARGUMENT;
        let switches: Vec<_> = build.args.clone().into_iter().filter(is_switch).collect();
        by_file.entry((path, switches)).or_default().push(Job { baked: Some((name, target.context)), build });
    }
    by_file.into_iter().map(|((file, _), jobs)| Project::new(file, jobs)).collect()
}

/// Docker takes `dockerfile` where there is no `Dockerfile`.
fn as_docker_finds(path: PathBuf) -> PathBuf {
    if path.ends_with("Dockerfile") && !path.exists() { path.with_file_name("dockerfile") } else { path }
}

fn steers_the_builder(argument: &str) -> bool {
    argument.starts_with("GPUFILE_")
        || argument.starts_with("BUILDKIT_")
        || argument.to_lowercase().ends_with("_proxy")
        || argument == "SOURCE_DATE_EPOCH"
}

impl Project {
    fn new(file: PathBuf, jobs: Vec<Job>) -> Result<Self> {
        let data = read(&file)?;
        let frontend = gpufile_syntax(&data, Kind::of(file.to_str(), &data));
        // Each build's own arguments are in the request: together they may not fit on a command line.
        let args = jobs.iter().flat_map(|job| job.build.args.clone());
        let build_args = args.filter(|(name, _)| steers_the_builder(name)).collect();
        Ok(Self { invocation: BuildInvocation { file, frontend, build_args }, jobs })
    }

    pub fn builds(&self) -> Vec<Build> {
        self.jobs.iter().map(|job| job.build.clone()).collect()
    }
}
