//! Snapshots of what users are told about their recipes, locks and tags.

use itertools::Itertools;
use serde_json::{Value, json};

/// All that these tests know of the product.
mod product {
    use std::collections::BTreeMap;

    use gpufile_model::lock::{Build, Lock, ParsedBuildFile};
    use gpufile_model::recipe::Recipe;

    pub const LOCK: &str = include_str!("../src/lock/format-1.lock");

    pub fn recipe_errors(text: &str) -> Vec<String> {
        let diagnostics = match Recipe::parse(text.as_bytes()) {
            Ok(recipe) => recipe.check(&BTreeMap::new()),
            Err(diagnostics) => diagnostics,
        };
        diagnostics.iter().map(|diagnostic| diagnostic.describe("gpufile.yaml")).collect()
    }

    /// Why the lock cannot be read, or else which of its entries are wrong.
    pub fn lock_errors(data: &[u8]) -> Vec<String> {
        match Lock::parse("gpufile.lock", data) {
            Ok(lock) => lock.faults(),
            Err(refusal) => vec![refusal.to_string()],
        }
    }

    pub fn lock_gaps(lock: &str, recipe: &str, platform: &str) -> Vec<String> {
        let lock = Lock::parse("gpufile.lock", lock.as_bytes()).unwrap();
        let recipe = ParsedBuildFile::Recipe(Recipe::parse(recipe.as_bytes()).unwrap());
        let build = Build { platforms: [platform.parse().unwrap()].into(), ..Build::default() };
        lock.gaps(&recipe, &[build]).unwrap()
    }

    pub fn tag_error(image: &str, platform: &str) -> Vec<String> {
        let rebuild = gpufile_model::tags::rebuild(&image.parse().unwrap(), platform.parse().unwrap());
        rebuild.unwrap().err().iter().map(ToString::to_string).collect()
    }
}

