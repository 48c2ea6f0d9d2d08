//! Two builders make the same image.
//!
//! A container cannot have a clock of its own. So the builds are seconds apart, which shows a time of
//! day, and our layers are searched for today's date.

use std::fs;
use std::process::Command;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use serde_json::Value;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::process::Run;
use xtask::project::{FIXED_DATE, Project};

use crate::enterprise_linux::minimal_base;
use crate::listing::{self, Listing};
use crate::support::{assert_has, shared_lab};

/// `lab-oddities` adds a user, and `jq` comes from the distro. cuDNN's headers are alternatives.
const STACK: &str = "flavor: base\ncuda: 12.4.1\ncudnn: 8\npackages: [lab-oddities, libcudnn8-dev, jq]";
/// As logs, compilers and mail write a date.
const DATE_FORMATS: &str = "+%F%n%b %e %Y%n%d %b %Y";
const SECONDS_IN_A_DAY: u64 = 24 * 60 * 60;

#[test]
fn an_empty_builder_makes_the_same_image() -> Result<()> {
    let other = Lab::start(ImageStore::Containerd, Tier::Quick)?;
    compare([shared_lab(), &other], &format!("base: ubuntu:20.04\n{STACK}"), "amd64").map(drop)
}

#[test]
fn a_second_build_on_a_berkeley_database_is_the_same_image() -> Result<()> {
    // That leaves rpm's environment files in the base, with cached pages.
    let base = with_old_tools("almalinux:8", "rpm --erase gpg-pubkey && test -e /var/lib/rpm/__db.001")?;
    let recipe = format!("base: {base}\n{}", STACK.replace("-dev", "-devel"));
    let project = compare([shared_lab(); 2], &recipe, "amd64")?;
    assert_times_are_fixed(&project, "Packages")?;
    let later = "dnf -y install make; dnf -y remove jq; rpmdb --verifydb; rpm -Va; rpm -qf /usr/bin/make";
    assert_has(&project.run("amd64", later)?, &["\nmake-"]);
    Ok(())
}

#[test]
fn a_second_build_on_a_minimal_base_with_sqlite_is_the_same_image() -> Result<()> {
    let base = with_old_tools(&minimal_base()?, "true")?;
    let recipe =
        format!("base: {base}\nflavor: base\ncuda: 12.4.1\ncudnn: 8\npackages: [libcudnn8-devel, jq]");
    assert_times_are_fixed(&compare([shared_lab(); 2], &recipe, "amd64")?, "rpmdb.sqlite")
}

/// Pushes an image whose rpm and useradd do not read `SOURCE_DATE_EPOCH`, like those of EL 7 and 8.
fn with_old_tools(image: &str, preparation: &str) -> Result<String> {
    let base = Project::new(shared_lab(), "")?;
    base.write(
        "deaf",
        "#!/bin/sh\nunset SOURCE_DATE_EPOCH\nPATH=/usr/sbin:/usr/bin exec \"${0##*/}\" \"$@\"",
    )?;
    let copies = ["rpm", "useradd"].map(|name| format!("COPY --chmod=755 deaf /usr/local/bin/{name}\n"));
    base.build_dockerfile(&format!("FROM {image}\nRUN {preparation}\n{}", copies.concat()), &["--push"])?;
    Ok(base.image)
}

/// `database` is the file that shows which kind the image has.
fn assert_times_are_fixed(project: &Project, database: &str) -> Result<()> {
    let query = "rpm -q --qf '%{NAME} %{INSTALLTIME}\\n' --tid 946684800; rpm -V jq libcudnn8";
    let run = ["run", "--rm", "--user=nobody", &project.image, "sh", "-ec", query];
    assert_has(&project.command("docker").args(run).read()?, &["jq 946684800", "libcudnn8 946684800"]);
    project.run("amd64", &format!("test -f /var/lib/rpm/{database}; rpmdb --verifydb")).map(drop)
}

