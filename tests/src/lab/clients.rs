//! Clients that are newer than the engine's own.

use std::path::PathBuf;

use anyhow::Result;

use crate::host;

/// A program that takes the same arguments as `docker buildx`, and has the same path inside a lab.
pub fn current_buildx() -> Result<PathBuf> {
    Ok(host::conda_packages(&["docker-buildx=0.34"])?.join("bin/docker-buildx"))
}

/// The same for `docker compose`. Later releases refuse that buildx, which does not know its own version.
pub fn newer_compose() -> Result<PathBuf> {
    Ok(host::conda_packages(&["docker-compose=2.39"])?.join("bin/docker-compose"))
}
