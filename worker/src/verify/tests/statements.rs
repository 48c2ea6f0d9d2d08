//! What an image says of itself against its files.

use gpufile_model::checks::REPORT_FILE;
use gpufile_model::component::Component;
use gpufile_oci::ImageConfig;
use serde_json::json;

use super::baseline::check;
use super::stack::add_rdma_core;
use super::tree::{Tree, assert_has_findings};

fn with_runtime(soname: &str, more: &str) -> Tree {
    let tree = Tree::new();
    tree.versioned("/usr/lib", soname, more).link();
    tree
}

#[test]
fn cudas_release_is_that_of_its_runtime() {
    for (soname, more, stated, release) in [
        ("libcudart.so.12", ".4.127", "12.4.0", "12.4.1"),
        ("libcudart.so.12", ".4.99", "", "12.4.0"),
        // These share a runtime, and the next has no tags.
        ("libcudart.so.12", ".6.77", "12.6.3", "12.6.3"),
        ("libcudart.so.12", ".2.128", "12.2.1", "12.2.1"),
        ("libcudart.so.12", ".2.128", "12.2.0", "12.2"),
        ("libcudart.so.10.2", ".89", "10.2", "10.2.89"),
    ] {
        let mut tree = with_runtime(soname, more);
        tree.state(&[("CUDA_VERSION", stated)]);
        assert_eq!(json!(tree.report())["stack"]["cuda"], release, "{soname}{more} with {stated}");
    }
    let mut tree = with_runtime("libcudart.so.12", ".6.77");
    tree.state(&[("CUDA_VERSION", "12.6.2")]);
    let status = "Package: cuda-libraries-12-6\nStatus: install ok installed\nVersion: 12.6.3-1\n";
    tree.write("/var/lib/dpkg/status", status);
    tree.assert_finds(&["error variable CUDA_VERSION says 12.6.2, and the loader finds cuda 12.6.3"]);
}

#[test]
fn a_variable_may_say_more_or_less_than_the_files_but_nothing_else() {
    let mut tree = Tree::with_cuda();
    tree.versioned("/usr/lib", "libcudnn.so.8", ".9.7").link();
    tree.versioned("/usr/lib", "libcudnn.so.9", ".1.0").link();
    tree.versioned("/usr/lib", "libnccl.so.2", ".29.2").link();
    for cuda in ["12.4.1.003", "12.4", "cu124", "12-4", "none"] {
        let others = [("CUDNN_VERSION", "8.9.7.29+cuda12.2"), ("NCCL_VERSION", "2.29.stable.20260109")];
        tree.state(&[&[("CUDA_VERSION", cuda)], &others[..]].concat());
        tree.assert_finds(&[]);
    }
    tree.state(&[("CUDA_VERSION", "cu118"), ("CUDNN_VERSION", "9.10.2.21"), ("NCCL_VERSION", "2.21.5-1")]);
    tree.assert_finds(&[
        "error variable CUDA_VERSION says cu118",
        "error variable CUDNN_VERSION says 9.10.2.21, and the loader finds cudnn 9.1.0",
        "error variable NCCL_VERSION",
    ]);
}

#[test]
fn a_file_that_is_named_like_its_soname_contradicts_nothing() {
    let mut tree = Tree::new();
    tree.library("/usr/lib/libcudart.so.11.0").link();
    tree.library("/opt/venv/site-packages/nvidia/libnccl.so.2").link();
    tree.state(&[("CUDA_VERSION", "11.8.0"), ("NCCL_VERSION", "2.21.5"), ("CUDNN_VERSION", "8.9.7")]);
    tree.assert_finds(&["warning variable CUDNN_VERSION says 8.9.7, and the image has no libcudnn.so"]);
}

#[test]
fn a_build_corrects_the_bases_variables_but_not_the_recipes() {
    let (mut base, mut image) = (Tree::with_cuda(), Tree::with_cuda());
    image.versioned("/usr/lib", "libnccl.so.2", ".21.5").link();
    let variables = [("CUDA_VERSION", "12.4.0"), ("NCCL_VERSION", "2.19.3")];
    base.state(&variables);
    image.state(&variables);
    let report = check(&image, &base, |_| ());
    assert_has_findings(&report, &["warning variable CUDA_VERSION"]);
    assert_eq!(json!(report.corrected), json!({"NCCL_VERSION": "2.21.5"}));

    image.keep(Component::CUDA, "12.4");
    image.settings.asked.statements.insert("NCCL_VERSION".into());
    let report = check(&image, &base, |_| ());
    assert_has_findings(&report, &["error variable NCCL_VERSION"]);
    let mut config = ImageConfig::default();
    variables.iter().for_each(|(name, value)| config.set_env(name, value));
    report.correct(&mut config);
    assert!(config.variables().eq([("CUDA_VERSION", "12.4.1"), ("NCCL_VERSION", "2.19.3")]));
}

#[test]
fn a_stored_report_is_compared_with_the_files_unless_a_new_one_replaces_it() {
    let tree = Tree::with_cuda();
    add_rdma_core(&tree);
    tree.write(REPORT_FILE, json!(tree.report()).to_string());
    tree.assert_finds(&[]);

    tree.versioned("/usr/lib", "libnccl.so.2", ".21.5").link();
    let stack = json!({"cuda": "12.4.0", "cudnn": "9.1.0", "rdma-core": "56.0", "mpi": "5"});
    tree.write(REPORT_FILE, json!({ "stack": stack }).to_string());
    tree.assert_finds(&[
        "error report … lists cudnn, which the loader no longer finds",
        "error report … says cuda 12.4.0, and the loader finds 12.4.1",
        "warning report … lacks nccl",
        "warning report … says rdma-core 56.0",
    ]);
    assert_has_findings(&check(&tree, &Tree::new(), |_| ()), &[]);
}
