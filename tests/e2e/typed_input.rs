//! Files as people type and save them give the same image as a clean one, or a message with the cause.

mod expansion;
mod limits;

use std::fs;

use anyhow::Result;
use xtask::process::Run;
use xtask::project::{Project, RECIPE};

use crate::support::{assert_has, shared_lab};

const LOCK: &str = "gpufile.lock";

fn as_windows_saves_it(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn a_recipe_and_its_lock_give_one_image_however_they_are_written() -> Result<()> {
    let clean =
        "base: almalinux:8\nplatforms: [linux/amd64]\nflavor: base\ncuda: 12.4.1\nenv: {A: b, C: b}\n";
    let project = Project::new(shared_lab(), clean)?;
    project.command("gpufile").arg("lock").read()?;
    let digest = project.pushed_digest(&[])?;

    let typed = "# syntax=gpufile\n---\nbase: \"almalinux:8\"  \nplatforms:\n- x86_64\nflavor: 'base'\n\
                 cuda: {version: v12.4.1}\ncudnn: false\npackages:\nenv:\n    A: &same b\n    C: *same\n";
    let lock = fs::read_to_string(project.folder.join(LOCK))?;
    project.write(RECIPE, &as_windows_saves_it(typed))?;
    project.write(LOCK, &as_windows_saves_it(&lock))?;
    // BuildKit 0.13 finds no `# syntax=` behind a byte-order mark.
    let flags = ["--build-arg=BUILDKIT_SYNTAX=gpufile", "--build-arg=GPUFILE_LOCK=require"];
    assert_eq!(project.pushed_digest(&flags)?, digest);

    project.write(LOCK, &lock.replacen("\n", "\n<<<<<<< HEAD\n", 1))?;
    assert_has(&project.failure(&flags)?, &["gpufile.lock:2: a merge left a conflict"]);
    project.write(LOCK, &lock.replace("/etc/ld.so.conf.d/nvidia.conf", "--target-directory=/"))?;
    assert_has(&project.failure(&flags)?, &["`--target-directory=/` is not an absolute path"]);
    Ok(())
}

#[test]
fn debians_name_for_power_gives_an_image_for_ppc64le() -> Result<()> {
    let project = Project::new(shared_lab(), "base: almalinux:8")?;
    project.build(&["--platform=linux/amd64,linux/ppc64el", "--push"])?;
    let index = ["buildx", "imagetools", "inspect", "--raw", &project.image];
    let index = project.command("docker").args(index).read()?;
    assert!(index.contains("ppc64le") && !index.contains("ppc64el"), "{index}");

    project.build_dockerfile("# syntax=gpufile\nFROM recipe", &["--platform=linux/ppc64el", "--push"])?;
    assert_eq!(project.pushed_config("ppc64le")?["architecture"], "ppc64le");
    let copying = "# syntax=gpufile\nFROM --platform=linux/ppc64el recipe AS power\nFROM scratch\nCOPY --from=power /etc/os-release /";
    project.build_dockerfile(copying, &[])?;
    Ok(())
}

#[test]
fn shell_syntax_in_a_value_stays_text() -> Result<()> {
    let text = r#"'"; touch /ran; `touch /ran` $(touch /ran) ${PATH} \"#;
    let argument = format!("--build-arg=TEXT={text}");
    let project = Project::new(shared_lab(), "args: {TEXT: }\nbase: almalinux:8\nenv: {NOTE: $TEXT}")?;
    project.build(&[&argument])?;
    assert_eq!(project.run("amd64", r#"test ! -e /ran; printf %s "$NOTE""#)?, text);

    let project = Project::new(shared_lab(), "args: {TEXT: }\nbase: almalinux:8\npackages: $TEXT")?;
    for argument in [&argument, "--build-arg=TEXT=--nodeps"] {
        assert_has(&project.failure(&[argument])?, &["is not `NAME` or `NAME=VERSION`"]);
    }
    Ok(())
}
