//! The results as Markdown.

use super::contender::Contender;
use super::results::{Outcome, Sample, median};

const HEAD: &str = "\
| Scenario | Way | Runs | Time, s | Range | × gpufile | CPU, s | Down, MB | Pushed, MB | Image, MB | Frontend, MiB | Step, MiB |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|";

pub fn of(outcomes: &[Outcome]) -> String {
    let rows = outcomes.iter().flat_map(|outcome| {
        outcome.samples.iter().map(move |(&contender, samples)| row(outcome, contender, samples))
    });
    [HEAD.to_owned()].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

fn row(outcome: &Outcome, contender: Contender, samples: &[Sample]) -> String {
    let is_ours = contender == Contender::Gpufile;
    let megabytes = |of: fn(&Sample) -> u64| match median(samples, |sample| of(sample) as f64) {
        0.0 => String::new(),
        bytes => format!("{:.0}", bytes / 1e6),
    };
    let peak = |of: fn(&Sample) -> u64| {
        samples.iter().map(of).max().filter(|&peak| peak > 0).map(|peak| peak.to_string())
    };
    let client = outcome.client.map(|client| format!(", {client}")).unwrap_or_default();
    let cells = [
        if is_ours { format!("`{}`{client}", outcome.scenario) } else { String::new() },
        contender.to_string(),
        samples.len().to_string(),
        rounded(outcome.seconds[&contender]),
        match samples {
            [fastest, .., slowest] => format!("{}–{}", rounded(fastest.seconds), rounded(slowest.seconds)),
            _ => String::new(),
        },
        outcome.ratio(contender).filter(|_| !is_ours).map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
        rounded(median(samples, |sample| sample.cpu_seconds)),
        megabytes(|sample| sample.downloaded_bytes),
        megabytes(|sample| sample.pushed_bytes),
        megabytes(|sample| sample.image_bytes),
        peak(|sample| sample.peaks.frontend_mib).unwrap_or_default(),
        peak(|sample| sample.peaks.step_mib).unwrap_or_default(),
    ];
    format!("| {} |", cells.join(" | "))
}

/// To about three digits.
pub fn rounded(seconds: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&bound| seconds < bound).count();
    if seconds == 0.0 { String::new() } else { format!("{seconds:.decimals$}") }
}
