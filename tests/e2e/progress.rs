//! What a person sees while a recipe builds.

use std::collections::BTreeSet;

use anyhow::Result;
use xtask::project::Project;

use crate::support::shared_lab;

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