#[test]
#[ignore = "installs dnf and emulates on two empty builders"]
fn rpms_rebuilt_tags_and_emulated_platforms_are_reproducible() -> Result<()> {
    let [one, other] = [(); 2].map(|()| Lab::start(ImageStore::Containerd, Tier::Quick));
    let labs = [&one?, &other?];
    let rpms = format!("base: almalinux:8\n{}", STACK.replace("-dev", "-devel"));
    let project = compare(labs, &rpms, "ppc64le")?;
    let query =
        ["run", "--rm", "--platform=linux/ppc64le", "--user=nobody", &project.image, "rpm", "-q", "jq"];
    assert_has(&project.command("docker").args(query).read()?, &["jq-"]);
    project.run("ppc64le", "rpm -V jq oniguruma lab-oddities libcudnn8-devel")?;
    compare(labs, &rpms, "amd64")?;

    compare(labs, "base: ubuntu:20.04\npackages: [jq]", "ppc64le")?;
    compare(labs, "base: nvidia/cuda:10.1-runtime-centos7", "amd64")?;
    compare(labs, "base: nvidia/cuda:12.4.1-base-ubuntu20.04\nucx: 1.16\npackages: [tzdata]", "amd64")
        .map(drop)
}

#[test]
#[ignore = "starts two more builders"]
fn the_classic_store_makes_the_same_image_twice() -> Result<()> {
    let [one, other] = [(); 2].map(|()| Lab::start(ImageStore::Classic, Tier::Quick));
    compare([&one?, &other?], &format!("base: ubuntu:20.04\n{STACK}"), "amd64").map(drop)
}

/// Returns the second of the two builds.
fn compare<'a>(labs: [&'a Lab; 2], recipe: &str, architecture: &str) -> Result<Project<'a>> {
    let build = |lab, afresh: bool| -> Result<_> {
        let project = Project::new(lab, recipe)?;
        let started = UNIX_EPOCH.elapsed()?.as_secs();
        let platform = format!("--platform=linux/{architecture}");
        project.build(&[&platform, FIXED_DATE, "--provenance=false", &format!("--no-cache={afresh}")])?;
        let id = project
            .command("docker")
            .args(["image", "inspect", "--format={{.Id}}", &project.image])
            .read()?;
        Ok((id, our_layers(&project, started)?, project))
    };
    let (first_id, first, _) = build(labs[0], false)?;
    let (second_id, second, project) = build(labs[1], std::ptr::eq(labs[0], labs[1]))?;
    let differences = listing::differences(&first, &second);
    assert!(differences.is_empty(), "{recipe}\n{}", differences.join("\n"));
    assert_eq!(first_id, second_id, "{recipe}");
    Ok(project)
}

/// Every entry of our layers, with its time. None may have a time from the build, or today's date in it.
fn our_layers(project: &Project, started: u64) -> Result<Listing> {
    project.command("sh").args(["-ec", r#"docker save "$0" | tar --extract"#, &project.image]).read()?;
    let read_json =
        |name: &str| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(project.folder.join(name))?)?) };
    let manifest = read_json("manifest.json")?;
    let today = started / SECONDS_IN_A_DAY;
    let dates = Command::new("date").args(["--utc", DATE_FORMATS]).env("LC_ALL", "C").read()?;
    // And as `/etc/shadow` does.
    let dates = format!("{dates}:{today}:");
    let (mut listing, mut dated) = (Listing::new(), Vec::new());
    let config = read_json(manifest[0]["Config"].as_str().context("no configuration")?)?;
    let layers = manifest[0]["Layers"].as_array().context("no layers")?.iter().enumerate();
    for (number, layer) in layers.rev().take(our_history(&config).count()) {
        let blob = project.folder.join(layer.as_str().context("a layer has a path")?);
        let archive =
            Command::new("gzip").args(["--decompress", "--force", "--stdout"]).arg(blob).output()?;
        for entry in tar::Archive::new(archive.stdout.as_slice()).entries()? {
            let mut entry = entry?;
            let (path, time) =
                (format!("layer {number}, {}", entry.path()?.display()), entry.header().mtime()?);
            let (description, contents) = listing::describe(&mut entry)?;
            let text = String::from_utf8_lossy(&contents);
            if time >= started || dates.lines().any(|date| text.contains(date)) {
                dated.push(path.clone());
            }
            listing.insert(path, format!("{description} {time}"));
        }
    }
    assert!(!listing.is_empty() && dated.is_empty(), "these tell of today: {dated:#?}");
    Ok(listing)
}

pub fn our_history(config: &Value) -> impl Iterator<Item = &Value> {
    let is_ours = |entry: &&Value| entry["created_by"].as_str().is_some_and(|by| by.starts_with("gpufile: "));
    config["history"].as_array().into_iter().flatten().filter(is_ours)
}
