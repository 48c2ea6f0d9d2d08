//! Builders other than the engine's own.

use std::env;
use std::ffi::OsString;

use anyhow::{Context, Result};

use super::Lab;
use super::clients::{current_buildx, newer_compose};
use crate::host::checkout;
use crate::process::Run;

/// `--load` is the default, as it is with the engine's builder.
const MAKE_DEFAULT: &str = r#"ln -sf moby.sock /run/buildkit.sock
mkdir -p ~/.docker/cli-plugins
ln -s "$0" "$1" ~/.docker/cli-plugins
docker buildx create --name=other --use --driver=remote --driver-opt=default-load=true "$BUILDKIT_HOST""#;

/// The `buildkitd` that the tests are to run against, if not the engine's.
fn other_daemon() -> Option<OsString> {
    env::var_os("GPUFILE_BUILDKITD")
}

impl Lab {
    /// Starts an empty builder beside the first, and returns the path of its socket.
    pub fn add_node(&self, name: &str) -> Result<String> {
        let mut script = self.command(checkout().join("tests/lab/node.sh"));
        script
            .arg(name)
            .args(other_daemon())
            .read()
            .with_context(|| format!("cannot start the node {name}"))?;
        Ok(format!("/run/{name}.sock"))
    }

    pub(super) fn switch_to_other_daemon(&self) -> Result<()> {
        if other_daemon().is_some() {
            self.add_node("moby")?;
            self.command("sh")
                .args(["-ec", MAKE_DEFAULT])
                .args([current_buildx()?, newer_compose()?])
                .read()?;
        }
        Ok(())
    }
}
