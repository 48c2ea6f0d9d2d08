//! The scripts that plans write.

use std::collections::BTreeSet;

use serde_json::json;

use super::product::{Case, example_names};
use super::shellcheck;

/// A package of NVIDIA's from the base's own repositories adds the code that keeps CUDA's links.
fn with_a_cuda_package_from_the_distro() -> Case {
    let mut case = Case::whole_stack();
    let packages = case.lock["entries"][0]["pins"]["distro"]["after"].as_array_mut().unwrap();
    let mut package = packages[0].clone();
    package["name"] = json!("cuda-cudart-12-0");
    packages.push(package);
    case
}

#[test]
fn every_script_of_a_plan_passes_shellcheck() {
    let examples = example_names().into_iter().flat_map(|name| Case::example(&name).every_build());
    let mut scripts = BTreeSet::new();
    for case in examples.chain([with_a_cuda_package_from_the_distro()]) {
        let graph = case.plan().graph;
        let files = graph.steps.iter().filter_map(|step| step.lone_file());
        for file in files.filter(|file| file.path.ends_with(".sh")) {
            scripts.insert(String::from_utf8(file.data.clone()).unwrap());
        }
    }
    for part in ["'apt-get'", "'rpm'", "'lead_link'", "ninja", "configure", "libtool"] {
        assert!(scripts.iter().any(|script| script.contains(part)), "no script has {part}");
    }
    shellcheck::assert_clean(scripts);
}
