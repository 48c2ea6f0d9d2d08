//! Everything that a lab needs before it starts, and that is kept between runs.

use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use standins::{StandIns, Tier};

use super::hub;
use super::part::{self, Part};
use crate::host::{self, checkout};
use crate::process::Run;

const DEFAULT_STATE: &str = "/var/cache/gpufile-lab";

pub struct Setup {
    pub state: PathBuf,
    pub tier: Tier,
    pub stand_ins: StandIns,
    pub ca: Part,
    hub: Part,
    buildctl: Part,
    engine: Part,
}

impl Setup {
    pub fn prepare(tier: Tier) -> Result<Self> {
        ensure!(fs::metadata("/proc/self")?.uid() == 0, "the lab needs root, to run a Docker engine");
        let state = path::absolute(env::var_os("GPUFILE_LAB").unwrap_or(DEFAULT_STATE.into()))?;
        {
            let _installing = part::lock(&state)?;
            host::install(&["mmdebstrap", "openssl"])?;
        }
        let state = state.canonicalize()?;

        let (stand_ins, engine, buildctl) = thread::scope(|scope| {
            let engine = scope.spawn(|| scripted_part(&state, "engine"));
            let buildctl = scope.spawn(|| scripted_part(&state, "buildctl"));
            (prepare_stand_ins(&state.join("stand-ins"), tier), engine.join(), buildctl.join())
        });
        let stand_ins = stand_ins?;
        let ca = scripted_part(&state, "ca")?;
        Ok(Self {
            engine: engine.expect("building a part does not panic")?,
            buildctl: buildctl.expect("building a part does not panic")?,
            hub: hub::publish(&state.join("parts/hub"), &stand_ins.images, &ca_certificate(&ca)?)?,
            ca,
            stand_ins,
            tier,
            state,
        })
    }

    /// The layers of the lab's root file system, top first.
    pub fn layers(&self) -> [&Path; 4] {
        [&self.ca, &self.hub, &self.buildctl, &self.engine].map(Part::path)
    }
}

pub fn ca_certificate(ca: &Part) -> Result<String> {
    let path = ca.path().join("etc/lab/ca.pem");
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

fn prepare_stand_ins(folder: &Path, tier: Tier) -> Result<StandIns> {
    let _building = part::lock(folder)?;
    standins::prepare(folder, tier).context("cannot build the lab's stand-ins")
}

pub(super) fn scripted_part(state: &Path, name: &str) -> Result<Part> {
    let script = checkout().join(format!("tests/lab/parts/{name}.sh"));
    let definition = fs::read(&script).with_context(|| format!("cannot read {}", script.display()))?;
    Part::ensure(&state.join("parts").join(name), &definition, |folder| {
        // In these namespaces the script's processes and mounts cannot outlive this program.
        Command::new("setpriv")
            .args(["--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child"])
            .args([&script, folder])
            .read()
            .map(drop)
    })
}
