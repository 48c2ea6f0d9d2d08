//! An ordinary Dockerfile builds the same through gpufile as without it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use xtask::lab::REGISTRY;

use crate::support::{folder_with, shared_lab, shell};

const THROUGH_GPUFILE: &str = "--build-arg=BUILDKIT_SYNTAX=gpufile";
const COPYING: &str = "FROM debian:12-slim\nCOPY note /out/\n";

/// What a user can see of a finished build.
#[derive(Debug, PartialEq)]
struct Image {
    config: Value,
    history: String,
    /// Every line of every file under `/out`, after the file's name.
    files: String,
}

fn folder(files: &[(&str, &str)]) -> Result<PathBuf> {
    folder_with(shared_lab(), files)
}

/// `arguments` are shell text. Without `--no-cache`, the second build would only repeat the first.
fn image(folder: &Path, arguments: &str) -> Result<Image> {
    let id = shell(folder, &format!("docker buildx build --quiet --no-cache {arguments}"))?;
    let docker = |command: &str| shell(folder, &command.replace("IMAGE", id.trim()));
    Ok(Image {
        config: serde_json::from_str(&docker("docker inspect --format '{{json .Config}}' IMAGE")?)?,
        history: docker("docker history --no-trunc --format '{{.CreatedBy}}' IMAGE")?,
        files: docker("docker run --rm --network=none --entrypoint=grep IMAGE -r . /out | sort")?,
    })
}

fn same_image(folder: &Path, arguments: &str) -> Result<Image> {
    let ours = image(folder, &format!("{THROUGH_GPUFILE} {arguments}"))?;
    assert_eq!(ours, image(folder, arguments)?, "{arguments}");
    Ok(ours)
}

#[test]
fn stages_heredocs_and_mounts_give_the_same_image() -> Result<()> {
    let dockerfile = "\
ARG BASE=debian:12-slim
FROM nvidia/cuda:0.0-never-built AS unreachable
FROM recipe:absent AS also-unreachable
FROM $BASE AS build
ARG GREETING
COPY . /out/context/
COPY --from=extra note /out/extra
COPY <<END /out/heredoc
FROM recipe $GREETING
END
RUN --mount=type=secret,id=token --mount=type=ssh --mount=type=cache,target=/cache <<END
set -e
cp /run/secrets/token /out/secret
test -S $SSH_AUTH_SOCK
grep -o ' /cache ' /proc/mounts | tr -d ' ' >/out/mount
END
FROM $BASE AS chosen
COPY --from=build /out /out
ENV MODE=fast
EXPOSE 80
HEALTHCHECK CMD true
ENTRYPOINT [\"/bin/sh\"]
FROM unreachable
";
    let ignore = (".dockerignore", "*\n!note\n");
    let folder = folder(&[("Dockerfile", dockerfile), ignore, ("note", "kept"), ("token", "hush")])?;
    shell(&folder, "openssl genrsa -out key 2048")?;
    let image = same_image(
        &folder,
        "--target=chosen --build-arg=GREETING=hello --label=team=hpc --build-context=extra=. \
         --secret=id=token,src=token --ssh=default=key .",
    )?;
    assert_eq!(
        image.files,
        "/out/context/note:kept\n/out/extra:kept\n/out/heredoc:FROM recipe hello\n/out/mount:/cache\n/out/secret:hush\n"
    );
    assert_eq!(image.config["Labels"]["team"], "hpc");
    Ok(())
}

#[test]
fn the_file_can_come_from_anywhere_in_any_shape() -> Result<()> {
    let windows = format!("\u{feff}{}", COPYING.replace('\n', "\r\n"));
    let large = format!("{}{COPYING}", format!("#{}\n", "-".repeat(1000)).repeat(1500));
    let folder =
        folder(&[("dockerfile", COPYING), ("windows", &windows), ("large", &large), ("note", "here")])?;
    shell(&folder, "tar -czf context.tar.gz dockerfile note")?;
    shared_lab().serve("http://files.lab.test/parity/by-url", COPYING)?;
    for arguments in [
        ".",
        "-f - . <windows",
        "-f large .",
        "- <context.tar.gz",
        "-f http://files.lab.test/parity/by-url .",
    ] {
        assert_eq!(same_image(&folder, arguments)?.files, "/out/note:here\n");
    }
    Ok(())
}

#[test]
fn a_git_context_gives_the_same_image() -> Result<()> {
    let folder = folder(&[("Dockerfile", COPYING), ("note", "committed")])?;
    // The server ends with the lab.
    shell(
        &folder,
        "mkdir -p repo/app && mv Dockerfile note repo/app && git -C repo init -qb main && git -C repo add .
         git -C repo -c user.name=test -c user.email=test@lab.test commit -qm first
         git daemon --detach --listen=127.0.0.1 --export-all --base-path=$PWD",
    )?;
    assert_eq!(same_image(&folder, "git://127.0.0.1/repo#main:app")?.files, "/out/note:committed\n");
    Ok(())
}

#[test]
fn failures_read_the_same() -> Result<()> {
    for (dockerfile, quoted) in [
        ("FROM debian:12-slim\nRUN true \\\n && exit 3\n", "3 | >>>  && exit 3"),
        ("FROM debian:12-slim\nRUM true\n", "2 | >>> RUM true"),
        ("ARG BASE\nFROM $BASE\n", "2 | >>> FROM $BASE"),
        ("FROM nvidia/cudagl:11.0-base\n", "1 | >>> FROM nvidia/cudagl"),
    ] {
        let folder = folder(&[("Dockerfile", dockerfile)])?;
        let failure =
            |arguments| shell(&folder, &format!("! docker buildx build --quiet {arguments} . 2>&1"));
        let ours = failure(THROUGH_GPUFILE)?;
        assert_eq!(ours, failure("")?);
        assert!(ours.contains(quoted), "{ours}");
    }
    Ok(())
}

/// The lab has no `docker/dockerfile`, so copies of gpufile stand in, which must not go on choosing too.
#[test]
fn a_file_chooses_its_dockerfile_frontend() -> Result<()> {
    let folder = folder(&[
        ("copy", "FROM gpufile\n"),
        ("old", "FROM gpufile\nLABEL moby.buildkit.frontend.caps=moby.buildkit.frontend.inputs\n"),
        ("by-syntax", &format!("# syntax={REGISTRY}/copy\n{COPYING}")),
        ("by-directive", &format!("# syntax=gpufile\n# gpufile-dockerfile={REGISTRY}/copy\n{COPYING}")),
        ("too-old", &format!("# syntax={REGISTRY}/old\nFROM recipe\n")),
        ("gpufile.yaml", "base: debian:12-slim\n"),
        ("note", "here"),
    ])?;
    let build =
        |arguments: &str| shell(&folder, &format!("docker buildx build --progress=plain {arguments} . 2>&1"));
    for name in ["copy", "old"] {
        build(&format!("-f {name} --push -t {REGISTRY}/{name}"))?;
    }
    for arguments in [&format!("-f by-syntax {THROUGH_GPUFILE}"), "-f by-directive"] {
        let log = build(arguments)?;
        assert!(
            log.contains(&format!("docker-image://{REGISTRY}/copy")) && log.contains("COPY note"),
            "{log}"
        );
    }
    let log = build(&format!("-f too-old {THROUGH_GPUFILE}"))?;
    assert!(log.contains(&format!("{REGISTRY}/old is too old")), "{log}");
    Ok(())
}
