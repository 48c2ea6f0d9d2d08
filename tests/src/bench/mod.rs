//! `cargo xtask bench`: cold builds, from the command to a finished push. `docs/performance.md` has the figures.

mod memory;

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::lab::{ImageStore, Lab, Tier};
use crate::project::{Project, log_of};

const FOREIGN_RATIO_LIMIT: f64 = 1.3;
const UNPACK_LIMIT_MIB: u64 = 256;

/// `examples/hpc`, but compiled on every platform: a release package would make the comparison unfair.
const FULL_STACK: &str = "base: almalinux:8\nplatforms: [linux/amd64, linux/ppc64le]\ncuda: 11.8.0\ncudnn: 8\nrdma-core: 56.1\nucx: {version: 1.18.1, from: source}";

struct Scenario {
    name: &'static str,
    platform: &'static str,
    recipe: &'static str,
}

const SCENARIOS: [Scenario; 4] = [
    Scenario { name: "full-amd64", platform: "linux/amd64", recipe: FULL_STACK },
    Scenario { name: "full-ppc64le", platform: "linux/ppc64le", recipe: FULL_STACK },
    Scenario {
        name: "huge-deb",
        platform: "linux/amd64",
        recipe: "base: ubuntu:20.04\ncuda: 11.8.0\npackages: [lab-huge]",
    },
    Scenario {
        name: "huge-rpm",
        platform: "linux/amd64",
        recipe: "base: almalinux:8\ncuda: 11.8.0\npackages: [lab-huge]",
    },
];

struct Measured {
    cold: f64,
    /// The same build again, with buildx and with buildctl.
    unchanged: [f64; 2],
    peaks: memory::Peaks,
}

/// Fails if a stated limit is passed.
pub fn run(filter: &str, runs: usize) -> Result<()> {
    let scenarios: Vec<_> = SCENARIOS.iter().filter(|scenario| scenario.name.contains(filter)).collect();
    ensure!(!scenarios.is_empty(), "no scenario has `{filter}` in its name");
    let mut results: Vec<Vec<Measured>> = scenarios.iter().map(|_| Vec::new()).collect();
    // In turns, so that a machine that slows down does so for all.
    for round in 1..=runs {
        for (scenario, results) in scenarios.iter().zip(&mut results) {
            let measured = measure(scenario)?;
            eprintln!("{} {round}/{runs}: {:.1} s", scenario.name, measured.cold);
            results.push(measured);
        }
    }

    println!(
        "| Scenario | Cold | Range | Unchanged, buildx | Unchanged, buildctl | Unpack peak | Frontend peak |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut medians = Vec::new();
    let mut unpack_peak = 0;
    for (Scenario { name, .. }, results) in scenarios.iter().zip(&results) {
        let [fastest, cold, slowest] = spread(results.iter().map(|measured| measured.cold));
        let [buildx, buildctl] =
            [0, 1].map(|client| spread(results.iter().map(|measured| measured.unchanged[client]))[1]);
        let peak = |of: fn(&memory::Peaks) -> u64| {
            results.iter().map(|measured| of(&measured.peaks)).max().unwrap_or(0)
        };
        let (unpack, frontend) = (peak(|peaks| peaks.unpack_mib), peak(|peaks| peaks.frontend_mib));
        println!(
            "| `{name}` | {cold:.1} s | {fastest:.1} to {slowest:.1} s | {buildx:.2} s | {buildctl:.2} s | {unpack} MiB | {frontend} MiB |"
        );
        medians.push((*name, cold));
        unpack_peak = unpack_peak.max(unpack);
    }
    if let [("full-amd64", native), ("full-ppc64le", foreign), ..] = medians[..] {
        println!("ppc64le takes {:.2} times as long as amd64", foreign / native);
        ensure!(foreign / native <= FOREIGN_RATIO_LIMIT, "that is over the limit of {FOREIGN_RATIO_LIMIT}");
    }
    ensure!(
        (1..UNPACK_LIMIT_MIB).contains(&unpack_peak),
        "unpacking must be seen to stay under {UNPACK_LIMIT_MIB} MiB"
    );
    Ok(())
}

/// Each run has a lab of its own: no image, no cache and an empty registry.
fn measure(scenario: &Scenario) -> Result<Measured> {
    let lab = Lab::start(ImageStore::Containerd, Tier::Full)?;
    let project = Project::new(&lab, scenario.recipe)?;
    let buildx = || timed(project.buildx(&["--platform", scenario.platform, "--push"]));
    let output = format!("--output=type=image,name={},push=true", project.image);
    let buildctl = || timed(project.buildctl(&[&format!("--opt=platform={}", scenario.platform), &output]));
    let (cold, peaks) = memory::watch(buildx);
    Ok(Measured { cold: cold?, unchanged: [buildx()?, buildctl()?], peaks })
}

fn timed(mut build: Command) -> Result<f64> {
    let start = Instant::now();
    log_of(&mut build, true).map(|_| start.elapsed().as_secs_f64())
}

/// The least, the median and the greatest.
fn spread(seconds: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sorted: Vec<_> = seconds.collect();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len() - 1;
    [sorted[0], sorted[last / 2].midpoint(sorted[last.div_ceil(2)]), sorted[last]]
}
