//! The checks that CI runs.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Instant;

use anyhow::Result;

use crate::host::{self, checkout};
use crate::lab::{self, Tier};
use crate::process::Run;

const PRODUCT: [&str; 7] = [
    "gpufile",
    "gpufile-frontend",
    "gpufile-fuzz",
    "gpufile-llb",
    "gpufile-model",
    "gpufile-oci",
    "gpufile-worker",
];
const RUFF: &str = "ruff==0.17.9";
const MYPY: &str = "mypy==2.5.0";
const CARGO_DENY: &str = "cargo-deny=0.19.0";
const PYTHON_2: &str = "python=2.7.15";
/// Runs in the user's image, where yum may be what loads it.
const HOLDS_PLUGIN: &str = "worker/src/holds/plugin.py";

/// Runs every check of `tier`, and stops at the first that fails.
pub fn run(tier: Tier) -> Result<()> {
    host::install(&["git", "rpm", "shellcheck"])?;
    step("formatting", || cargo("fmt --all --check"))?;
    step("shell scripts", check_shell_scripts)?;
    step("Python", check_python)?;
    step("dependencies", check_dependencies)?;

    // Much of the set-up waits for the network and the disk, which leaves room for the compiler.
    let set_up = thread::spawn(move || lab::prepare(tier));
    let compiled = compile_and_test_units();
    let prepared = step("the lab's set-up", || set_up.join().expect("the set-up does not panic"));
    compiled.and(prepared)?;

    step("end-to-end tests", || match tier {
        Tier::Quick => cargo("test --locked --package xtask --test e2e"),
        Tier::Full | Tier::Bench => cargo("test --locked --package xtask --test e2e -- --include-ignored"),
    })
}

fn compile_and_test_units() -> Result<()> {
    step("lints", || cargo("clippy --locked --workspace --all-targets -- --deny warnings"))?;
    step("unit tests", test_the_products_units)?;
    step("the lab's unit tests", || cargo("test --locked --lib --package xtask --package standins"))?;
    step("the frontend's binary", || host::gpufile_binary().map(drop))
}

/// The release profile shares its compiled dependencies with the binary that the lab needs. Optimising our own
/// crates for their tests too would take longer than it saves.
fn test_the_products_units() -> Result<()> {
    let mut command = host::cargo();
    command.args(["test", "--locked", "--release"]);
    for package in PRODUCT {
        command.args([
            "--package",
            package,
            "--config",
            &format!("profile.release.package.{package}.opt-level=0"),
        ]);
    }
    command.run()
}

fn step(name: &str, check: impl FnOnce() -> Result<()>) -> Result<()> {
    eprintln!("==> {name}");
    let start = Instant::now();
    check()?;
    eprintln!("==> {name}: ok in {} s", start.elapsed().as_secs());
    Ok(())
}

fn cargo(arguments: &str) -> Result<()> {
    host::cargo().args(arguments.split(' ')).run()
}

fn check_shell_scripts() -> Result<()> {
    let tracked = Command::new("git").args(["ls-files", "-z"]).current_dir(checkout()).read()?;
    let scripts = tracked.split_terminator('\0').filter(|path| is_shell_script(&checkout().join(path)));
    Command::new("shellcheck").arg("--external-sources").args(scripts).current_dir(checkout()).run()
}

/// `ruff.toml` and `mypy.ini` say which files each reads.
fn check_python() -> Result<()> {
    host::python_program(RUFF, "ruff")?.arg("check").current_dir(checkout()).run()?;
    host::python_program(MYPY, "mypy")?.current_dir(checkout()).run()?;
    // Neither of those knows Python 2's syntax.
    Command::new(host::conda_packages(&[PYTHON_2])?.join("bin/python2.7"))
        .args(["-c", "import sys; compile(open(sys.argv[1]).read(), sys.argv[1], 'exec')", HOLDS_PLUGIN])
        .current_dir(checkout())
        .run()
}

/// `deny.toml` has the rules. Warnings count, so that an exception goes when its cause does.
fn check_dependencies() -> Result<()> {
    Command::new(host::conda_packages(&[CARGO_DENY])?.join("bin/cargo-deny"))
        .args(["--locked", "--workspace", "check", "--deny=warnings", "licenses", "bans", "sources"])
        .current_dir(checkout())
        .run()
}

fn is_shell_script(path: &Path) -> bool {
    let first_line = File::open(path).ok().and_then(|file| BufReader::new(file).lines().next()?.ok());
    first_line.is_some_and(|line| {
        let names_a_shell = line.split(['/', ' ']).any(|word| matches!(word, "sh" | "bash" | "dash"));
        path.extension().is_some_and(|extension| extension == "sh") || line.starts_with("#!") && names_a_shell
    })
}
