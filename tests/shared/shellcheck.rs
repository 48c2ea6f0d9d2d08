//! Lets tests run shellcheck on the scripts that we generate.

use std::fs;
use std::process::Command;

const EXCUSED: [&str; 2] = [
    // A `$` in single quotes is meant to stay text.
    "SC2016",
    // `ulimit -S -n` is not in POSIX, but only rpm distros run it, and their sh is bash.
    "SC3045",
];

#[track_caller]
pub fn assert_clean(scripts: impl IntoIterator<Item = String>) {
    let findings = findings(scripts);
    assert!(findings.is_empty(), "{findings}");
}

fn findings(scripts: impl IntoIterator<Item = String>) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("shellcheck");
    command.current_dir(&folder).args(["--norc", "--shell=sh", "--exclude", &EXCUSED.join(",")]);
    for (number, script) in scripts.into_iter().enumerate() {
        let name = format!("{number}.sh");
        fs::write(folder.path().join(&name), script).unwrap();
        command.arg(name);
    }
    let output = command.output().expect("these tests need shellcheck");
    match output.status.code() {
        Some(0) => String::new(),
        Some(1) => String::from_utf8(output.stdout).unwrap(),
        _ => panic!("shellcheck failed: {}", String::from_utf8_lossy(&output.stderr)),
    }
}

#[test]
fn an_unquoted_variable_is_found() {
    assert!(findings(["rm $1\n".to_owned()]).contains("SC2086"));
}
