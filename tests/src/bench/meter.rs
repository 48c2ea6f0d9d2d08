//! What some commands cost, when run at once.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::memory;
use super::results::Sample;
use crate::lab::{Lab, REGISTRY, Request};

/// The unit of `/proc/stat`, on every Linux.
const TICKS_PER_SECOND: f64 = 100.0;

/// Returns the requests that they made too. What they print goes to `log`.
pub fn measure(lab: &Lab, commands: Vec<Command>, log: &Path) -> Result<(Sample, Vec<Request>)> {
    let output = File::create(log)?;
    let (earlier, busy_before) = (lab.requests()?.len(), busy_seconds()?);
    let (seconds, peaks) = memory::watch(|| {
        let start = Instant::now();
        let spawn = |mut command: Command| {
            Ok(command.stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?)
        };
        for mut child in commands.into_iter().map(spawn).collect::<Result<Vec<_>>>()? {
            ensure!(child.wait()?.success(), "it failed; see {}", log.display());
        }
        Ok(start.elapsed().as_secs_f64())
    });
    let cpu_seconds = busy_seconds()? - busy_before;
    let requests = lab.requests()?.split_off(earlier);
    let pushes =
        requests.iter().filter(|request| request.url.contains(REGISTRY) && request.method.starts_with('P'));
    let sample = Sample {
        seconds: seconds?,
        cpu_seconds,
        downloaded_bytes: requests.iter().map(|request| request.bytes_sent).sum(),
        pushed_bytes: pushes.map(|request| request.bytes_received).sum(),
        image_bytes: 0,
        peaks,
    };
    Ok((sample, requests))
}

/// Of the whole machine, so the daemon, its steps and the lab's servers all count.
fn busy_seconds() -> Result<f64> {
    let statistics = fs::read_to_string("/proc/stat")?;
    let ticks =
        statistics.split_whitespace().skip(1).take(7).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [user, nice, system, _idle, _waiting, hard, soft] =
        ticks.try_into().ok().context("/proc/stat is short")?;
    Ok((user + nice + system + hard + soft) / TICKS_PER_SECOND)
}
