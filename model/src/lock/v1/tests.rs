use serde_json::{Value, json};

use crate::lock::{Lock, LockError};

const FIRST: &str = include_str!("../format-1.lock");
/// Has each member and variant that [`FIRST`] lacks. It is only ever added to.
const LATER: &str = include_str!("later-members.lock");
/// Objects whose keys are data.
const MAPS: [&str; 7] = ["args", "env", "labels", "links", "loader_paths", "packages", "toolkit_builds"];

fn edited(text: &str, pointer: &str, edit: impl FnOnce(&mut Value)) -> Result<Lock, LockError> {
    let mut lock: Value = serde_json::from_str(text).unwrap();
    edit(lock.pointer_mut(pointer).unwrap());
    Lock::parse("a.lock", lock.to_string().as_bytes())
}

/// The pointer to each object in `value` that is no map.
fn objects(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(place, it)| (place.to_string(), it)).collect(),
        _ => Vec::new(),
    };
    let is_map = MAPS.contains(&pointer.rsplit('/').next().unwrap());
    let own = (value.is_object() && !is_map).then(|| pointer.to_owned());
    children.iter().flat_map(|(key, it)| objects(it, &format!("{pointer}/{key}"))).chain(own).collect()
}

#[test]
fn members_added_since_the_first_release_open_whole() {
    assert_eq!(Lock::parse("a.lock", LATER.as_bytes()).unwrap().to_text(), LATER);
}

#[test]
fn an_unknown_member_anywhere_needs_a_newer_gpufile() {
    for text in [FIRST, LATER] {
        let pointers = objects(&serde_json::from_str(text).unwrap(), "");
        assert!(pointers.len() > 20);
        for pointer in pointers {
            let outcome = edited(text, &pointer, |object| object["zlib"] = json!("1"));
            let is_named = matches!(&outcome, Err(LockError::Newer { why, .. }) if why.contains("`zlib`"));
            assert!(is_named, "{pointer}: {:?}", outcome.err());
        }
    }
}

#[test]
fn an_unknown_name_or_variant_needs_a_newer_gpufile() {
    for (pointer, word) in [
        ("request/contents/flavor", "tiny"),
        ("request/contents/gpus/0", "sm_999"),
        ("request/contents/components/ucx/version", "nightly"),
        ("request/contents/components/ucx/from", "conda"),
        ("request/contents/packages/0/relation", "!="),
        ("pins/stack/platform", "linux/riscv64"),
        ("pins/stack/family", "apk"),
        ("pins/stack/vendor/0/component", "not-yet"),
        ("pins/stack/repairs/0/contents", "removed"),
        ("pins/stack/warnings/0/key", "Labels"),
        ("pins/stack/warnings/4/key/Component", "not-yet"),
    ] {
        let refusal =
            edited(LATER, &format!("/entries/0/{pointer}"), |value| *value = json!(word)).unwrap_err();
        assert_eq!(
            refusal.to_string(),
            format!(
                "a.lock has `{word}` at line 1 and so needs a newer gpufile; \
                 update the `# syntax=` image or the `gpufile` command"
            )
        );
    }
}

#[test]
fn a_higher_revision_needs_a_newer_gpufile_whatever_else_it_has() {
    let with_revision = |revision: u32, builds: Value| {
        let lock =
            json!({"format": 1, "revision": revision, "builds": builds, "builders": [], "entries": []});
        Lock::parse("a.lock", lock.to_string().as_bytes())
    };
    assert!(!with_revision(0, json!([])).unwrap().to_text().contains("revision"));
    for builds in [json!([]), json!("of another type")] {
        let refusal = with_revision(1, builds).unwrap_err().to_string();
        assert!(
            refusal
                .starts_with("a.lock has revision 1, from a newer gpufile; this one reads up to 0; update")
        );
    }
}

#[test]
fn what_no_release_could_write_is_damage() {
    for (pointer, value, cause) in [
        ("/format", json!(0), "there is no format 0"),
        ("/entries/0/pins/stack/versions/cuda", json!("twelve"), "is not a version"),
        ("/entries/0/request/contents/components/ucx/version", json!("1..2"), "is not a version"),
        ("/entries/0/pins/stack/family", json!(1), "invalid type"),
        ("/entries/0/pins/stack/vendor/0/sha256", json!(null), "invalid type"),
        ("/entries/0/pins/stack/vendor/0/url", json!("--output=/a"), "is not a URL"),
        (
            "/entries/0/pins/stack/vendor/0/url",
            json!("https://me:hush@a/\nb"),
            "`https://a/\\nb` is not a URL",
        ),
        ("/entries/0/pins/stack/repairs/0/mode", json!(0o4755), "impossible contents or mode"),
        ("/entries/0/request/contents/packages/0/version", json!(null), "half a limit"),
    ] {
        let refusal = edited(LATER, pointer, |old| *old = value).unwrap_err().to_string();
        assert!(refusal.starts_with("a.lock is damaged (") && refusal.contains(cause), "{refusal}");
    }
    let cut_short = Lock::parse("a.lock", br#"{"format": 1, "zlib": ["#);
    assert!(matches!(cut_short, Err(LockError::Damaged { .. })));
}
