//! `cargo xtask live`, against the lab.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::Result;
use xtask::host::gpufile_binary;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::live::{cases, fixed_set};
use xtask::process::Run;

use crate::support::{assert_has, folder_with};

const CASES: [(&str, &str); 3] = [
    ("sound.yaml", "base: ubuntu:20.04\nplatforms: [amd64, ppc64le]\nflavor: base\ncuda: 12.4.1"),
    ("unknown-cuda.yaml", "base: ubuntu:20.04\nplatforms: [amd64]\ncuda: 12.7"),
    ("lost-package.yaml", "base: ubuntu:20.04\nplatforms: [amd64]\npackages: [hello]"),
];

/// The table, and whether the command succeeded.
fn live(lab: &Lab, arguments: &[&str]) -> Result<(String, bool)> {
    let output = lab
        .command("env")
        .args(["GPUFILE_BINARY=/usr/local/bin/gpufile", env!("CARGO_BIN_EXE_xtask"), "live"])
        .args(["--site=/etc/gpufile/lab.yaml", "--output=live"])
        .args(arguments)
        .output()?;
    eprintln!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    Ok((String::from_utf8(output.stdout)?, output.status.success()))
}

#[track_caller]
fn row<'a>(table: &'a str, case: &str) -> &'a str {
    let row = table.lines().find(|line| line.starts_with(&format!("| {case} ")));
    row.unwrap_or_else(|| panic!("no row for {case} in:\n{table}"))
}

/// Every image, and every record of the build cache but empty ones, some of which the daemon never lets go.
fn contents(lab: &Lab) -> Result<BTreeSet<String>> {
    let script = r#"docker images --all --format '{{.Repository}}:{{.Tag}} {{.ID}}'
        docker buildx du --verbose | awk '/^ID:/ { id = $2 } /^Size:/ && $2 != "0B" { print "cache", id }'"#;
    Ok(lab.command("sh").args(["-ec", script]).read()?.lines().map(Into::into).collect())
}

#[test]
#[ignore = "starts a lab of its own"]
fn each_case_gets_its_result_or_first_error_and_docker_is_left_as_it_was() -> Result<()> {
    let lab = &Lab::start(ImageStore::Classic, Tier::Quick)?;
    let before = contents(lab)?;
    assert!(before.iter().any(|item| item.starts_with("cache ")), "{before:#?}");

    let (table, passed) = live(lab, &["--lock-only", "tag-10.1", "fedora", "ngc"])?;
    assert!(!passed && table.lines().count() == 5, "{table}");
    assert_has(row(&table, "tag-10.1-cudnn7-centos7"), &["| locked "]);
    assert_has(row(&table, "fedora44-cuda13"), &["FAILED to lock", "fedora:44", "not found"]);
    assert_has(row(&table, "ngc-pytorch"), &["skipped"]);
    let lock = fs::read_to_string(lab.scratch().join("live/tag-10.1-cudnn7-centos7/gpufile.lock"))?;
    assert_has(&lock, &["cuda-cudart-10-1", "libcudnn7"]);
    let from_nvidia =
        lab.requests()?.into_iter().map(|request| request.url).filter(|url| url.contains("nvidia.com"));
    let from_nvidia: Vec<_> = from_nvidia.collect();
    assert!(
        !from_nvidia.is_empty() && !from_nvidia.iter().any(|url| url.ends_with(".rpm")),
        "{from_nvidia:#?}"
    );

    let index = "http://archive.ubuntu.com/ubuntu/dists/focal/InRelease";
    lab.fail(index, 401, 100)?;
    let cases = format!("--cases={}", folder_with(lab, &CASES)?.display());
    let (table, passed) = live(lab, &[&cases, "lost", "unknown"])?;
    assert!(!passed, "{table}");
    assert_has(row(&table, "lost-package"), &["FAILED to lock", index, "401"]);
    assert_has(row(&table, "unknown-cuda"), &["FAILED to lock", "12.7"]);
    lab.stop_failing(index)?;

    let (table, passed) = live(lab, &[&cases, "sound"])?;
    assert!(passed, "{table}");
    assert_has(row(&table, "sound"), &["| verified "]);
    let log = fs::read_to_string(lab.scratch().join("live/sound/log"))?;
    assert_has(&log, &["platform   linux/amd64", "platform   linux/ppc64le", "cuda       12.4.1"]);

    assert!(!live(lab, &["misspelt"])?.1, "a filter that matches nothing passes");
    let after = contents(lab)?;
    let (gone, new): (Vec<_>, Vec<_>) =
        (before.difference(&after).collect(), after.difference(&before).collect());
    assert!(gone.is_empty() && new.is_empty(), "gone: {gone:#?}\nnew: {new:#?}");
    Ok(())
}

#[test]
fn the_fixed_set_has_no_mistake() -> Result<()> {
    for case in cases::read(&fixed_set(), &[])? {
        Command::new(gpufile_binary()?).arg("check").arg(&case.file).read()?;
        assert_has(&case.recipe, &["\nplatforms: ["]);
    }
    Ok(())
}
