//! The lab's namespaces and services, which `tests/lab/supervise.sh` starts and ends.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};

use super::setup::Setup;
use super::{BuilderState, ImageStore, Lab};
use crate::host::checkout;
use crate::process::Run;

/// The whole environment inside, so that the machine's proxies and certificates stay outside.
const ENVIRONMENT: [(&str, &str); 5] = [
    ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("HOME", "/run/home"),
    ("LANG", "C.UTF-8"),
    ("BUILDKIT_HOST", "unix:///run/buildkit.sock"),
    ("DOCKER_CLI_HINTS", "false"),
];

/// What commands inherit besides.
const INHERITED: [&str; 4] = ["BUILDKIT_PROGRESS", "NO_COLOR", "SOURCE_DATE_EPOCH", "TERM"];

pub struct Sandbox {
    folder: PathBuf,
    /// The machine's id for the first process inside.
    init: String,
    _supervisor: Supervisor,
}

impl Sandbox {
    pub fn start(setup: &Setup, store: ImageStore, builder: BuilderState) -> Result<Self> {
        let kept_builder = match builder {
            BuilderState::ThrownAway => String::new(),
            // The tiers serve different files at the same URLs, so they cannot share a cache.
            BuilderState::Kept => format!("{store:?}-{:?}", setup.tier).to_lowercase(),
        };
        let child = Command::new(checkout().join("tests/lab/supervise.sh"))
            .args([checkout(), &env::current_dir()?])
            .env_clear()
            .envs(ENVIRONMENT)
            .env("LAB_STATE", &setup.state)
            .env("LAB_LAYERS", env::join_paths(setup.layers())?)
            .env("LAB_WWW", &setup.stand_ins.www)
            .env("LAB_CONTAINERD_STORE", (store == ImageStore::Containerd).to_string())
            .env("LAB_KEPT_BUILDER", kept_builder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Out of Ctrl-C's reach, so that it is still there to clean up.
            .process_group(0)
            .spawn()
            .context("cannot start the lab's supervisor")?;
        let mut supervisor = Supervisor(child);

        let stdout = supervisor.0.stdout.take().expect("standard output is a pipe");
        let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
        let folder = PathBuf::from(lines.next().context("the lab's supervisor failed")?);
        let init = lines.next().with_context(|| {
            let logs = folder.join("logs");
            let log = fs::read_to_string(logs.join("lab.log")).unwrap_or_default();
            format!("the lab did not start; its logs are in {}\n{log}", logs.display())
        })?;
        Ok(Self { folder, init, _supervisor: supervisor })
    }

    /// This run's own folder, which has the same path inside.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(checkout().join("tests/lab/inside.sh"));
        command.arg(&self.init).arg(program).env_clear().envs(ENVIRONMENT).envs(inherited);
        command
    }
}

impl Lab {
    /// Kills the Docker daemon without warning, and waits for the one that takes its place.
    pub fn kill_daemon(&self) -> Result<()> {
        let script = r#"old=$(cat /run/docker.pid); kill -KILL "$old"
            while kill -0 "$old"; do sleep 0.05; done
            until docker buildx du; do sleep 0.05; done"#;
        self.command("timeout").args(["120", "sh", "-ec", script]).read().map(drop)
    }
}

struct Supervisor(Child);

impl Drop for Supervisor {
    fn drop(&mut self) {
        // Waiting closes standard input first, which is the supervisor's sign to end the lab.
        let _ = self.0.wait();
    }
}
