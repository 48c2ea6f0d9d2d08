//! What pushed images weigh, and what they can do.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use super::contender::script;
use super::stack::Stack;
use crate::process::Run;
use crate::project::Project;

/// The compressed layers, each counted once, as a registry stores them.
pub fn bytes(projects: &[Project]) -> Result<u64> {
    let mut layers = BTreeMap::new();
    for project in projects {
        let inspect = |name: &str| -> Result<Value> {
            let raw =
                project.command("docker").args(["buildx", "imagetools", "inspect", "--raw", name]).read()?;
            Ok(serde_json::from_str(&raw)?)
        };
        let top = inspect(&project.image)?;
        // An index lists the image before its attestations.
        let first =
            top["manifests"][0]["digest"].as_str().map(|digest| format!("{}@{digest}", project.image));
        let manifest = first.map_or(Ok(top), |name| inspect(&name))?;
        for layer in manifest["layers"].as_array().context("the manifest has no layers")? {
            layers
                .insert(layer["digest"].to_string(), layer["size"].as_u64().context("a layer has no size")?);
        }
    }
    Ok(layers.values().sum())
}

pub fn capabilities(project: &Project, architecture: &str, stack: &Stack) -> Result<String> {
    fs::copy(script("capabilities.sh"), project.folder.join("capabilities.sh"))?;
    project.run(architecture, &format!("/project/capabilities.sh {}", stack.libraries.join(" ")))
}
