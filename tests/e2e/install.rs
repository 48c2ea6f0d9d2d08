//! Getting gpufile.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use xtask::host::{self, checkout};
use xtask::lab::{ImageStore, Lab, REGISTRY, Tier};
use xtask::process::Run;
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

/// A released image trusts neither the lab's authority nor its signing key.
const ADD_SITE_SETTINGS: &str = r"printf 'FROM gpufile\nCOPY lab.yaml /etc/gpufile/\n' | docker buildx build -f - -t gpufile /etc/gpufile";

/// Checks `examples/app` with `command`, and builds it with the image that is tagged `gpufile`.
fn build_the_example(project: &Project, command: &Path) -> Result<()> {
    let script = format!(
        "{ADD_SITE_SETTINGS}
         {} check Dockerfile
         docker buildx build --build-arg BASE=ubuntu:20.04 -f gpufile.yaml --target runtime -t app .
         docker run --rm app printenv CUDA_VERSION",
        command.display()
    );
    assert_has(&project.run_script(&script)?, &["no mistakes", "12.4.1"]);
    Ok(())
}

#[test]
fn the_release_files_build_an_example_outside_the_checkout() -> Result<()> {
    let dist = xtask::dist::write(shared_lab())?;
    let lab = Lab::start(ImageStore::Classic, Tier::Quick)?;
    let project = Project::example(&lab, "app")?;
    let script = format!(
        "docker image rm --force $(docker image ls --quiet) >&2; docker load --input {}/gpufile-image.tar",
        dist.display()
    );
    assert_has(&project.run_script(&script)?, &["Loaded image: gpufile:latest"]);
    build_the_example(&project, &dist.join("gpufile"))
}

/// Makes `repository` hold the working tree, uncommitted changes included.
fn commit_the_working_tree(repository: &Path) -> Result<()> {
    let script = r#"git init --quiet "$0"
        git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- -c | tar -x -C "$0"
        cd "$0" && git add . && git -c user.name=test -c user.email=test@lab.test commit --quiet -m all"#;
    Command::new("sh").args(["-ec", script]).arg(repository).current_dir(checkout()).read().map(drop)
}

#[test]
#[ignore = "compiles gpufile four times"]
fn a_git_address_is_enough_for_the_command_and_for_each_platforms_image() -> Result<()> {
    // The kept builder remembers the compiled dependencies.
    let lab = Lab::resume(ImageStore::Containerd, Tier::Full)?;
    lab.add_rust_base()?;
    let project = Project::example(&lab, "app")?;
    let repository = lab.scratch().join("gpufile.git");
    commit_the_working_tree(&repository)?;

    // Unoptimised, like the images below.
    host::cargo()
        .args(["install", "--locked", "--git", &format!("file://{}", repository.display()), "gpufile"])
        .args(["--debug", "--root=."])
        .env("CARGO_TARGET_DIR", checkout().join("target/install"))
        .current_dir(&project.folder)
        .read()?;
    let command = project.folder.join("bin/gpufile");
    let url = "git://127.0.0.1/gpufile.git";
    project.run_script(&format!(
        "git daemon --detach --listen=127.0.0.1 --export-all --base-path={}
         docker image rm gpufile && docker build -t gpufile {url}",
        lab.scratch().display()
    ))?;
    build_the_example(&project, &command)?;

    let platforms = "--platform=linux/amd64,linux/arm64,linux/ppc64le";
    project.run_script(&format!("docker buildx build {platforms} -t {REGISTRY}/all --push {url}"))?;
    // The numbers by which ELF knows the processors.
    for (architecture, machine) in [("arm64", "183"), ("ppc64le", "21")] {
        // Under this builder's own platform, so that the foreign binary serves the build, emulated.
        let script = format!(
            r"printf 'FROM --platform=linux/{architecture} {REGISTRY}/all AS foreign\nFROM {REGISTRY}/all\nCOPY --from=foreign /gpufile /' |
                  docker buildx build -t gpufile -
              docker cp $(docker create gpufile):/gpufile foreign && od -An -j18 -N1 -tu1 foreign"
        );
        assert_eq!(project.run_script(&script)?.trim(), machine);
        build_the_example(&project, Path::new("./foreign"))?;
    }
    Ok(())
}
