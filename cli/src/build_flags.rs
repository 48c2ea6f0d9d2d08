//! What every command that takes a build file shares.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::dockerfile::{Kind, MAX_BYTES, RECIPE_FILE};
use gpufile_model::lock;
use gpufile_model::lock::{Build, Lock, ParsedBuildFile};
use gpufile_model::recipe::Recipe;
use gpufile_oci::Platform;
use itertools::Itertools;

#[derive(clap::Args)]
pub struct BuildFlags {
    /// One of the recipe's targets, in place of its top level, or a Dockerfile's stage
    #[arg(long)]
    pub target: Option<String>,
    /// A value for one of the recipe's `args`, or an `ARG`; a bare NAME takes it from the environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    build_arg: Vec<String>,
    /// The platforms that would be built; versions must agree across these and the recipe's
    #[arg(long, value_delimiter = ',')]
    pub platform: Vec<Platform>,
    /// An image that the build supplies itself, and that no lock has to cover
    #[arg(long, value_name = "NAME[=VALUE]")]
    build_context: Vec<String>,
}

impl BuildFlags {
    pub fn build_args(&self) -> BTreeMap<String, String> {
        let read = |arg: &String| match arg.split_once('=') {
            Some((name, value)) => Some((name.to_owned(), value.to_owned())),
            None => Some((arg.clone(), std::env::var(arg).ok()?)),
        };
        self.build_arg.iter().filter_map(read).collect()
    }

    /// The platforms, where they are for a recipe or a tag. A Dockerfile may have any.
    pub fn arches(&self) -> Result<Vec<Arch>> {
        self.platform.iter().map(Arch::try_from).try_collect().map_err(Error::msg)
    }

    pub fn build(&self) -> Build {
        Build {
            target: self.target.clone(),
            args: self.build_args(),
            platforms: self.platform.iter().cloned().collect(),
            contexts: self
                .build_context
                .iter()
                .filter_map(|flag| flag.split('=').next())
                .map(Into::into)
                .collect(),
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_up_to(path, MAX_BYTES)
}

/// A build file, parsed once.
pub struct Loaded {
    pub subject: ParsedBuildFile,
    /// Only for a Dockerfile.
    pub beside: Option<RecipeBeside>,
}

/// The recipe beside a Dockerfile. Its faults matter only if the Dockerfile uses it.
pub enum RecipeBeside {
    Unreadable(Error),
    Mistaken(Vec<Diagnostic>),
    Sound(Recipe),
}

impl RecipeBeside {
    fn read(dockerfile: &Path) -> Self {
        match read(&dockerfile.with_file_name(RECIPE_FILE)) {
            Ok(data) => Recipe::parse(&data).map_or_else(Self::Mistaken, Self::Sound),
            Err(error) => Self::Unreadable(error),
        }
    }
}

pub fn load(file: &Path) -> Result<Loaded> {
    let data = read(file)?;
    let kind = Kind::of(file.to_str(), &data);
    let beside = (kind == Kind::Dockerfile).then(|| RecipeBeside::read(file));
    let recipe = match &beside {
        Some(RecipeBeside::Sound(recipe)) => Some(recipe.clone()),
        _ => None,
    };
    let subject =
        ParsedBuildFile::parse(kind, &data, "", recipe).map_err(|diagnostics| report(file, diagnostics))?;
    Ok(Loaded { subject, beside })
}

pub fn report(file: &Path, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Error {
    anyhow!(describe(file, diagnostics).join("\n"))
}

pub fn describe(
    file: &Path,
    diagnostics: impl IntoIterator<Item = Diagnostic>,
) -> impl Iterator<Item = String> {
    diagnostics.into_iter().map(|diagnostic| diagnostic.describe(&file.to_string_lossy()))
}

/// The lock of this name in the build file's folder, if there is one.
pub fn read_lock(build_file: &Path, name: &str) -> Result<Option<Lock>> {
    let path = build_file.with_file_name(name);
    // A link that leads nowhere is a lock that cannot be read.
    if path.try_exists()? || path.is_symlink() {
        let data = read_up_to(&path, lock::MAX_BYTES)?;
        return Ok(Some(Lock::parse(&path.to_string_lossy(), &data)?));
    }
    if name == lock::file_name(&build_file.to_string_lossy()) {
        refuse_misnamed_lock(build_file)?;
    }
    Ok(None)
}

fn refuse_misnamed_lock(build_file: &Path) -> Result<()> {
    let file_name = build_file.to_string_lossy();
    for lookalike in lock::lookalikes(&file_name) {
        if !lookalike.owner.iter().any(|owner| build_file.with_file_name(owner).exists())
            && let Ok(data) = read_up_to(&build_file.with_file_name(&lookalike.lock), lock::MAX_BYTES)
        {
            lookalike.refuse_if_lock(&file_name, &data).map_err(Error::msg)?;
        }
    }
    Ok(())
}

fn read_up_to(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut data));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(data.len() <= limit, "{} is larger than the limit of {limit} bytes", path.display());
    Ok(data)
}
