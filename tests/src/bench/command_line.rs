//! The commands that need no builder.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use super::contender::Contender;
use super::results::{Outcome, Sample};
use crate::host::{self, checkout};
use crate::process::Run;

const RUNS: usize = 51;

pub const SCENARIOS: [(&str, [&str; 2]); 3] = [
    ("command-check", ["check", "examples/matrix/gpufile.yaml"]),
    ("command-show", ["show", "examples/hpc/gpufile.yaml"]),
    ("command-show-tag", ["show", "nvidia/cuda:11.8.0-cudnn8-devel-ubuntu20.04"]),
];

pub fn measure(name: &str, arguments: [&str; 2]) -> Result<Outcome> {
    let mut command = Command::new(host::gpufile_binary()?);
    command.args(arguments).current_dir(checkout());
    let mut outcome = Outcome::new(name, None);
    for _ in 0..RUNS {
        let start = Instant::now();
        command.read()?;
        outcome.add(
            Contender::Gpufile,
            [Sample { seconds: start.elapsed().as_secs_f64(), ..Sample::default() }],
        );
    }
    Ok(outcome)
}
