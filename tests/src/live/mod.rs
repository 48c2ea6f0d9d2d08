//! `cargo xtask live`: locks, builds and verifies a fixed set of recipes with the machine's own Docker.

pub mod cases;
mod engine;
mod first_error;
mod report;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Deserialize;

use self::cases::Case;
pub use self::cases::fixed_set;
use self::engine::Engine;
use self::report::{Outcome, Row};
use crate::host::checkout;
use crate::process::Run;
use crate::project::RECIPE;

/// A tag that is still on Docker Hub would test nothing of its rebuilding.
const ALWAYS_REBUILD: &str = "--build-arg=GPUFILE_REBUILD=always";

#[derive(clap::Args)]
pub struct Options {
    /// Run only the cases whose name contains one of these
    filters: Vec<String>,
    /// Only lock, which downloads no package of NVIDIA's, and skip the cases whose base is large
    #[arg(long)]
    lock_only: bool,
    /// Site settings for the frontend, such as mirrors or a proxy's certificate
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// A folder of recipes to run in place of tests/live
    #[arg(long, value_name = "FOLDER")]
    cases: Option<PathBuf>,
    /// Where each case's log and lock go [default: target/live]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let cases = cases::read(&options.cases.clone().unwrap_or_else(fixed_set), &options.filters)?;
    let output = path::absolute(options.output.clone().unwrap_or_else(|| checkout().join("target/live")))?;
    eprintln!("Build cache that appears from now on will be removed, so run no other build meanwhile");
    let engine = Engine::with_frontend(options.site.as_deref())?;
    let mut rows = Vec::new();
    for case in &cases {
        let start = Instant::now();
        let outcome = if options.lock_only && case.has_large_base {
            Outcome::Skipped
        } else {
            eprintln!("==> {}", case.name);
            Attempt::new(&engine, case, &output)?.run(options.lock_only)
        };
        rows.push(Row { case: case.name.clone(), outcome, time: start.elapsed() });
        // The cases together would fill a disk. Locks are small, and share their bases.
        if !options.lock_only {
            engine.remove_results();
        }
    }
    print!("{}", report::table(&rows));
    eprintln!("The logs and locks are in {}", output.display());
    let has_failed = rows.iter().any(|row| matches!(row.outcome, Outcome::Failed { .. }));
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// One case, in a folder of its own.
struct Attempt<'a> {
    engine: &'a Engine,
    folder: PathBuf,
    log: File,
}

/// The part of `gpufile show --json` that says what to build.
#[derive(Deserialize)]
struct Shown {
    platforms: Vec<String>,
}

impl<'a> Attempt<'a> {
    fn new(engine: &'a Engine, case: &Case, output: &Path) -> Result<Self> {
        let folder = output.join(&case.name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        fs::write(folder.join(RECIPE), &case.recipe)?;
        // An earlier run's lock would answer in the servers' place.
        let lock = folder.join("gpufile.lock");
        if lock.exists() {
            fs::remove_file(lock)?;
        }
        Ok(Self { engine, log: File::create(folder.join("log"))?, folder })
    }

    fn run(&self, lock_only: bool) -> Outcome {
        self.steps(lock_only).unwrap_or_else(|failure| failure)
    }

    fn steps(&self, lock_only: bool) -> Result<Outcome, Outcome> {
        let engine = self.engine;
        let frontend = format!("--frontend={}", engine.frontend);
        let platforms = self.platforms().map_err(|error| Outcome::failed("read", &format!("{error:#}")))?;
        let all = format!("--platform={}", platforms.join(","));
        self.step("lock", engine.gpufile().args(["lock", &frontend, &all, ALWAYS_REBUILD]))?;
        if lock_only {
            return Ok(Outcome::Locked);
        }
        // One at a time, which Docker's classic image store can hold too.
        for platform in &platforms {
            let only = format!("--platform={platform}");
            let mut build = engine.docker();
            build.args(["buildx", "build", "--file", RECIPE, "--load", "--tag", &engine.result, &only]);
            build.arg(format!("--build-arg=BUILDKIT_SYNTAX={}", engine.frontend));
            build.args([ALWAYS_REBUILD, "--build-arg=GPUFILE_LOCK=require", "."]);
            self.step(&format!("build {platform}"), &mut build)?;
            self.step(
                &format!("verify {platform}"),
                engine.gpufile().args(["verify", &engine.result, &frontend, &only]),
            )?;
            engine.remove_image(&engine.result);
        }
        Ok(Outcome::Verified)
    }

    fn platforms(&self) -> Result<Vec<String>> {
        let shown = self.engine.gpufile().args(["show", "--json"]).current_dir(&self.folder).read()?;
        let Shown { platforms } = serde_json::from_str(&shown)?;
        anyhow::ensure!(!platforms.is_empty(), "the recipe lists no `platforms`");
        Ok(platforms)
    }

    fn step(&self, name: &str, command: &mut Command) -> Result<(), Outcome> {
        match self.logged(name, command) {
            Ok(None) => Ok(()),
            Ok(Some(output)) => Err(Outcome::failed(name, &output)),
            Err(error) => Err(Outcome::failed(name, &format!("cannot run it: {error}"))),
        }
    }

    /// All that the command printed, if it failed. The log grows while it runs.
    fn logged(&self, name: &str, command: &mut Command) -> io::Result<Option<String>> {
        writeln!(&self.log, "==> {name}: {command:?}")?;
        let start = usize::try_from(self.log.metadata()?.len()).map_err(io::Error::other)?;
        command.current_dir(&self.folder).stdin(Stdio::null());
        if command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?).status()?.success() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&fs::read(self.folder.join("log"))?[start..]).into_owned()))
    }
}
