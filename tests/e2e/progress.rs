//! What a person sees while a recipe builds.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;
use xtask::project::{Project, log_of};

use crate::support::{DELETED_TAG, REBUILT, assert_has, shared_lab};

#[test]
fn each_line_is_a_task_named_for_its_platform_component_and_version() -> Result<()> {
    let recipe = "base: ubuntu:20.04\nflavor: base\ncuda: 12.4.1\nnccl: 2.21.5\npackages: [hello]";
    let log = Project::new(shared_lab(), recipe)?.build(&["--output=type=cacheonly"])?;
    let steps = log.lines().filter_map(|line| line.split_once(" [linux/amd64] "));
    let steps: BTreeSet<_> = steps.filter(|(number, _)| number.starts_with('#')).collect();
    let lines_with = |words: &str| steps.iter().filter(|(_, name)| name.contains(words)).count();
    // The last three are several steps each.
    for task in [
        "packages of cuda 12.4.1",
        "unpack libnccl2 2.21.5",
        "the recipe's packages",
        "register ",
        "check the",
    ] {
        assert_eq!(lines_with(task), 1, "{task} in {steps:#?}");
    }
    assert_eq!(lines_with("write "), 0, "{steps:#?}");
    Ok(())
}

#[test]
fn a_warning_reaches_a_client_that_lists_none_at_the_end() -> Result<()> {
    let project = Project::new(shared_lab(), &format!("base: nvidia/cuda:{DELETED_TAG}"))?;
    for _ in ["built", "cached"] {
        let log = log_of(&mut project.buildctl(&["--progress=plain"]), true)?;
        assert_has(&log, &[&format!("[warning] nvidia/cuda:{DELETED_TAG} {REBUILT}")]);
    }
    // Programs that read the progress get it as a warning, with its line.
    let events = project.build(&["--progress=rawjson", "--output=type=cacheonly"])?;
    // Some releases of buildx add their list for people after the JSON.
    let events: Vec<Value> =
        serde_json::Deserializer::from_str(&events).into_iter().map_while(Result::ok).collect();
    let warnings = events.iter().filter_map(|event| event["warnings"].as_array()).flatten();
    let lines: Vec<_> = warnings.map(|warning| &warning["range"][0]["start"]["line"]).collect();
    assert_eq!(lines, [2], "{events:?}");
    Ok(())
}
