use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::naming::file_name;
use super::*;
use crate::dockerfile::Kind;
use crate::recipe::Recipe;

/// Written by the first release. It must open in every later one, so it is never regenerated.
const FORMAT_1: &str = include_str!("format-1.lock");

fn amd64() -> Platform {
    Arch::Amd64.platform()
}

fn recipe(text: &str) -> ParsedBuildFile {
    ParsedBuildFile::parse(Kind::Recipe, text.as_bytes(), "", None).unwrap()
}

fn lock_key(text: &str) -> LockKey {
    let build = Build { platforms: [amd64()].into(), ..Build::default() };
    recipe(text).lock_keys(&build, &amd64()).unwrap().own.remove(0)
}

fn released() -> Lock {
    Lock::parse("gpufile.lock", FORMAT_1.as_bytes()).unwrap()
}

fn with_args(args: &[(&str, &str)]) -> Build {
    Build {
        args: args.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        ..Build::default()
    }
}

#[test]
fn the_released_format_opens_whole() {
    assert_eq!(released().to_text(), FORMAT_1);
}

#[test]
fn a_resolution_downloads_every_file_that_its_pins_name() {
    fn checksums(value: &Value) -> Vec<Value> {
        match value {
            Value::Object(members) => {
                members.values().flat_map(checksums).chain(members.get("sha256").cloned()).collect()
            }
            Value::Array(items) => items.iter().flat_map(checksums).collect(),
            _ => Vec::new(),
        }
    }
    let lock = released();
    for entry in &lock.entries {
        let resolved = lock.resolved(&entry.pins, &amd64()).unwrap().unwrap();
        let named = checksums(&json!([resolved.selection, resolved.distro, resolved.toolchain]));
        let downloaded = resolved.downloads().map(|file| json!(file.sha256));
        assert_eq!(downloaded.counts(), named.into_iter().counts());
    }
}

#[test]
fn a_lock_as_editors_save_it_is_the_same_lock() {
    let windows = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    assert_eq!(Lock::parse("a.lock", windows.as_bytes()), Ok(released()));
}

