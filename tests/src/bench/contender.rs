//! The ways to build a stack, and the clients that ask for it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::scenarios::{Scenario, Unchanged};
use super::stack::Stack;
use crate::host::{self, checkout};
use crate::lab::{DOCKERFILE_FRONTEND, FRONTEND_IMAGE};
use crate::process::Run;
use crate::project::{Project, RECIPE};

const HPCCM: &str = "hpccm==26.5.0";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Contender {
    Gpufile,
    Plain,
    Tuned,
    Hpccm,
    /// Not a builder: the fastest tools, on the bytes that gpufile downloaded.
    #[value(skip)]
    Floor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Client {
    Buildx,
    /// As on a cluster: unlike Docker, that does not unpack the image before it pushes.
    Buildctl,
}

/// A build file in a project, and what to build it with.
pub struct Build {
    file: &'static str,
    /// None for the daemon's own.
    frontend: Option<&'static str>,
    stage: Option<&'static str>,
    arguments: Vec<String>,
    platform: String,
}

pub fn script(name: &str) -> PathBuf {
    checkout().join("tests/bench").join(name)
}

impl Build {
    pub fn prepare(
        contender: Contender,
        scenario: &Scenario,
        stack: &Stack,
        project: &Project,
    ) -> Result<Self> {
        let platform = format!("linux/{}", scenario.architecture);
        let dockerfile = |text: &str, frontend, stage| {
            project.write("Dockerfile", text)?;
            Ok(Self {
                file: "Dockerfile",
                frontend,
                stage,
                arguments: stack.arguments(),
                platform: platform.clone(),
            })
        };
        let written = |name, frontend| {
            dockerfile(&fs::read_to_string(stack.peer_file(name))?, frontend, Some(stack.stage()))
        };
        match contender {
            Contender::Gpufile if scenario.unchanged == Some(Unchanged::TunedDockerfile) => {
                written("tuned.Dockerfile", Some(FRONTEND_IMAGE))
            }
            Contender::Gpufile => {
                project.write(RECIPE, &stack.recipe())?;
                if scenario.unchanged == Some(Unchanged::LockedRecipe) {
                    project.command("gpufile").args(["lock", "--platform", &platform]).read()?;
                }
                let mirrors =
                    (!scenario.mirrors.is_empty()).then(|| format!("GPUFILE_MIRROR={}", scenario.mirrors));
                let arguments = mirrors.into_iter().collect();
                Ok(Self { file: RECIPE, frontend: Some(FRONTEND_IMAGE), stage: None, arguments, platform })
            }
            Contender::Plain => written("plain.Dockerfile", None),
            Contender::Tuned => written("tuned.Dockerfile", Some(DOCKERFILE_FRONTEND)),
            Contender::Hpccm => {
                let mut hpccm = host::python_program(HPCCM, "hpccm")?;
                hpccm
                    .arg("--recipe")
                    .arg(stack.peer_file("hpccm.py"))
                    .arg("--userarg")
                    .args(stack.arguments());
                dockerfile(&hpccm.read()?, None, None)
            }
            Contender::Floor => unreachable!("the floor builds nothing"),
        }
    }

    /// Builds, and pushes as the project's image.
    pub fn command(&self, client: Client, project: &Project) -> Command {
        let Self { file, frontend, stage, arguments, platform } = self;
        let (program, mut flags) = match client {
            Client::Buildx => ("docker", format!("buildx build . --push --tag={}", project.image)),
            Client::Buildctl => (
                "buildctl",
                format!(
                    "build --local=dockerfile=. --local=context=. --output=type=image,push=true,unpack=false,name={}",
                    project.image
                ),
            ),
        };
        flags += &match (client, frontend) {
            (Client::Buildx, Some(image)) => format!(" --build-arg=BUILDKIT_SYNTAX={image}"),
            (Client::Buildx, None) => String::new(),
            (Client::Buildctl, Some(image)) => format!(" --frontend=gateway.v0 --opt=source={image}"),
            (Client::Buildctl, None) => " --frontend=dockerfile.v0".into(),
        };
        let (file_flag, option, argument) = match client {
            Client::Buildx => ("--file=", "--", "--build-arg="),
            Client::Buildctl => ("--opt=filename=", "--opt=", "--opt=build-arg:"),
        };
        let mut command = project.command(program);
        command
            .args(flags.split(' '))
            .args([
                "--progress=plain".into(),
                format!("{file_flag}{file}"),
                format!("{option}platform={platform}"),
            ])
            .args(stage.map(|stage| format!("{option}target={stage}")))
            .args(arguments.iter().map(|value| format!("{argument}{value}")));
        command
    }
}
