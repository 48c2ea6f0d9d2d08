//! One contender's way through a series, on an empty builder.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::contender::{Build, Client, Contender, script};
use super::results::{Outcome, Sample};
use super::scenarios::Scenario;
use super::stack::{BASE, other_base};
use super::{images, meter};
use crate::host::checkout;
use crate::lab::{ImageStore, Lab, REGISTRY, Request, Tier};
use crate::process::Run;
use crate::project::Project;

const UNCHANGED_RUNS: usize = 21;

pub struct Round {
    lab: Lab,
    contender: Contender,
    client: Client,
}

pub fn folder() -> PathBuf {
    checkout().join("target/bench")
}

impl Round {
    pub fn start(contender: Contender, client: Client) -> Result<Self> {
        let lab = Lab::start(ImageStore::Containerd, Tier::Bench)?;
        lab.add_dockerfile_frontend()?;
        push_other_base(&lab)?;
        fs::create_dir_all(folder())?;
        Ok(Self { lab, contender, client })
    }

    pub fn run(&self, scenario: &Scenario, outcome: &mut Outcome) -> Result<()> {
        let Self { lab, contender, client } = self;
        // A repository each, because the registry fails when one is pushed to many times at once.
        let project =
            |number| Ok(Project { image: format!("{REGISTRY}/bench-{number}"), ..Project::new(lab, "")? });
        let projects = (0..scenario.stacks.len()).map(project).collect::<Result<Vec<_>>>()?;
        let pairs = || projects.iter().zip(&scenario.stacks);
        let builds = pairs().map(|(project, stack)| Build::prepare(*contender, scenario, stack, project));
        let builds = builds.collect::<Result<Vec<_>>>()?;
        let build = || {
            let commands =
                builds.iter().zip(&projects).map(|(build, project)| build.command(*client, project));
            self.measure(scenario, *contender, commands.collect())
        };

        let (first, requests) = build()?;
        let samples = match scenario.unchanged {
            Some(_) => (0..UNCHANGED_RUNS).map(|_| Ok(build()?.0)).collect::<Result<_>>()?,
            None => vec![first],
        };
        let image_bytes = images::bytes(&projects)?;
        outcome.add(*contender, samples.into_iter().map(|sample| Sample { image_bytes, ..sample }));
        if scenario.has_floor && *contender == Contender::Gpufile {
            let (floor, _) = self.measure(scenario, Contender::Floor, vec![self.floor(&requests)?])?;
            outcome.add(Contender::Floor, [floor]);
        }
        if scenario.contenders.len() > 1 {
            let each =
                pairs().map(|(project, stack)| images::capabilities(project, scenario.architecture, stack));
            outcome.capabilities.insert(*contender, each.collect::<Result<_>>()?);
        }
        Ok(())
    }

    fn measure(
        &self,
        scenario: &Scenario,
        who: Contender,
        commands: Vec<Command>,
    ) -> Result<(Sample, Vec<Request>)> {
        // Or this build would pay for writing out the last one.
        Command::new("sync").run()?;
        let log = folder().join(format!("{}-{}-{who}.log", scenario.name, self.client));
        meter::measure(&self.lab, commands, &log).with_context(|| format!("{} with {who}", scenario.name))
    }

    fn floor(&self, requests: &[Request]) -> Result<Command> {
        let rpms = requests.iter().filter(|request| request.url.ends_with(".rpm"));
        let files: BTreeSet<_> =
            rpms.map(|request| request.url.replace("https://", "/run/stand-ins/")).collect();
        let mut command = self.lab.command(script("floor.sh"));
        command.arg(self.lab.bench_tools()?.join("compressors")).args(files);
        Ok(command)
    }
}

/// Leaves nothing of either base on the builder.
fn push_other_base(lab: &Lab) -> Result<()> {
    let project = Project { image: other_base(), ..Project::new(lab, "")? };
    project.build_dockerfile(&format!("FROM {BASE}\nRUN date >/etc/rebuilt"), &["--push"])?;
    lab.command("docker").args(["image", "rm", &project.image]).read()?;
    lab.clear_build_cache()
}
