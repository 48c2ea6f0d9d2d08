//! The machine outside the lab: the checkout, Cargo and Debian's packages.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;

/// The top folder of the working tree.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is a folder of the workspace")
}

/// Cargo, in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(checkout());
    // Cargo describes the running package in these. Some build scripts watch them, and would
    // recompile their crate whenever the caller changed between a shell and this program.
    let describes_this_package = |name: &str| {
        ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_"].iter().any(|prefix| name.starts_with(prefix))
    };
    for (name, _) in env::vars_os().filter(|(name, _)| describes_this_package(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command
}

/// The binary that `GPUFILE_BINARY` names, or else a release build of the working tree.
pub fn gpufile_binary() -> Result<PathBuf> {
    static FOUND: Mutex<Option<PathBuf>> = Mutex::new(None);
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    let path = found.clone().map_or_else(find_gpufile_binary, Ok)?;
    Ok(found.insert(path).clone())
}

fn find_gpufile_binary() -> Result<PathBuf> {
    if let Some(path) = env::var_os("GPUFILE_BINARY").map(PathBuf::from) {
        return path.canonicalize().with_context(|| format!("GPUFILE_BINARY names {}", path.display()));
    }
    let messages = cargo()
        .args(["build", "--release", "--package=gpufile", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .read()?;
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("Cargo built no gpufile binary")
}

/// Installs those of `programs` that are missing, each from the Debian package of its name.
pub fn install(programs: &[&str]) -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_missing = |program: &&str| !env::split_paths(&path).any(|folder| folder.join(program).is_file());
    let missing: Vec<&str> = programs.iter().copied().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("installing {}", missing.join(", "));
    apt_get().arg("update").read()?;
    apt_get().args(["install", "--no-install-recommends"]).args(missing).read()?;
    Ok(())
}

/// A program from a package on PyPI, which is installed in Cargo's folder on first use.
pub fn python_program(requirement: &str, program: &str) -> Result<Command> {
    let environment = checkout().join("target/python").join(requirement);
    let path = environment.join("bin").join(program);
    if !path.exists() {
        eprintln!("installing {requirement}");
        if Command::new("python3").args(["-c", "import ensurepip"]).read().is_err() {
            install(&["python3-venv"])?;
        }
        Command::new("python3").args(["-m", "venv"]).arg(&environment).read()?;
        Command::new(environment.join("bin/pip")).args(["install", "--quiet", requirement]).read()?;
    }
    Ok(Command::new(path))
}

/// A folder with these packages of conda-forge and none that they depend on, which is filled on first use.
pub fn conda_packages(packages: &[&str]) -> Result<PathBuf> {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _installing = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = checkout().join("target/conda").join(packages.join("+").replace('=', "-"));
    let finished = folder.join("finished");
    if !finished.exists() {
        eprintln!("installing {}", packages.join(", "));
        Command::new("micromamba")
            .args(["create", "--yes", "--no-deps", "--channel=conda-forge", "--prefix"])
            .arg(&folder)
            .args(packages)
            .read()
            .with_context(|| format!("cannot install {} with micromamba", packages.join(", ")))?;
        fs::write(finished, "")?;
    }
    Ok(folder)
}

fn apt_get() -> Command {
    let mut command = Command::new("apt-get");
    command.args(["--yes", "--option=DPkg::Lock::Timeout=300"]).env("DEBIAN_FRONTEND", "noninteractive");
    command
}
