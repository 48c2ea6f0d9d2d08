//! Measurements, and the file in which they are kept from one run to the next.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::contender::{Client, Contender};
use super::memory::Peaks;
use super::round::folder;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub downloaded_bytes: u64,
    pub pushed_bytes: u64,
    pub image_bytes: u64,
    #[serde(flatten)]
    pub peaks: Peaks,
}

/// All that one run found for one scenario.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub scenario: String,
    /// None for the command line.
    pub client: Option<Client>,
    /// The medians.
    pub seconds: BTreeMap<Contender, f64>,
    /// Each contender's, fastest first.
    pub samples: BTreeMap<Contender, Vec<Sample>>,
    pub capabilities: BTreeMap<Contender, String>,
}

impl Outcome {
    pub fn new(scenario: &str, client: Option<Client>) -> Self {
        let (seconds, samples, capabilities) = Default::default();
        Self { scenario: scenario.into(), client, seconds, samples, capabilities }
    }

    pub fn add(&mut self, contender: Contender, new: impl IntoIterator<Item = Sample>) {
        let samples = self.samples.entry(contender).or_default();
        samples.extend(new);
        samples.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
        self.seconds.insert(contender, median(samples, |sample| sample.seconds));
    }

    pub fn check_capabilities(&self) -> Result<()> {
        let Some(ours) = self.capabilities.get(&Contender::Gpufile) else { return Ok(()) };
        for (peer, theirs) in &self.capabilities {
            ensure!(theirs == ours, "in {}, {peer} has\n{theirs}\nbut gpufile has\n{ours}", self.scenario);
        }
        Ok(())
    }

    /// How many times as long as gpufile the contender takes.
    pub fn ratio(&self, contender: Contender) -> Option<f64> {
        Some(self.seconds.get(&contender)? / self.seconds.get(&Contender::Gpufile)?)
    }

    /// Contenders that did not run keep their last results, since some take an hour.
    pub fn keep(&self) -> Result<()> {
        fs::create_dir_all(folder())?;
        let is_same = |old: &Self| (&old.scenario, old.client) == (&self.scenario, self.client);
        let all = Self::kept()?.into_iter().filter(is_same).fold(self.clone(), Self::over);
        let client = self.client.map(|client| format!("-{client}")).unwrap_or_default();
        Ok(fs::write(folder().join(format!("{}{client}.json", self.scenario)), serde_json::to_vec(&all)?)?)
    }

    fn over(self, mut earlier: Self) -> Self {
        earlier.seconds.extend(self.seconds);
        earlier.samples.extend(self.samples);
        earlier.capabilities.extend(self.capabilities);
        earlier
    }

    pub fn kept() -> Result<Vec<Self>> {
        let mut files = fs::read_dir(folder())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        files.iter().map(|file| Ok(serde_json::from_slice(&fs::read(file)?)?)).collect()
    }
}

pub fn median(samples: &[Sample], of: impl Fn(&Sample) -> f64) -> f64 {
    let mut sorted: Vec<_> = samples.iter().map(of).collect();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len() - 1;
    sorted[last / 2].midpoint(sorted[last.div_ceil(2)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_each_contenders_median() {
        let mut outcome = Outcome::new("size", Some(Client::Buildx));
        let taking = |seconds| Sample { seconds, ..Sample::default() };
        outcome.add(Contender::Gpufile, [9.0, 1.0, 2.0].map(taking));
        outcome.add(Contender::Hpccm, [7.0, 5.0].map(taking));
        let json = serde_json::to_value(&outcome).unwrap();
        assert_eq!(json["seconds"], serde_json::json!({"gpufile": 2.0, "hpccm": 6.0}));
        assert_eq!([Contender::Hpccm, Contender::Plain].map(|peer| outcome.ratio(peer)), [Some(3.0), None]);
    }

    #[test]
    fn a_run_replaces_only_its_own_contenders() {
        let run = |contenders: &[Contender], seconds| {
            let mut outcome = Outcome::new("size", None);
            for &contender in contenders {
                outcome.add(contender, [Sample { seconds, ..Sample::default() }]);
            }
            outcome
        };
        let all = run(&[Contender::Gpufile], 2.0).over(run(&[Contender::Gpufile, Contender::Plain], 8.0));
        assert_eq!(all.ratio(Contender::Plain), Some(4.0));
        assert_eq!(all.samples.values().map(Vec::len).collect::<Vec<_>>(), [1, 1]);
    }

    #[test]
    fn an_image_that_can_do_less_is_refused() {
        let mut outcome = Outcome::new("size", None);
        let mut with = |contender, found: &str| {
            outcome.capabilities.insert(contender, found.into());
            outcome.check_capabilities().is_ok()
        };
        assert!(with(Contender::Gpufile, "mlx5 efa") && with(Contender::Plain, "mlx5 efa"));
        assert!(!with(Contender::Tuned, "mlx5"));
    }
}
