//! Dockerfiles on top of recipes, and telling one from the other.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use xtask::host::checkout;
use xtask::lab::FRONTEND_IMAGE;

use crate::support::{folder_with, shared_lab, shell};

const RECIPE: &str = "\
# syntax=gpufile
args: {WHO: top}
base: ubuntu:20.04
env: {WHO: $WHO}
targets:
  other: {env: {WHO: other}}
  broken: {base: registry.lab.test/absent}
";

#[test]
fn the_app_example_compiles_in_devel_and_ships_without_a_compiler() -> Result<()> {
    let output = shell(
        &checkout().join("examples/app"),
        "docker buildx build --build-arg BASE=ubuntu:20.04 --label team=hpc -t app . >&2
         docker run --rm app
         docker run --rm app sh -c 'command -v gcc nvcc || echo no compiler'
         docker inspect --format '{{.Config.Labels.team}}' app",
    )?;
    assert_eq!(output, "CUDA runtime 12.4\nno compiler\nhpc\n");
    Ok(())
}

#[test]
fn each_stage_gets_the_recipe_for_its_own_platform() -> Result<()> {
    let dockerfile = "\
# syntax=gpufile
FROM recipe:broken AS unreachable
FROM --platform=$BUILDPLATFORM recipe:other AS native
RUN echo $WHO $(dpkg --print-architecture) >/native
FROM recipe AS foreign
RUN echo $WHO $(dpkg --print-architecture) >/foreign
FROM scratch AS result
COPY --from=native /native /
COPY --from=foreign /foreign /
";
    let folder = folder_with(shared_lab(), &[("Dockerfile", dockerfile), ("gpufile.yaml", RECIPE)])?;
    shell(
        &folder,
        "docker buildx build --platform=amd64,ppc64le --target=result --build-arg=WHO=me -o out .",
    )?;
    let files = ["amd64/native", "amd64/foreign", "ppc64le/native", "ppc64le/foreign"];
    let files = files.map(|file| fs::read_to_string(folder.join(format!("out/linux_{file}"))).unwrap());
    assert_eq!(files, ["other amd64\n", "me amd64\n", "other amd64\n", "me ppc64el\n"]);
    Ok(())
}

#[test]
fn the_users_own_context_wins() -> Result<()> {
    let dockerfile = "FROM recipe:broken AS first\nFROM scratch AS second\nCOPY --from=first /note /\n";
    let folder =
        folder_with(shared_lab(), &[("Dockerfile", dockerfile), ("gpufile.yaml", RECIPE), ("note", "mine")])?;
    for name in ["recipe:broken", "recipe:broken::linux/amd64", "first", "second"] {
        let script = format!(
            "buildctl build --frontend=gateway.v0 --opt=source={FRONTEND_IMAGE} --local=dockerfile=. \
             --local=context=. --local=mine=. --opt=context:{name}=local:mine -o type=tar | tar -xO note"
        );
        assert_eq!(shell(&folder, &script)?, "mine", "{name}");
    }
    Ok(())
}

#[test]
fn refusals_quote_the_line_to_change() -> Result<()> {
    let folder = folder_with(
        shared_lab(),
        &[
            ("gpufile.yaml", RECIPE),
            ("Dockerfile", "# syntax=gpufile\nFROM recipe:othr\n"),
            ("misspelt", "# syntax=gpufile\nbsae: ubuntu:20.04\n"),
        ],
    )?;
    for (arguments, message, quoted) in [
        (".", "did you mean `other`?", ">>> FROM recipe:othr"),
        ("-f - . <Dockerfile", "needs a gpufile.yaml beside", ">>> FROM recipe:othr"),
        ("- <misspelt", "did you mean `base`?", ">>> bsae:"),
        ("-f gpufile.yaml --build-context=ubuntu:20.04=. .", "neither a dpkg nor an rpm", ">>> base: ubuntu"),
    ] {
        let log = shell(&folder, &format!("! docker buildx build --quiet {arguments} 2>&1"))?;
        assert!(log.contains(message) && log.contains(quoted), "{log}");
    }
    Ok(())
}

#[test]
fn subrequests_are_answered_without_building() -> Result<()> {
    let dockerfile = "# syntax=gpufile\nFROM recipe:broken AS app\nARG COLOUR=red\n";
    let folder = folder_with(shared_lab(), &[("Dockerfile", dockerfile), ("gpufile.yaml", RECIPE)])?;
    for (arguments, answer) in [
        ("--print=targets", "app (default)"),
        ("--print=outline", "COLOUR red"),
        ("--print=targets -f gpufile.yaml", "other runtime on ubuntu:20.04"),
        ("--print=outline -f gpufile.yaml --build-arg=WHO=me", "WHO me"),
        ("--print=subrequests.describe -f gpufile.yaml", "lint 1.0.0"),
        ("--print=lint -f gpufile.yaml --target=othr", "no target `othr`"),
        ("--print=lint -f gpufile.yaml --target=othr", "gpufile.yaml:6"),
        ("--print=other -f gpufile.yaml", "unsupported request frontend.other"),
    ] {
        let script = format!("BUILDX_EXPERIMENTAL=1 docker buildx build {arguments} . 2>&1 | tr -s ' '");
        let log = shell(&folder, &script)?;
        assert!(log.contains(answer) && !log.contains("look up"), "{log}");
    }
    Ok(())
}

#[test]
fn show_and_check_take_dockerfiles() -> Result<()> {
    let dockerfile = "\
ARG TAG=10.2
FROM recipe:othr AS unused
FROM recipe AS also-unused
FROM nvidia/cuda:${TAG}-base-$TARGETARCH
COPY --from=busybox / /
";
    let recipe = format!("{RECIPE}cuad: 12\n");
    let folder = folder_with(shared_lab(), &[("Dockerfile", dockerfile), ("gpufile.yaml", &recipe)])?;
    let shown = shell(&folder, "gpufile show Dockerfile --json --build-arg TAG=11.0 --platform ppc64le")?;
    assert_eq!(
        serde_json::from_str::<Value>(&shown)?,
        json!({ "images": ["nvidia/cuda:11.0-base-ppc64le", "busybox"] })
    );
    assert_eq!(
        shell(&folder, "! gpufile check Dockerfile 2>&1")?,
        "Dockerfile:2: gpufile.yaml has no target `othr`; did you mean `other`?\n\
         gpufile.yaml:8: unknown key `cuad`; did you mean `cuda`?\n"
    );
    let example = checkout().join("examples/app");
    assert_eq!(shell(&example, "gpufile check Dockerfile")?, "Dockerfile: no mistakes\n");
    Ok(())
}
