//! Which faults fail a stack's build.

use std::collections::BTreeSet;
use std::fs;
use std::time::UNIX_EPOCH;

use gpufile_model::checks::{Baseline, REPORT_FILE, Report};
use gpufile_model::component::Component;
use gpufile_model::protocol::VerifyJob;

use super::stack::{MLX5, add_rdma_core};
use super::tree::{TOOLKIT, Tree, assert_has_findings};
use crate::verify::job;

pub fn check(image: &Tree, base: &Tree, adjust: impl FnOnce(&mut Baseline)) -> Report {
    let mut baseline = Baseline { base: base.settings.clone().into(), original: BTreeSet::new() };
    adjust(&mut baseline);
    let out = Tree::new();
    let job = VerifyJob { settings: image.settings.clone(), baseline: Some(baseline) };
    job::run(&job, image.root(), base.root(), out.root()).unwrap();
    for path in [REPORT_FILE, "/etc"] {
        assert_eq!(out.place(path).metadata().unwrap().modified().unwrap(), UNIX_EPOCH);
    }
    serde_json::from_slice(&fs::read(out.place(REPORT_FILE)).unwrap()).unwrap()
}

#[test]
fn only_what_worked_in_the_base_or_is_new_can_fail() {
    let (base, image) = (Tree::new(), Tree::new());
    for tree in [&base, &image] {
        tree.program("/usr/bin/broken").needs_version("liba.so", "A_2").link();
        tree.program("/usr/bin/worked").needs("libb.so").link();
    }
    base.library("/usr/lib/libb.so").link();
    image.library("/usr/lib/liba.so").defines("A_1").link();
    let report = check(&image, &base, |_| ());
    assert_has_findings(
        &report,
        &["error library /usr/bin/worked", "warning symbol-version /usr/bin/broken"],
    );
    assert!(!report.findings[0].inherited && report.findings[1].inherited);
}

#[test]
fn a_rebuilt_tag_fails_only_for_what_the_recipe_adds() {
    let mut image = Tree::with_cuda();
    image.library(&format!("{TOOLKIT}/libnvgraph.so.10")).needs("libabsent.so").link();
    image.library(&format!("{TOOLKIT}/stubs/libcuda.so")).link();
    image.library("/usr/lib/libcudnn.so.8").needs("libabsent.so").link();
    image.settings.library_path += ":/usr/local/cuda/lib64/stubs";
    let report =
        check(&image, &Tree::new(), |baseline| baseline.original = [Some(Component::CUDA), None].into());
    assert_has_findings(&report, &["error stub", "error library … libcudnn", "warning library … libnvgraph"]);
}

#[test]
fn providers_are_required_only_where_rdma_core_was_asked_for() {
    let (base, mut image) = (Tree::new(), Tree::new());
    add_rdma_core(&image);
    image.remove(MLX5);
    assert_has_findings(&check(&image, &base, |_| ()), &["warning verbs-provider"]);
    image.keep("rdma-core".parse::<Component>().unwrap(), "distro");
    assert_has_findings(&check(&image, &base, |_| ()), &["error verbs-provider"]);
}
