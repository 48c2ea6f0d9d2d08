//! Publishing indexes under the stand-in vendors' own keys.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use standins::StandIns;

use super::Lab;
use crate::host::checkout;
use crate::process::Run;

impl Lab {
    /// Serves the stanzas of `packages` as the index of the flat repository at `url`, which has no
    /// slash at its end. It is signed as NVIDIA's stand-ins are.
    pub fn serve_deb_index(&self, url: &str, packages: &str) -> Result<()> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("Packages"), packages)?;
        // The script's mount and gpg's agent end with these namespaces.
        Command::new("unshare")
            .args(["--mount", "--net", "--pid", "--mount-proc", "--kill-child"])
            .arg(checkout().join("tests/lab/sign-index.sh"))
            .arg(&self.setup.stand_ins.keys)
            .current_dir(&folder)
            .read()?;
        let serve = |name: &str| self.serve(&format!("{url}/{name}"), fs::read(folder.path().join(name))?);
        ["Packages", "Packages.gz", "Release", "Release.gpg", "InRelease"].into_iter().try_for_each(serve)
    }
}

pub fn nvidia_fingerprint(stand_ins: &StandIns) -> Result<String> {
    let file = Path::new(super::FILES_HOST).join("keys/nvidia.fingerprint");
    Ok(fs::read_to_string(stand_ins.www.join(file))?.trim().to_owned())
}