/// Each case is an input, or a description of one, and what is said of it.
fn assert_snapshot(name: &str, cases: impl IntoIterator<Item = (String, Vec<String>)>) {
    let mut text = String::new();
    for (input, messages) in cases {
        let said = if messages.is_empty() { "(accepted)".to_owned() } else { messages.join("\n") };
        let quoted = input.lines().map(|line| format!("> {line}")).join("\n");
        text += &format!("{quoted}\n{said}\n\n");
    }
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

fn recipe_case(text: String) -> (String, Vec<String>) {
    let messages = product::recipe_errors(&text);
    (text, messages)
}

#[test]
fn mistakes_in_a_recipe() {
    let whole = [
        "cuda: 12.4",
        "- base: ubuntu:22.04",
        "base:ubuntu",
        "base: Ubuntu 22.04",
        "base: [a, b]",
        "base: a\nbase: b",
        "base: [a",
        "base: a\n<<<<<<< HEAD\ncuda: 12\n=======",
        "base: a\ncuDNN: 8\ncuda: ${CUDA}\nflavor: dev\nnccl:\npackages: [a b]\nplatforms: s390x",
    ];
    let after_a_base = [
        "cudaa: 12",
        "rdma_core: 56",
        "something: 1",
        "flavor: full",
        "flavor: [devel]",
        "platforms: [windows/amd64]",
        "driver: newest",
        "gpus: [voodoo]",
        "packages: {jq: 1}",
        "packages: [--force]",
        "env: [A=b]",
        "env: {A=b: c}",
        "env:\n\tA: b",
        "labels: {a: [b]}",
        "args: {CUDA: 12}\ncuda: ${CUDAA}",
        "args: {CUDA: }\ncuda: ${CUDA}",
        "targets: [a]",
        "targets: {a: b}",
        "targets: {a: {targets: {b: {}}}}",
        "targets:\n  a: {ncl: 2}\n  b: {cuda: twelve}",
        "ucx: {version: 1.18.1, url: 'https://a/b'}\ntargets:\n  a: {ucx: 1.19.0}",
    ];
    let recipes =
        whole.map(String::from).into_iter().chain(after_a_base.map(|rest| format!("base: a\n{rest}")));
    assert_snapshot("recipes", recipes.map(recipe_case));
}

#[test]
fn mistakes_in_a_component() {
    let components = ["cuda", "cudnn", "nccl", "rdma-core", "ucx"];
    let values = ["twelve", "[1]", "{}", "{version: 1, something: 1}"];
    let of_any = components.iter().cartesian_product(values).map(|(name, value)| format!("{name}: {value}"));
    let of_one = [
        "cuda: distro",
        "cuda: '>=12'",
        "cuda: {version: 12, libraries: [cublass]}",
        "cuda: {version: 12, libraries: }",
        "cuda: {version: 12, static: perhaps}",
        "cuda: {version: 12, compat: [true]}",
        "cudnn: {version: 9, static: false}",
        "nccl: {version: 2, url: 'https://a/b'}",
        "rdma-core: {version: 56.1, configure: [--a]}",
        "rdma-core: {version: distro, url: 'https://a/b'}",
        "rdma-core: {version: 56.1, sha256: abc}",
        "ucx: distro",
        "ucx: {version: 1.18.1, from: sources}",
        "ucx: {version: 1.18.1, from: release, configure: [--a]}",
        "ucx: {version: 1.18.1, configure: [--with-a --with-b]}",
        "ucx: {version: latest, url: 'https://a/b'}",
        "ucx: {version: 1.18.1, url: 'http://a/b'}",
        "ucx: {version: 1.18.1, url: 'ftp://a/b'}",
        "ucx: {version: 1.18.1, url: 'https://a/b c'}",
        "ucx: {version: 1.18.1, url: 'https://me:word@a/b'}",
        "ucx: {version: 1.18.1, url: 'https://a/b?token=word'}",
    ];
    let lines = of_any.chain(of_one.map(String::from));
    assert_snapshot("components", lines.map(|line| recipe_case(format!("base: a\n{line}"))));
}

fn released_lock() -> Value {
    product::LOCK.parse().unwrap()
}

#[test]
fn locks_that_cannot_be_used() {
    let texts: [(&str, &[u8]); 5] = [
        ("an empty file", b"\n"),
        ("UTF-16", b"\xff\xfe{\0"),
        ("a file that was cut off", b"{\n  \"format\": 1,\n  \"builds\": ["),
        ("a conflict", b"{\n<<<<<<< HEAD\n"),
        ("another tool's lock", b"{\"lockfileVersion\": 3}"),
    ];
    let edits = [
        ("", "format", json!(1000)),
        ("", "format", json!(0)),
        ("", "something", json!(1)),
        ("/entries/0/request/contents/components", "something", json!({ "version": "1" })),
        ("/entries/0/pins/base", "digest", json!(null)),
        ("/entries/0/pins/stack/vendor/0", "name", json!("--force")),
        ("/entries/0/pins/stack/vendor/0", "sha256", json!("sha256:abc")),
        ("/entries/0/pins/stack/setup/files/0", "path", json!("/etc/../a")),
        ("/entries/0/pins/stack", "platform", json!("linux/arm64")),
        ("/entries/0/pins/stack/versions", "cudnn", json!("9.1.0.70")),
        ("/entries/0/pins", "stack", json!(null)),
    ];
    let of_texts = texts.map(|(description, data)| (description.to_owned(), product::lock_errors(data)));
    let of_edits = edits.map(|(place, key, value)| {
        let description = format!("{place}/{key} set to {value}");
        let mut lock = released_lock();
        lock["entries"].as_array_mut().unwrap().truncate(1);
        lock.pointer_mut(place).unwrap()[key] = value;
        lock.sort_all_objects();
        (description, product::lock_errors(format!("{lock:#}").as_bytes()))
    });
    assert_snapshot("unusable-locks", of_texts.into_iter().chain(of_edits));
}

#[test]
fn locks_that_the_recipe_has_outgrown() {
    let recipe = "base: ubuntu:20.04
cuda: {version: 12.4, libraries: [cublas], static: false, compat: false}
cudnn: 8
rdma-core: 56
ucx: {version: 1.18.1, configure: [--enable-stats]}
packages: [jq]
driver: 535
gpus: [sm_70]";
    let mut lock = released_lock();
    lock["entries"].as_array_mut().unwrap().truncate(1);
    let lock = lock.to_string();
    assert_eq!(product::lock_gaps(&lock, recipe, "linux/amd64"), [""; 0]);

    let edits = [
        ("ubuntu:20.04", "ubuntu:22.04"),
        ("cudnn: 8", "cudnn: 9"),
        ("cudnn: 8", "nccl: 2"),
        ("--enable-stats", "--enable-mt"),
        ("[jq]", "[jq, git]"),
        ("driver: 535", "flavor: devel"),
    ];
    let of_edits = edits.map(|(old, new)| {
        let gaps = product::lock_gaps(&lock, &recipe.replace(old, new), "linux/amd64");
        (format!("`{new}` in place of `{old}`"), gaps)
    });
    let of_platform = ("another platform".to_owned(), product::lock_gaps(&lock, recipe, "linux/arm64"));
    assert_snapshot("stale-locks", of_edits.into_iter().chain([of_platform]));
}

#[test]
fn tags_that_cannot_be_rebuilt() {
    let cases = [
        ("nvidia/cuda:11.8-devel-ubuntu22.04", "linux/amd64"),
        ("nvidia/cuda:11.8.0-devel-ubunto22.04", "linux/amd64"),
        ("nvidia/cuda:11.8.0-develop-ubuntu22.04", "linux/amd64"),
        ("nvidia/cuda:11.8.0-cudnn7-devel-ubuntu22.04", "linux/amd64"),
        ("nvidia/cuda:10.2-devel-ubuntu24.04", "linux/amd64"),
        ("nvidia/cuda:10.0-devel-centos7", "linux/arm64"),
        ("nvidia/cuda:12.6.0-runtime-ubi8", "linux/ppc64le"),
        ("nvidia/cuda:6.5", "linux/amd64"),
        ("nvidia/cuda:nightly", "linux/amd64"),
        ("nvidia/cuda-ppc64le:10.0-devel-centos7", "linux/amd64"),
    ];
    let said = cases
        .map(|(image, platform)| (format!("{image} on {platform}"), product::tag_error(image, platform)));
    assert_snapshot("tags", said);
}
