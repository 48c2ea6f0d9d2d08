//! `cargo xtask bench`: gpufile and its peers, from the command to a finished push. `docs/performance.md` has the
//! method and the figures.

mod chart;
mod command_line;
mod contender;
mod images;
mod limits;
mod memory;
mod meter;
mod results;
mod round;
mod scenarios;
mod stack;
mod table;

use std::fs;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::contender::{Client, Contender};
use self::results::Outcome;
use self::round::Round;
use self::scenarios::Scenario;

/// A peer that takes longer than this runs once.
const SLOW_SECONDS: f64 = 300.0;

#[derive(Args)]
pub struct Options {
    /// Only the scenarios with one of these in their name
    filters: Vec<String>,
    /// How often to run each
    #[arg(long, default_value = "3")]
    runs: NonZeroUsize,
    /// How often to run each peer, if less often
    #[arg(long)]
    peer_runs: Option<usize>,
    #[arg(long, value_delimiter = ',', default_value = "plain,tuned,hpccm")]
    peers: Vec<Contender>,
    #[arg(long, default_value = "buildx")]
    client: Client,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Measure nothing, and report the last results of each scenario
    #[arg(long)]
    kept: bool,
}

/// Fails if the images differ in what they can do, or one of the limits is passed.
pub fn run(options: &Options) -> Result<()> {
    let mut outcomes = if options.kept { Outcome::kept()? } else { options.measure()? };
    outcomes.retain(|outcome| options.wants(&outcome.scenario));
    ensure!(!outcomes.is_empty(), "no scenario has one of {:?} in its name", options.filters);
    println!(
        "{}",
        if options.json { serde_json::to_string_pretty(&outcomes)? } else { table::of(&outcomes) }
    );
    fs::write(round::folder().join("chart.svg"), chart::svg(&Outcome::kept()?))?;
    outcomes.iter().try_for_each(Outcome::check_capabilities)?;
    limits::check(&outcomes)
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    fn measure(&self) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for (name, arguments) in command_line::SCENARIOS.into_iter().filter(|(name, _)| self.wants(name)) {
            let outcome = command_line::measure(name, arguments)?;
            outcome.keep()?;
            outcomes.push(outcome);
        }
        for series in scenarios::all().iter().filter(|series| series.iter().any(|each| self.wants(each.name)))
        {
            // The first one warms the builder for the others.
            let later = series[1..].iter().filter(|scenario| self.wants(scenario.name));
            outcomes.extend(self.measure_series(&series[..1].iter().chain(later).collect::<Vec<_>>())?);
        }
        Ok(outcomes)
    }

    /// In turns, so that a machine that slows down does so for all.
    fn measure_series(&self, series: &[&Scenario]) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<_> =
            series.iter().map(|each| Outcome::new(each.name, Some(self.client))).collect();
        for number in 0..self.runs.get() {
            for contender in [Contender::Gpufile].into_iter().chain(self.peers.iter().copied()) {
                let takes_part = |scenario: &Scenario| scenario.contenders.contains(&contender);
                let is_slow = |outcome: &Outcome| {
                    outcome.seconds.get(&contender).is_some_and(|&time| time > SLOW_SECONDS)
                };
                let has_run_enough = |outcome| {
                    contender != Contender::Gpufile
                        && (self.peer_runs.is_some_and(|runs| number >= runs) || is_slow(outcome))
                };
                let mut all = series.iter().zip(&outcomes);
                if !all.any(|(each, outcome)| {
                    self.wants(each.name) && takes_part(each) && !has_run_enough(outcome)
                }) {
                    continue;
                }
                let round = Round::start(contender, self.client).context("cannot start a lab")?;
                for (scenario, outcome) in
                    series.iter().zip(&mut outcomes).filter(|(each, _)| takes_part(each))
                {
                    round.run(scenario, outcome)?;
                    eprintln!(
                        "{} with {contender}: {} s, the median so far",
                        scenario.name,
                        table::rounded(outcome.seconds[&contender])
                    );
                    if self.wants(scenario.name) {
                        outcome.keep()?;
                    }
                }
            }
        }
        Ok(outcomes)
    }
}
