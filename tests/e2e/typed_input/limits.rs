//! Input past a limit is refused with that limit, before it can use up memory or time.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::lab::FILES_HOST;
use xtask::project::{Project, RECIPE};

use crate::support::{assert_has, folder_with, shared_lab, shell};

const CPU_SECONDS: u32 = 10;
const MEMORY_BYTES: u32 = 200 << 20;
const MAX_REPORT_BYTES: usize = 64 << 10;

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// The first of the files is the one to check.
#[track_caller]
fn assert_refused(files: &[(&str, &str)], cause: &str) -> Result<()> {
    let capped = format!("prlimit --cpu={CPU_SECONDS} --as={MEMORY_BYTES}");
    let script = format!("{capped} gpufile check {} 2>&1 || echo exit $?", files[0].0);
    let report = shell(&folder_with(shared_lab(), files)?, &script)?;
    assert!(report.len() < MAX_REPORT_BYTES, "{} bytes for {cause:?}", report.len());
    assert_has(&report, &[cause, "\nexit 1\n"]);
    Ok(())
}

#[test]
fn a_recipe_past_a_limit_is_refused_at_once() -> Result<()> {
    let long = "x".repeat(60_000);
    for (text, cause) in [
        ("#".repeat(2 << 20), "a recipe has a limit of 1048576 bytes"),
        (format!("a: {}{}", "[".repeat(100), "]".repeat(100)), "nested more than 32 levels"),
        (format!("a:\n{}", "- ".repeat(400_000)), "nested more than 32 levels"),
        (format!("a: {}{}", "&a [".repeat(30), "a,".repeat(400_000)), "than the limit of 20000"),
        (format!("a0: &a0 x\n{}", each(40, |n| format!("a{0}: &a{0} [*a{n}, *a{n}]\n", n + 1))), "of 20000"),
        (format!("a: &a {long}\nb: [{}]", "*a,".repeat(9000)), "aliases expand to more than 8 MiB"),
        (format!("targets:\n{}", each(9000, |n| format!("  t{n}:\n"))), "more targets than the limit of 256"),
        (
            format!("args:\n  A0: x\n{}", each(40, |n| format!("  A{}: $A{n}$A{n}\n", n + 1))),
            "longer than 64 KiB",
        ),
        (
            format!("args: {{A: {long}}}\nenv: {{{}}}", each(9000, |n| format!("V{n}: $A,"))),
            "longer than 1 MiB",
        ),
        (format!("args: {{{}}}", each(9000, |n| format!("A{n}: $B,"))), "`B` is not declared"),
        (format!("args:\n  ? {}\n  : a\ncuda: $y{long}", long.repeat(8)), "gpufile.yaml:5: `y"),
    ] {
        assert_refused(&[(RECIPE, &format!("base: a\n{text}"))], cause)?;
    }
    Ok(())
}

#[test]
fn a_dockerfile_past_a_limit_is_refused_at_once() -> Result<()> {
    let doubled = |times| format!("ARG A=x\n{}", "ARG A=$A$A\n".repeat(times));
    for (text, cause) in [
        ("#".repeat(17 << 20), "larger than the limit of 16777216 bytes"),
        ("x\n".repeat(4 << 20), "more lines than the limit of 100000"),
        (format!("FROM a\nRUN {}", "--a ".repeat(2 << 20)), "more bytes in one instruction"),
        ("FROM a\n".repeat(90_000), "more stages than the limit of 1000"),
        (format!("FROM a\n{}", "COPY --from=b / /\n".repeat(90_000)), "than the limit of 10000"),
        (format!("FROM a\n{}RUM a", "RUN a << b\n".repeat(90_000)), "did you mean `RUN`?"),
        ("x\n".repeat(90_000), "Dockerfile:100: unknown instruction"),
        (format!("{}FROM a", doubled(40)), "longer than 64 KiB"),
        (format!("{}FROM ${{A//x/$A}}", doubled(16)), "longer than 64 KiB"),
        (format!("{}{}FROM a", doubled(16), each(9000, |n| format!("ARG B{n}=$A\n"))), "longer than 1 MiB"),
        (format!("{}FROM ${{A#{}y}}", doubled(16), "*?".repeat(3000)), "more bytes in a pattern"),
        (format!("FROM {}", "${A:-".repeat(10_000)), "nests more than 64 levels"),
    ] {
        assert_refused(&[("Dockerfile", &text)], cause)?;
    }
    Ok(())
}

