//! The figures past which the benchmark fails.

use anyhow::{Result, ensure};

use super::contender::Contender;
use super::memory::Peaks;
use super::results::Outcome;
use super::scenarios::{FULL_FOREIGN, FULL_NATIVE, HUGE};

const FRONTEND_MIB: u64 = 64;
const UNPACK_MIB: u64 = 256;
const FOREIGN_RATIO: f64 = 1.3;

pub fn check(outcomes: &[Outcome]) -> Result<()> {
    outcomes.iter().try_for_each(check_memory)?;
    let named = |name: &'static str| outcomes.iter().filter(move |outcome| outcome.scenario == name);
    for foreign in named(FULL_FOREIGN) {
        let Some(native) = named(FULL_NATIVE).find(|native| native.client == foreign.client) else {
            continue;
        };
        let ratio = foreign.seconds[&Contender::Gpufile] / native.seconds[&Contender::Gpufile];
        ensure!(
            ratio <= FOREIGN_RATIO,
            "{FULL_FOREIGN} takes {ratio:.2} times as long as {FULL_NATIVE}; the limit is {FOREIGN_RATIO}"
        );
    }
    Ok(())
}

fn check_memory(Outcome { scenario, samples, .. }: &Outcome) -> Result<()> {
    for sample in &samples[&Contender::Gpufile] {
        let Peaks { frontend_mib, unpack_mib, .. } = sample.peaks;
        ensure!(frontend_mib < FRONTEND_MIB, "in {scenario}, the frontend held {frontend_mib} MiB");
        ensure!(unpack_mib < UNPACK_MIB, "in {scenario}, unpacking held {unpack_mib} MiB");
        // Elsewhere it can be cached, or over between two looks.
        ensure!(unpack_mib > 0 || !HUGE.contains(&scenario.as_str()), "in {scenario}, no unpacking was seen");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::results::Sample;
    use super::*;

    fn outcome(name: &str, seconds: f64, frontend_mib: u64, unpack_mib: u64) -> Outcome {
        let mut outcome = Outcome::new(name, None);
        let peaks = Peaks { frontend_mib, unpack_mib, step_mib: 600 };
        outcome.add(Contender::Gpufile, [Sample { seconds, peaks, ..Sample::default() }]);
        outcome
    }

    #[test]
    fn each_limit_can_be_passed() {
        let holding = |name, frontend, unpack| check(&[outcome(name, 1.0, frontend, unpack)]).is_ok();
        assert!(holding("size", 63, 255) && holding("size", 0, 0) && holding(HUGE[0], 1, 1));
        assert!(!holding("size", 64, 1) && !holding("size", 1, 256) && !holding(HUGE[0], 1, 0));
        let taking = |seconds| {
            check(&[outcome(FULL_NATIVE, 100.0, 1, 1), outcome(FULL_FOREIGN, seconds, 1, 1)]).is_ok()
        };
        assert!(taking(129.0) && !taking(131.0));
    }
}
