//! Whatever happens to a builder, the next build gives the image that an undisturbed one does.

mod damage;
mod subject;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;

use anyhow::{Result, ensure};
use xtask::lab::{Fault, ImageStore, Lab, Tier};
use xtask::process::Run;
use xtask::project::{PROBE, Project};

use self::subject::{Family, Subject};
use crate::support::assert_has;

/// Where the lab's builder keeps what steps write, cache mounts included.
const SNAPSHOTS: &str = "/var/lib/docker/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots";
const IN_DOWNLOAD: &str = "answered 503; trying again";
/// It shares its step's name with a download, so [`Subject::installing`] stands for it.
const IN_INSTALL: &str = "the package manager";
/// A line of the log from each kind of step, in the order in which they wait for each other.
const PLACES: [&str; 10] = [
    "] choose versions",
    "] list packages of",
    IN_DOWNLOAD,
    "] compile the interface of rdma-core",
    "] compile rdma-core",
    "] prepare the registration",
    "] register ",
    IN_INSTALL,
    "] check the image",
    "exporting layers",
];

fn empty_lab() -> Result<Lab> {
    Lab::start(ImageStore::Containerd, Tier::Quick)
}

/// Runs one build up to each place, the middle of a download among them, and calls `interrupt` there.
/// Returns their logs. `at_push` keeps a build that has outrun it from passing.
fn interrupt_everywhere(
    subject: &Subject,
    at_push: &Fault,
    prepare: impl Fn() -> Result<()>,
    interrupt: impl Fn(&Child) -> Result<()>,
) -> Result<Vec<String>> {
    let project = &subject.project;
    let manifest = format!("https://{}/manifests/latest", project.image.replacen('/', "/v2/", 1));
    project.lab.misbehave(&manifest, &vec![at_push.clone(); 100])?;
    let (url, contents) = subject.package()?;
    project.lab.misbehave(&url, &[vec![Fault::CutOff(contents)], vec![Fault::Status(503); 100]].concat())?;
    let interrupt_at = |place: &&str| {
        let sign = if *place == IN_INSTALL { subject.installing() } else { place };
        prepare()?;
        let mut build = project.buildx(&["--push", "--progress=plain"]).stderr(Stdio::piped()).spawn()?;
        let (mut log, mut is_interrupted) = (String::new(), false);
        for line in BufReader::new(build.stderr.take().expect("standard error is a pipe")).lines() {
            log += &(line? + "\n");
            if !is_interrupted && log.contains(sign) {
                is_interrupted = true;
                interrupt(&build)?;
            }
        }
        ensure!(!build.wait()?.success() && is_interrupted, "the build was not stopped at {place:?}:\n{log}");
        if *place == IN_DOWNLOAD {
            project.lab.stop_failing(&url)?;
        }
        Ok(log)
    };
    let logs = PLACES.iter().map(interrupt_at).collect::<Result<_>>()?;
    prepare()?;
    project.lab.stop_failing(&manifest)?;
    Ok(logs)
}

#[test]
#[ignore = "builds eleven times on an empty builder"]
fn a_cancelled_build_leaves_no_trace() -> Result<()> {
    let lab = empty_lab()?;
    let subject = Subject::new(&lab, Family::Rpm)?;
    // The process that was started only waits for the client, which is its child. Without a terminal
    // to pass Ctrl-C on, the client's own child has to be told too.
    let cancel = |build: &Child| {
        let script = "client=$(pgrep --parent $0); kill -INT $(pgrep --parent $client) $client";
        Command::new("sh").args(["-c", script, &build.id().to_string()]).run()
    };
    for log in interrupt_everywhere(&subject, &Fault::Silence, || Ok(()), cancel)? {
        assert_has(&log.to_lowercase(), &["canceled"]);
    }
    subject.assert_undisturbed()
}

#[test]
#[ignore = "builds eleven times on an empty builder"]
fn a_killed_daemon_leaves_no_trace() -> Result<()> {
    let lab = empty_lab()?;
    let subject = Subject::new(&lab, Family::Deb)?;
    interrupt_everywhere(&subject, &Fault::Silence, || Ok(()), |_| lab.kill_daemon())?;
    subject.assert_undisturbed()
}

#[test]
#[ignore = "builds thirteen times on an empty builder"]
fn a_full_disk_is_named_and_leaves_no_trace() -> Result<()> {
    let lab = empty_lab()?;
    let subject = Subject::new(&lab, Family::Deb)?;
    let project = &subject.project;
    project.run_script(&format!(
        "mkdir /small; mount -t tmpfs small /small; cp -a {SNAPSHOTS}/. /small; mount --bind /small {SNAPSHOTS}"
    ))?;
    // A step that is writing can get ahead of the new size, which is then refused.
    let leave_free = |mib: u32| {
        let size = format!("$(($(df -k --output=used /small | tail -1) + {mib} * 1024))k");
        project.run_script(&format!("until mount -o remount,size={size} /small; do :; done")).map(drop)
    };
    let logs = interrupt_everywhere(&subject, &Fault::Status(400), || leave_free(2048), |_| leave_free(0))?;
    let is_full = |log: &String| log.to_lowercase().contains("no space left");
    assert!(logs.iter().any(is_full));
    for log in logs.iter().filter(|log| !is_full(log)) {
        assert_has(log, &["400 Fault"]);
    }
    subject.assert_undisturbed()?;

    // There is room for the package, but not for all that its scripts might have tried to write.
    leave_free(48)?;
    let log = Project::new(&lab, "base: ubuntu:20.04\npackages: [hello]")?.failure(&[])?;
    assert_has(&log, &["Setting up hello", "a package's script may have failed unnoticed"]);
    Ok(())
}

#[test]
#[ignore = "builds twelve images on an empty builder"]
fn twelve_builds_at_once_all_pass() -> Result<()> {
    let lab = empty_lab()?;
    let recipes = [
        ("base: ubuntu:20.04\ncuda: 12.4.1\npackages: [jq]", "12040"),
        ("base: ubuntu:20.04\ncuda: 12.4.1\ncudnn: 8\npackages: [hello]", "12040"),
        ("base: almalinux:8\ncuda: 12.4.1\npackages: [jq]", "12040"),
        ("base: almalinux:8\ncuda: 12.4.0\nnccl: 2\npackages: [libnl3]", "12040"),
        ("base: nvidia/cuda:12.4.1-base-ubuntu20.04", "12040"),
        ("base: nvidia/cuda:10.0-base-centos7", "10000"),
    ];
    let build = |recipe: &str, architecture: &str, cudart: &str| {
        let project = Project::new(&lab, &format!("{recipe}\nflavor: base"))?;
        project.build(&[&format!("--platform=linux/{architecture}")])?;
        assert_has(&project.run(architecture, PROBE)?, &[&format!("cudart {cudart}")]);
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let builds = recipes.map(|(recipe, cudart)| {
            ["amd64", "ppc64le"].map(|architecture| scope.spawn(move || build(recipe, architecture, cudart)))
        });
        builds.into_iter().flatten().try_for_each(|build| build.join().expect("a build's check failed"))
    })
}
