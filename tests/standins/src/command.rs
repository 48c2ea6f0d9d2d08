//! Running programs and embedded scripts. Only downloads have a network.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workshop::Job;

/// The text of files in `scripts/`, joined into one script: first the libraries that it calls.
macro_rules! script {
    ($($file:literal),+) => {
        concat!(
            "set -euo pipefail\nshopt -s inherit_errexit\numask 022\n",
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/", $file))),+
        )
    };
}
pub(crate) use script;

/// The date of packaged files (2024-01-01), so that it does not depend on when the lab was set up.
const FILE_DATE: &str = "1704067200";

const LINES_SHOWN_ON_FAILURE: usize = 30;

/// `program` with no network. Its mounts and daemons, such as gpg-agent, end when it or this process does.
pub fn offline(program: impl AsRef<OsStr>) -> Command {
    let mut command = contained();
    command.arg("--net").arg(program).env("SOURCE_DATE_EPOCH", FILE_DATE);
    command
}

/// `text` run by bash in the job's scratch folder, with no network.
pub fn offline_script(text: &str, job: &Job) -> Command {
    in_scratch(offline("bash"), text, job)
}

/// Like [`offline_script`], for a script that downloads.
pub fn online_script(text: &str, job: &Job) -> Command {
    let mut command = contained();
    command.arg("bash");
    in_scratch(command, text, job)
}

fn in_scratch(mut bash: Command, text: &str, job: &Job) -> Command {
    bash.args(["-c", text, "stand-ins"]).current_dir(&job.scratch);
    bash
}

fn contained() -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child"]);
    command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("LC_ALL", "C.UTF-8");
    command
}

pub trait Run {
    /// Runs the command and returns its standard output. A failure shows its last lines.
    fn read(&mut self) -> Result<String>;

    fn run(&mut self) -> Result<()> {
        self.read().map(drop)
    }
}

impl Run for Command {
    fn read(&mut self) -> Result<String> {
        let output = self.stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {}", self.get_program().display()))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}\n{}\n{}", output.status, tail(&stdout), tail(&stderr));
        Ok(stdout)
    }
}

fn tail(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES_SHOWN_ON_FAILURE)..].join("\n")
}
