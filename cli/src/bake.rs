//! The targets of a bake or compose file, as its own tool reads them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::buildx::run;

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Target {
    pub context: PathBuf,
    pub dockerfile: PathBuf,
    #[serde(alias = "dockerfile-inline")]
    pub dockerfile_inline: Option<String>,
    pub target: Option<String>,
    pub args: BTreeMap<String, Option<String>>,
    pub platforms: Vec<String>,
    #[serde(alias = "additional_contexts")]
    pub contexts: BTreeMap<String, String>,
    #[serde(rename = "x-bake")]
    for_bake: serde_json::Value,
}

#[derive(Deserialize)]
struct Bake {
    target: BTreeMap<String, Target>,
}

#[derive(Deserialize)]
struct Compose {
    services: BTreeMap<String, Service>,
}

#[derive(Deserialize)]
struct Service {
    build: Option<Target>,
    platform: Option<String>,
}

/// None if it is neither kind of file. `only` is a target, group or service.
pub fn targets(file: &Path, data: &[u8], only: Option<&str>) -> Result<Option<BTreeMap<String, Target>>> {
    let mut docker = Command::new("docker");
    if file.extension().is_some_and(|extension| extension == "hcl" || extension == "json") {
        let json = run(docker
            .args(["buildx", "bake", "--print", "--progress=quiet", "--file"])
            .arg(file)
            .arg("--")
            .args(only))?;
        return Ok(Some(serde_json::from_slice::<Bake>(&json)?.target));
    }
    let text = String::from_utf8_lossy(data);
    if !text
        .trim_start_matches('\u{feff}')
        .lines()
        .any(|line| line.starts_with("services:") || line.starts_with("include:"))
    {
        return Ok(None);
    }
    // Bake reads these too, but older ones overlook their platforms.
    docker.args(["compose", "--project-name=gpufile", "--profile=*", "--file"]).arg(file);
    let json = run(docker.args(["config", "--format=json", "--"]).args(only))?;
    // Its output is a compose file again, in which a dollar sign is doubled.
    let compose: Compose = serde_json::from_str(&String::from_utf8(json)?.replace("$$", "$"))?;
    let here = std::env::current_dir()?;
    let target = |(name, Service { build, platform }): (String, Service)| {
        let mut build = build?;
        let extra = &build.for_bake["platforms"];
        let extra =
            extra.as_array().into_iter().flatten().chain([extra]).filter_map(|platform| platform.as_str());
        build.platforms.extend(extra.map(Into::into).chain(platform));
        build.context = Path::new(".").join(build.context.strip_prefix(&here).unwrap_or(&build.context));
        Some((name, build))
    };
    Ok(Some(compose.services.into_iter().filter_map(target).collect()))
}
