//! Snapshots of whole plans. The locks in `locks` are what `gpufile lock` wrote in the lab, with less spacing.

use serde_json::json;

use super::outline::Outline;
use super::product::{Case, example_names, stored_and_rewritten};

fn assert_snapshot(name: &str, outline: &Outline) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, outline.text);
    });
}

#[test]
fn each_example_has_its_known_plan() {
    for name in example_names() {
        let mut outline = Outline::default();
        for case in Case::example(&name).every_build() {
            let target = case.target.as_deref().unwrap_or("the top level");
            outline.add(&format!("{target} on {}", case.platform), &case.plan());
        }
        assert_snapshot(&name, &outline);
    }
}

#[test]
fn each_examples_lock_is_written_as_it_was_read() {
    for name in example_names() {
        let [stored, rewritten] = stored_and_rewritten(&name).map(|text| text.replace([' ', '\n'], ""));
        assert!(stored == rewritten, "the lock of {name} is written differently");
    }
}

#[test]
fn a_projects_own_packages_have_their_known_plan() {
    let mut outline = Outline::default();
    outline.add("UCX from its release", &Case::fixture("ucx-release").plan());
    assert_snapshot("ucx-release", &outline);
}

/// The lab's packages are tiny, and NVIDIA's are large enough to get layers of their own.
fn with_large_packages(mut case: Case) -> Case {
    for package in case.lock["entries"][0]["pins"]["stack"]["vendor"].as_array_mut().unwrap() {
        match package["name"].as_str().unwrap() {
            "libcudnn8" => package["size"] = json!(256 << 20),
            "libcublas-12-4" => package["size"] = json!(8 << 20),
            _ => {}
        }
    }
    case
}

#[test]
fn the_whole_stack_has_its_known_plan_on_each_kind_of_builder_and_base() {
    let large = with_large_packages(Case::whole_stack());
    let mut outline = Outline::default();
    outline.add("with large packages", &large.plan());
    outline.add("on a base of 105 layers", &Case { base_layers: 105, ..large.clone() }.plan());
    outline.add("on the classic store", &Case { is_classic_store: true, ..large }.plan());
    assert_snapshot("whole-stack", &outline);
}

#[test]
fn the_flags_of_a_build_have_their_known_effect() {
    let case = Case { target: Some("runtime".into()), ..Case::example("app") };
    let mut outline = Outline::default();
    let networked = case
        .clone()
        .with_option("add-hosts", "mirror.test=10.0.0.1")
        .with_option("build-arg:https_proxy", "http://proxy.test")
        .with_option("build-arg:GPUFILE_MIRROR", "http://archive.ubuntu.com=https://mirror.test");
    outline.add("with a host, a proxy and a mirror", &networked.plan());
    outline
        .add("from a vendored folder", &case.with_option("context:gpufile-vendor", "local:offline").plan());
    assert_snapshot("flags", &outline);
}
