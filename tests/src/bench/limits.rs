//! The figures past which the benchmark fails.

use anyhow::{Result, ensure};

use super::contender::Contender::{Gpufile, Hpccm, Plain, Tuned};
use super::memory::Peaks;
use super::results::{Outcome, Sample};
use super::scenarios::{BASE_CHANGE, FULL_FOREIGN, FULL_NATIVE, HUGE_DEB, HUGE_RPM, SIZE};

const FRONTEND_MIB: u64 = 64;
const UNPACK_MIB: u64 = 256;
const FOREIGN_RATIO: f64 = 1.3;
const COMMAND_SECONDS: f64 = 0.02;
/// Less than any of the large layers.
const BASE_CHANGE_PUSHED_BYTES: u64 = 10_000_000;

pub fn check(outcomes: &[Outcome]) -> Result<()> {
    outcomes.iter().try_for_each(check_alone)?;
    let named = |name: &'static str| outcomes.iter().filter(move |outcome| outcome.scenario == name);
    for foreign in named(FULL_FOREIGN) {
        let Some(native) = named(FULL_NATIVE).find(|native| native.client == foreign.client) else {
            continue;
        };
        let ratio = foreign.seconds[&Gpufile] / native.seconds[&Gpufile];
        ensure!(
            ratio <= FOREIGN_RATIO,
            "{FULL_FOREIGN} takes {ratio:.2} times as long as {FULL_NATIVE}; the limit is {FOREIGN_RATIO}"
        );
    }
    Ok(())
}

fn check_alone(Outcome { scenario, client, seconds, samples, .. }: &Outcome) -> Result<()> {
    let seconds = seconds[&Gpufile];
    ensure!(client.is_some() || seconds <= COMMAND_SECONDS, "{scenario} takes {seconds:.3} s");
    for &Sample { peaks: Peaks { frontend_mib, unpack_mib, .. }, pushed_bytes, image_bytes, .. } in
        &samples[&Gpufile]
    {
        ensure!(frontend_mib < FRONTEND_MIB, "in {scenario}, the frontend held {frontend_mib} MiB");
        ensure!(unpack_mib < UNPACK_MIB, "in {scenario}, unpacking held {unpack_mib} MiB");
        match scenario.as_str() {
            // Elsewhere they can be cached, or over between two looks.
            HUGE_DEB | HUGE_RPM => {
                ensure!(
                    frontend_mib > 0 && unpack_mib > 0,
                    "in {scenario}, the frontend or unpacking was not seen"
                );
            }
            BASE_CHANGE => {
                ensure!(pushed_bytes < BASE_CHANGE_PUSHED_BYTES, "{scenario} pushed {pushed_bytes} bytes")
            }
            SIZE => {
                for (peer, percent) in [(Plain, 66), (Tuned, 102), (Hpccm, 102)] {
                    let mut theirs = samples.get(&peer).into_iter().flatten();
                    ensure!(
                        theirs.all(|theirs| image_bytes * 100 <= theirs.image_bytes * percent),
                        "in {scenario}, the image is over {percent}% of {peer}'s"
                    );
                }
            }
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::contender::Client;
    use super::*;

    fn outcome(name: &str, sample: Sample) -> Outcome {
        let mut outcome = Outcome::new(name, Some(Client::Buildx));
        outcome.add(Gpufile, [sample]);
        outcome
    }

    #[test]
    fn memory_is_limited_and_must_have_been_seen() {
        let holding = |name, frontend_mib, unpack_mib| {
            let peaks = Peaks { frontend_mib, unpack_mib, step_mib: 600 };
            check(&[outcome(name, Sample { peaks, ..Sample::default() })]).is_ok()
        };
        assert!(holding(SIZE, 63, 255) && holding(SIZE, 0, 0) && holding(HUGE_DEB, 1, 1));
        assert!(!holding(SIZE, 64, 1) && !holding(SIZE, 1, 256));
        assert!(!holding(HUGE_RPM, 1, 0) && !holding(HUGE_DEB, 0, 1));
    }

    #[test]
    fn foreign_builds_and_commands_have_a_time() {
        let taking = |name, seconds| outcome(name, Sample { seconds, ..Sample::default() });
        let foreign = |seconds| check(&[taking(FULL_NATIVE, 100.0), taking(FULL_FOREIGN, seconds)]).is_ok();
        assert!(foreign(129.0) && !foreign(131.0));
        let command =
            |seconds| check(&[Outcome { client: None, ..taking("command-check", seconds) }]).is_ok();
        assert!(command(0.019) && !command(0.021));
    }

    #[test]
    fn bytes_are_limited() {
        let pushing = |pushed_bytes| {
            check(&[outcome(BASE_CHANGE, Sample { pushed_bytes, ..Sample::default() })]).is_ok()
        };
        assert!(pushing(1_000_000) && !pushing(50_000_000));
        let beside = |peer, image_bytes| {
            let mut size = outcome(SIZE, Sample { image_bytes: 1000, ..Sample::default() });
            size.add(peer, [Sample { image_bytes, ..Sample::default() }]);
            check(&[size]).is_ok()
        };
        assert!(beside(Plain, 1600) && beside(Tuned, 990));
        assert!(!beside(Plain, 1400) && !beside(Hpccm, 970));
    }
}
