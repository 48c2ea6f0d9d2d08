//! `cargo xtask bench`: cold builds, from the command to a finished push. `docs/performance.md` has the figures.

mod memory;

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::lab::{ImageStore, Lab, Tier};
use crate::project::Project;

const FOREIGN_RATIO_LIMIT: f64 = 1.3;
const UNPACK_LIMIT_MIB: u64 = 256;

struct Scenario {
    name: &'static str,
    platform: &'static str,
    /// None for `examples/hpc`.
    recipe: Option<&'static str>,
}

const SCENARIOS: [Scenario; 4] = [
    Scenario { name: "full-amd64", platform: "linux/amd64", recipe: None },
    Scenario { name: "full-ppc64le", platform: "linux/ppc64le", recipe: None },
    Scenario {
        name: "huge-deb",
        platform: "linux/amd64",
        recipe: Some("base: ubuntu:20.04\ncuda: 11.8.0\npackages: [lab-huge]"),
    },
    Scenario {
        name: "huge-rpm",
        platform: "linux/amd64",
        recipe: Some("base: almalinux:8\ncuda: 11.8.0\npackages: [lab-huge]"),
    },
];

struct Measured {
    seconds: f64,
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
            eprintln!("{} {round}/{runs}: {:.1} s", scenario.name, measured.seconds);
            results.push(measured);
        }
    }

    println!("{:<14}{:>10}{:>18}{:>14}{:>14}", "scenario", "median", "range", "unpack peak", "frontend peak");
    let mut medians = Vec::new();
    let mut unpack_peak = 0;
    for (scenario, results) in scenarios.iter().zip(&mut results) {
        results.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
        let [fastest, below, above, slowest] =
            [0, (runs - 1) / 2, runs / 2, runs - 1].map(|index| results[index].seconds);
        let peak = |of: fn(&memory::Peaks) -> u64| {
            results.iter().map(|measured| of(&measured.peaks)).max().unwrap_or(0)
        };
        let (median, unpack, frontend) =
            (below.midpoint(above), peak(|p| p.unpack_mib), peak(|p| p.frontend_mib));
        let range = format!("{fastest:.1} to {slowest:.1} s");
        println!("{:<14}{median:>8.1} s{range:>18}{unpack:>10} MiB{frontend:>10} MiB", scenario.name);
        medians.push((scenario.name, median));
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
    let project =
        scenario.recipe.map_or_else(|| Project::example(&lab, "hpc"), |recipe| Project::new(&lab, recipe))?;
    let start = Instant::now();
    let (built, peaks) = memory::watch(|| project.build(&["--platform", scenario.platform, "--push"]));
    built.map(|_| Measured { seconds: start.elapsed().as_secs_f64(), peaks })
}