#[test]
fn a_lock_that_cannot_be_used_says_why() {
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (data, cause) in [
        (b" \n".as_slice(), "a.lock is empty"),
        (br#"{"format": 2, "new": []}"#, "a.lock has format 2, from a newer gpufile"),
        (b"{\n<<<<<<< ours\n", "a.lock:2: a merge left a conflict"),
        (&FORMAT_1.as_bytes()[..900], "a.lock is damaged"),
        (br#"{"format": 1}"#, "a.lock is damaged (missing field `builds`"),
        (&utf16, "a.lock is not UTF-8"),
    ] {
        let refusal = Lock::parse("a.lock", data).unwrap_err().to_string();
        assert!(refusal.starts_with(cause), "{refusal}");
    }
}

#[test]
fn damage_is_shown_on_its_own_line() {
    let line = FORMAT_1.lines().position(|line| line.contains(r#""runtime""#)).unwrap() + 1;
    let damaged = FORMAT_1.replacen(r#""runtime""#, "7", 1);
    let refusal = Lock::parse("a.lock", damaged.as_bytes()).unwrap_err().to_string();
    assert!(refusal.contains(&format!(" at line {line} ")), "{refusal}");
}

/// The released lock with another value in one place.
fn edited(pointer: &str, value: Value) -> Result<Lock, String> {
    let mut lock: Value = serde_json::from_str(FORMAT_1).unwrap();
    *lock.pointer_mut(pointer).unwrap() = value;
    Lock::parse("a.lock", lock.to_string().as_bytes()).map_err(|error| error.to_string())
}

#[test]
fn an_edit_that_planning_could_not_trust_is_refused() {
    let (path, name) = ("is not an absolute path", "is not a package's name");
    let first_request = serde_json::from_str::<Value>(FORMAT_1).unwrap()["entries"][0]["request"].take();
    for (pointer, value, cause) in [
        ("0/pins/stack/setup/files/0/path", json!("--target-directory=/"), path),
        ("0/pins/stack/setup/links", json!({"-f": "a"}), path),
        ("0/pins/stack/layout/links/~1bin", json!("/../a"), path),
        ("3/pins/stack/repairs/0/path", json!("/etc/../../a"), path),
        ("3/pins/stack/archives/0/extract/0/to", json!("../a"), path),
        ("0/pins/stack/vendor/0/name", json!("../a"), name),
        ("0/pins/stack/remove", json!(["--force-all"]), name),
        ("1/pins/stack/vendor/0/borrowed/version", json!("1\nEssential: yes"), name),
        ("2/pins/stack/prebuilt/0/packages/0/requires/0/0/name", json!("a\nb: c"), "part of a dependency"),
        ("3/pins/stack/repairs/0/contents", json!({"base64": "!"}), "impossible contents"),
        ("2/pins/stack/prebuilt/0/component", json!("cuda"), "cuda comes only from NVIDIA"),
        ("0/pins/stack/versions", json!({}), "rdma-core has no version"),
        ("0/pins/base/digest", json!(null), "the base has no digest"),
        ("2/request", first_request, "there are two, and they differ"),
    ] {
        let refusal = edited(&format!("/entries/{pointer}"), value).unwrap_err();
        assert!(
            refusal.starts_with("a.lock is damaged (in the entry for ") && refusal.contains(cause),
            "{refusal}"
        );
    }
}

#[test]
fn a_lock_is_named_for_its_file() {
    let names = ["gpufile.yaml", "sub/a.b.yaml", "Dockerfile", "gpu.Dockerfile"].map(file_name);
    assert_eq!(names, ["gpufile.lock", "a.b.lock", "Dockerfile.lock", "gpu.Dockerfile.lock"]);
}

#[test]
fn a_misnamed_lock_from_a_newer_gpufile_is_not_passed_over() {
    let lookalike = lookalikes("gpufile.yml").remove(0);
    assert!(lookalike.refuse_if_lock("gpufile.yml", br#"{"format": 2}"#).is_err());
    assert!(lookalike.refuse_if_lock("gpufile.yml", br#"{"of": "another tool"}"#).is_ok());
}

#[test]
fn only_what_changes_the_files_changes_a_request() {
    let plain =
        lock_key("base: ubuntu:22.04\npackages: [a, b]\ncuda: {version: 12, libraries: [cufft, cublas]}");
    let dressed = "base: docker.io/library/ubuntu:22.04\npackages: [b, a]\nenv: {A: b}\nplatforms: [amd64]\n\
                   cuda: {version: 12, libraries: [cublas, cufft]}";
    assert_eq!(plain, lock_key(dressed));
    assert_eq!(plain.differences(&lock_key("base: ubuntu:22.04\npackages: [a, b]\ncuda: 12")), ["cuda"]);
}

#[test]
fn private_arguments_are_not_recorded() {
    let subject =
        recipe("args: {CUDA: 12, TOKEN:, NOTE: a}\nbase: a\ncuda: $CUDA\nlabels: {a: $TOKEN, b: $NOTE}");
    let given = with_args(&[("CUDA", "11"), ("TOKEN", "hush"), ("NOTE", "hush"), ("https_proxy", "hush")]);
    assert_eq!(
        subject.essential(&given, &amd64()).unwrap().args,
        with_args(&[("CUDA", "11"), ("TOKEN", "")]).args
    );
}

#[test]
fn a_dockerfiles_build_keeps_the_arguments_that_its_recipe_reads() {
    let recipe = Recipe::parse(b"args: {CUDA: 12}\nbase: a\ncuda: $CUDA").unwrap();
    let subject = ParsedBuildFile::parse(Kind::Dockerfile, b"FROM recipe", "", Some(recipe)).unwrap();
    let given = with_args(&[("CUDA", "11"), ("TOKEN", "hush")]);
    assert_eq!(subject.essential(&given, &amd64()).unwrap().args, with_args(&[("CUDA", "11")]).args);
}

#[test]
fn builds_live_side_by_side_until_their_target_goes() {
    let subject = recipe("args: {CUDA: 12}\nbase: a\ncuda: $CUDA\ntargets: {devel: {flavor: devel}}");
    let on_arm = Build { platforms: [Arch::Arm64.platform()].into(), ..Build::default() };
    let mut lock = Lock::default();
    for builds in
        [subject.with_all_targets(&Build::default()), vec![with_args(&[("CUDA", "11")])], vec![on_arm]]
    {
        lock = lock.widened(&subject, &builds, &amd64()).unwrap();
    }
    assert_eq!((lock.builds.len(), lock.lock_keys(&subject).unwrap().len()), (3, 4));
    let shrunk = recipe("base: a\ncuda: 12");
    assert_eq!(lock.widened(&shrunk, &[], &amd64()).unwrap().builds.len(), 1);
}

#[test]
fn the_released_lock_satisfies_its_requests() {
    assert_eq!(released().faults(), [""; 0]);
}

#[test]
fn a_released_lock_that_does_not_satisfy_its_request_says_how() {
    let pin = |name: &str, version: &str| json!([{"name": name, "relation": "=", "version": version}]);
    let source = "deb https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/x86_64/ /";
    let repository =
        json!({"path": "/etc/apt/sources.list.d/cuda.list", "mode": 420, "contents": {"text": source}});
    for (pointer, value, cause) in [
        (
            "0/request/contents/packages",
            pin("libcudnn8", "8.9.2.26-1"),
            "would have libcudnn8 8.9.7.29-1+cuda12.2",
        ),
        ("3/request/contents/packages", pin("xz", "5.2.2-1"), "would have xz 5.2.2-2.el7_9"),
        ("0/pins/stack/setup/files/0", repository, "is not made for a base of ubuntu2204"),
        ("0/pins/stack/platform", json!("linux/arm64"), "the files are for linux/arm64"),
        ("0/pins/stack/builds/1/configure", json!(["CC=other"]), "other flags for `configure`"),
        ("0/pins/stack/builds/1/cuda/version", json!("11.8.0"), "compiled for CUDA 11.8.0, not 12.4.1"),
        ("0/pins/stack/builds/0/version", json!("55.0"), "of rdma-core 55.0, not 56.1"),
        ("0/request/contents/components/ucx", json!({"version": "1", "from": "release"}), "`from: release`"),
        (
            "0/request/contents/components/rdma-core",
            json!({"version": "56", "url": "https://a"}),
            "recipe's `url`",
        ),
        (
            "2/request/contents/components/ucx",
            json!({"version": "1", "from": "source"}),
            "would not be compiled",
        ),
        ("1/pins/stack", json!(null), "it pins only the base"),
    ] {
        let faults = edited(&format!("/entries/{pointer}"), value).unwrap().faults().join("\n");
        let is_named =
            faults.starts_with("does not satisfy its request for docker.io/") && faults.contains(cause);
        assert!(is_named, "{pointer}: {faults}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

    #[test]
    fn a_lock_survives_writing_in_any_order(
        args in prop::collection::btree_map(".{0,8}", "(\n<<<<<<<)?.{0,8}", 0..4),
        entries in Just(released().entries).prop_shuffle(),
    ) {
        let sorted = Lock { builds: [Build { args, ..Build::default() }].into(), ..released() };
        let text = Lock { entries, ..sorted.clone() }.to_text();
        prop_assert_eq!(Lock::parse("a.lock", text.as_bytes()), Ok(sorted));
    }

    #[test]
    fn a_written_lock_still_covers_the_recipe_that_it_was_made_for(
        version in "latest|v?[0-9]{1,3}([.][0-9]{1,2}){0,3}",
        switch in "(, static: (true|false))?(, compat: (true|false))?(, libraries: \\[(cuFFT, libcublas)?\\])?",
        flag in "[A-Z]=[^$\\p{C}]{0,8}",
        packages in prop::collection::vec("[a-z][a-z0-9+.]{0,4}(=[0-9]:[0-9a-z~^-]{1,4})?", 0..4),
        more in "(driver: 470[.]82[.]01\n)?(gpus: \\[7[.]0, sm_90a\\]\n)?(flavor: devel\n)?(rdma-core: 56\n)?",
    ) {
        let request = lock_key(&format!(
            "base: a\ncuda: {{version: {version}{switch}}}\nucx: {{version: 1, configure: [{}]}}\npackages: {}\n{more}",
            json!(flag),
            json!(packages),
        ));
        let pins = Pins::of_image(released().entries.remove(0).pins.base);
        let lock = Lock { entries: vec![Entry { request: request.clone(), changed: None, pins, when_rebuilt: None }], ..released() };
        let read = Lock::parse("a.lock", lock.to_text().as_bytes()).unwrap();
        prop_assert!(read.covering(&request).is_ok());
        prop_assert_eq!(read.to_text(), lock.to_text());
    }
}
