//! Which builds a lock goes on covering, as its file, its name and the spelling of platforms change.

use super::naming::lookalikes;
use super::*;
use crate::dockerfile::Kind;

const RELEASED: &[u8] = include_bytes!("format-1.lock");

fn amd64() -> Platform {
    Arch::Amd64.platform()
}

fn subject(text: &str) -> ParsedBuildFile {
    ParsedBuildFile::parse(Kind::of(None, text.as_bytes()), text.as_bytes(), "", None).unwrap()
}

/// `TARGET NAME=VALUE...`, where the target may be left out.
fn build(words: &str) -> Build {
    let args = words.split(' ').filter_map(|word| word.split_once('='));
    Build {
        target: words.split_whitespace().find(|word| !word.contains('=')).map(Into::into),
        args: args.map(|(name, value)| (name.into(), value.into())).collect(),
        platforms: [amd64()].into(),
        ..Build::default()
    }
}

fn relocked(recorded: &[&str], text: &str, asked: &str) -> Result<BTreeSet<Build>, Vec<Diagnostic>> {
    let lock = Lock { builds: recorded.iter().copied().map(build).collect(), ..Lock::default() };
    Ok(lock.widened(&subject(text), &[build(asked)], &amd64())?.builds)
}

#[test]
fn a_recorded_build_gains_only_the_arguments_that_it_now_needs() {
    let expected = ["BASE=a", "BASE=a V=11", "BASE=a V=13"].map(build).into();
    for text in [
        "args: {BASE:, V: 12}\nbase: $BASE\ncuda: $V",
        "ARG BASE V=12\nFROM $BASE\nFROM b:$V\nCOPY --from=0 / /",
    ] {
        assert_eq!(relocked(&["", "V=11"], text, "BASE=a V=13").as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn a_recorded_build_whose_arguments_have_become_impossible_is_dropped() {
    let text = "args: {V: base}\nbase: a\nflavor: $V";
    assert_eq!(relocked(&["V=12.4", "V=devel"], text, ""), Ok(["", "V=devel"].map(build).into()));
}

#[test]
fn a_mistake_in_another_target_costs_no_build() {
    let text = "args: {V:}\nbase: a\ntargets: {one: {}, two: {cuda: $V}}";
    assert!(relocked(&[], text, "one").is_ok());
    assert!(relocked(&["two"], text, "one").is_err());
}

#[test]
fn an_entry_covers_each_variant_of_its_architecture_and_no_other() {
    let lock = Lock::parse("a.lock", RELEASED).unwrap();
    for entry in &lock.entries {
        let LockKey { base, requirements, platform } = &entry.request;
        let on = |platform: &str| LockKey::new(base, requirements.as_ref(), &platform.parse().unwrap());
        assert_eq!(lock.covering(&on(&format!("{platform}/v3"))), Ok(entry));
        assert!(lock.covering(&on("linux/s390x")).is_err());

        let for_variant = Entry {
            request: LockKey { platform: format!("{platform}/v2").parse().unwrap(), ..entry.request.clone() },
            ..entry.clone()
        };
        let lock = Lock { entries: vec![for_variant], ..Lock::default() };
        assert!(lock.covering(&entry.request).is_ok());
    }
}

#[test]
fn a_system_alone_is_locked_for_each_builder() {
    let power = Arch::Ppc64le.platform();
    let lock_keys = subject("FROM --platform=linux a").lock_keys(&build(""), &power).unwrap();
    assert_eq!(lock_keys.own[0].platform, power);
}

#[test]
fn a_lock_under_a_neighbouring_name_is_noticed() {
    let names = |file| lookalikes(file).into_iter().map(|lookalike| lookalike.lock).join(" ");
    assert_eq!(
        ["sub/dockerfile", "Dockerfile", "a.yaml", "a.yml", "Dockerfile.yml"].map(names),
        ["Dockerfile.lock", "dockerfile.lock", "a.yml.lock a.yaml.lock", "a.lock", ""]
    );
    let lookalike = lookalikes("a.yml").remove(0);
    assert!(lookalike.refuse_if_lock("a.yml", RELEASED).unwrap_err().contains("a.yml.lock"));
    assert_eq!(lookalike.refuse_if_lock("a.yml", b"version = 4"), Ok(()));
}