#[test]
fn a_lock_past_a_limit_is_refused_at_once() -> Result<()> {
    let lock = |key: &str, value: Value| {
        let mut lock = json!({"format": 1, "builds": [], "builders": ["linux/amd64"], "entries": []});
        lock[key] = value;
        lock.to_string()
    };
    let names = |count| (0..count).map(|n| format!("n{n}"));
    let entry =
        |name| json!({"request": {"base": name, "platform": "amd64"}, "pins": {"base": {"name": "a"}}});
    for (text, cause) in [
        (" ".repeat(17 << 20), "larger than the limit of 16777216 bytes"),
        (format!(r#"{{"format": 1, "more": {}"#, "[".repeat(1 << 20)), "is damaged"),
        (lock("builders", json!(["!".repeat(8 << 20)])), "is not a platform"),
        (lock("builders", names(3000).collect()), "more builders than the limit of 16"),
        (
            lock("builds", json!([{"platforms": Value::from_iter(names(3000))}])),
            "more platforms in one build",
        ),
        (
            lock("builds", json!([{"args": Value::from_iter(names(30_000).zip(names(30_000)))}])),
            "more arguments",
        ),
        (lock("builds", names(3000).map(|name| json!({"target": name})).collect()), "more builds than"),
        (lock("entries", names(10_000).map(entry).collect()), "more entries than the limit of 2000"),
    ] {
        assert_refused(&[(RECIPE, "base: a"), ("gpufile.lock", &text)], cause)?;
    }
    Ok(())
}

#[test]
fn the_cause_reaches_the_client_however_large_the_file() -> Result<()> {
    let padding = |lines| format!("#{}\n", "-".repeat(999)).repeat(lines);
    let mistakes = "base: almalinux:8\ncudn: 8\nncl: 2\nucs: 1\n";
    let doubling = each(40, |n| format!("  V{}: $V{n}$V{n}\n", n + 1));
    for (recipe, causes) in [
        (format!("{mistakes}{}", padding(1047)), ["did you mean `cudnn`?", "3 | >>> cudn: 8"]),
        (format!("{mistakes}{}", padding(13_000)), ["gpufile.yaml:1: ", "a limit of 1048576 bytes"]),
        (format!("base: almalinux:8\nenv:\n  V0: x\n{doubling}"), [">>>   V17: ", "longer than 64 KiB"]),
    ] {
        assert_has(&Project::new(shared_lab(), &recipe)?.failure(&[])?, &causes);
    }
    Ok(())
}

#[test]
fn a_dockerfile_past_a_limit_is_left_to_the_daemon_with_a_warning() -> Result<()> {
    let dockerfile = format!("# syntax=gpufile\nARG A=x\n{}FROM debian:12-slim", "ARG A=$A$A\n".repeat(17));
    let log = Project::new(shared_lab(), "")?.build_dockerfile(&dockerfile, &[])?;
    assert_has(&log, &["gpufile supplies no images", "Dockerfile:19: ", "longer than 64 KiB"]);
    Ok(())
}

#[test]
#[ignore = "compresses an index of 257 MiB"]
fn an_index_past_its_limit_or_outside_its_folder_is_refused() -> Result<()> {
    let repository = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2004/x86_64";
    let stanza = |name: &str, file: &str| {
        let sha256 = "0".repeat(64);
        format!(
            "Package: {name}\nVersion: 12.4.1-1\nArchitecture: all\nFilename: {file}\nSize: 1\nSHA256: {sha256}\n\n"
        )
    };
    let plain = stanza("a", "./a.deb");
    let whole = Project::new(shared_lab(), "")?.run_script(&format!("curl --fail {repository}/Packages"))?;
    for (folder, index, cause) in [
        ("large", plain.repeat((257 << 20) / plain.len()), "larger than the limit of 256 MiB"),
        // A malformed entry stops only a build that would choose it. One without a name is a warning.
        (
            "outside",
            stanza("cuda-libraries-12-4", "./../%2e%2e/a.deb"),
            "is not inside the repository's folder",
        ),
        ("option", stanza("--force-all", "./a.deb") + &whole, "`--force-all` is not a package's name"),
    ] {
        let mirror = format!("https://{FILES_HOST}/index-limits/{folder}");
        let project = Project::new(shared_lab(), "base: ubuntu:20.04\ncuda: 12.4")?;
        let key = project.run_script(&format!("curl --fail {repository}/3bf863cc.pub"))?;
        shared_lab().serve(&format!("{mirror}/3bf863cc.pub"), key)?;
        shared_lab().serve_deb_index(&mirror, &index)?;
        let log = project.failure(&[
            &format!("--build-arg=GPUFILE_MIRROR={repository}={mirror}"),
            &format!("--ulimit=cpu={CPU_SECONDS}"),
            &format!("--ulimit=data={MEMORY_BYTES}"),
        ])?;
        assert_has(&log, &[cause]);
    }
    Ok(())
}
