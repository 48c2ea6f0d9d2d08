//! What only the benchmark needs of a lab.

use std::path::PathBuf;

use anyhow::Result;

use super::Lab;
use super::setup::scripted_part;
use crate::process::Run;

/// Stands in for `docker/dockerfile`: the frontend of the engine's own BuildKit release, as an image.
pub const DOCKERFILE_FRONTEND: &str = "registry.lab.test/dockerfile";

impl Lab {
    /// The folder that `tests/lab/parts/bench-tools.sh` fills.
    pub fn bench_tools(&self) -> Result<PathBuf> {
        Ok(scripted_part(&self.setup.state, "bench-tools")?.path().into())
    }

    pub fn add_dockerfile_frontend(&self) -> Result<()> {
        let build = ["buildx", "build", "--provenance=false", "--push", "--tag", DOCKERFILE_FRONTEND];
        self.command("docker").args(build).arg(self.bench_tools()?.join("frontend")).read().map(drop)
    }
}
