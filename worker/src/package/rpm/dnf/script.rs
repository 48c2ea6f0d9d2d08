//! Runs the Python that drives the toolchain's dnf. `python/contract.py` has its side of these types.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gpufile_model::package::Query;
use gpufile_model::protocol::paths::INDEXES;
use serde::{Deserialize, Serialize};

use super::faults::Unread;
use super::ini::Options;
use super::packages::Listed;
use super::variables::Variables;
use crate::fetch::{proxy_variables, with_verified_cache};
use crate::package::query::{CERTIFICATES, run_logged};

const MODULES: [(&str, &str); 5] = [
    ("__main__.py", include_str!("python/__main__.py")),
    ("contract.py", include_str!("python/contract.py")),
    ("grant.py", include_str!("python/grant.py")),
    ("own_packages.py", include_str!("python/own_packages.py")),
    ("repositories.py", include_str!("python/repositories.py")),
];

#[derive(Serialize)]
pub struct Job<'a> {
    pub query: &'a Query,
    pub root: &'a Path,
    pub variables: &'a Variables,
    pub main: &'a Options,
    /// By id, in the base's order.
    pub repositories: Vec<(&'a str, &'a Options)>,
}

#[derive(Serialize)]
struct Input<'a> {
    #[serde(flatten)]
    job: &'a Job<'a>,
    arch: &'a str,
    cache: &'a str,
    certificates: &'a str,
    scratch: &'a Path,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    Unread(Vec<Unread>),
    Granted(Granted),
}

#[derive(Deserialize)]
pub struct Granted {
    pub answers: Vec<Result<Vec<Listed>, String>>,
    /// What the lists that dnf has read name, by repository.
    pub mirrors: BTreeMap<String, Vec<String>>,
    pub offers_glibc: bool,
}

impl Job<'_> {
    pub fn run(&self) -> Result<Reply> {
        let folder = tempfile::tempdir()?;
        let (job, reply) = (folder.path().join("job.json"), folder.path().join("reply.json"));
        MODULES.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        let arch = self.query.arch.rpm();
        let input =
            Input { job: self, arch, cache: INDEXES, certificates: CERTIFICATES, scratch: folder.path() };
        // As a value, so that dnf takes each section's options in the order of their names.
        fs::write(&job, serde_json::to_value(input)?.to_string())?;
        with_verified_cache(Path::new(INDEXES), || {
            let mut dnf = Command::new("python3");
            dnf.arg("-B").args([folder.path(), &reply]).envs(proxy_variables()?).stdin(File::open(job)?);
            let (status, _) = run_logged(dnf).context("cannot run python3 in the toolchain image")?;
            ensure!(status.success(), "dnf cannot list packages from the base's repositories");
            Ok(serde_json::from_slice(&fs::read(&reply)?)?)
        })
    }
}
