//! Sends the frontend a request, through the user's own builder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use gpufile_model::frontend_request::{ANSWER_FILE, ARGUMENT, FrontendRequest, REQUEST_FILE};
use serde::de::DeserializeOwned;

pub const SYNTAX_ARGUMENT: &str = "BUILDKIT_SYNTAX";
const DEFAULT_FRONTEND: &str = "gpufile";

#[derive(clap::Args)]
pub struct Buildx {
    /// The buildx builder to use [default: the current one]
    #[arg(long)]
    builder: Option<String>,
    /// The gpufile image [default: the file's `# syntax=`, or gpufile]
    #[arg(long, value_name = "IMAGE")]
    frontend: Option<String>,
    /// More flags for `docker buildx build`, such as `--secret`
    #[arg(last = true, value_name = "BUILDX-FLAG")]
    flags: Vec<OsString>,
}

/// What a request is about.
#[derive(Default)]
pub struct BuildInvocation {
    pub file: PathBuf,
    /// The gpufile image that the file names.
    pub frontend: Option<String>,
    pub build_args: BTreeMap<String, String>,
}

impl Buildx {
    pub fn frontend<'a>(&'a self, invocation: &'a BuildInvocation) -> &'a str {
        let named = self
            .frontend
            .as_ref()
            .or(invocation.build_args.get(SYNTAX_ARGUMENT))
            .or(invocation.frontend.as_ref());
        named.map_or(DEFAULT_FRONTEND, String::as_str)
    }

    pub fn ask<T: DeserializeOwned>(
        &self,
        frontend_request: &FrontendRequest,
        invocation: &BuildInvocation,
    ) -> Result<T> {
        self.fetch(frontend_request, invocation, tempfile::tempdir()?.path())
    }

    /// As [`Buildx::ask`], for a request that also brings files.
    pub fn fetch<T: DeserializeOwned>(
        &self,
        frontend_request: &FrontendRequest,
        invocation: &BuildInvocation,
        folder: &Path,
    ) -> Result<T> {
        self.export(frontend_request, invocation, "type=local", folder)?;
        let answer = folder.join(ANSWER_FILE);
        let file = File::open(&answer)
            .with_context(|| format!("{} did not answer; is it gpufile?", self.frontend(invocation)))?;
        fs::remove_file(answer)?;
        Ok(serde_json::from_str(&std::io::read_to_string(GzDecoder::new(file))?)?)
    }

    /// `exporter` is as in `--output`, without `dest`.
    pub fn export(
        &self,
        frontend_request: &FrontendRequest,
        invocation: &BuildInvocation,
        exporter: &str,
        destination: &Path,
    ) -> Result<()> {
        let context = tempfile::tempdir()?;
        fs::write(context.path().join(REQUEST_FILE), serde_json::to_vec(frontend_request)?)?;
        let mut build_args = invocation.build_args.clone();
        build_args.insert(SYNTAX_ARGUMENT.to_owned(), self.frontend(invocation).to_owned());
        build_args.insert(ARGUMENT.to_owned(), REQUEST_FILE.to_owned());
        // The value is a line of CSV.
        let destination =
            destination.to_str().context("the folder's name is not UTF-8")?.replace('"', "\"\"");
        let mut command = Command::new("docker");
        command
            .args(["buildx", "build", "--provenance=false"])
            .args(self.builder.iter().map(|name| format!("--builder={name}")));
        command.arg("--file").arg(std::path::absolute(&invocation.file)?);
        command.args(build_args.iter().map(|(name, value)| format!("--build-arg={name}={value}")));
        command
            .arg(format!("--output={exporter},\"dest={destination}\""))
            .args(&self.flags)
            .arg(context.path());
        run(command.stdout(std::io::stderr())).map(drop)
    }
}

/// Returns standard output.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run `docker`, through which this command works")?;
    ensure!(output.status.success(), "`docker` failed");
    Ok(output.stdout)
}
