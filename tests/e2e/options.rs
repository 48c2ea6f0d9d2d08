//! The standard flags, on recipes and on Dockerfiles that start from one.

use anyhow::Result;
use xtask::lab::{FRONTEND_IMAGE, ImageStore, Lab, Tier};
use xtask::process::Run;
use xtask::project::{PROBE, Project};

use crate::support::{assert_has, shared_lab};

const RECIPE: &str = "base: ubuntu:20.04\nflavor: base\ncuda: 12.4.1\ntargets: {other: {labels: {a: b}}}";
const DOCKERFILE: &str = "# syntax=gpufile\nFROM recipe\n";
const FILES: [&str; 2] = ["--file=gpufile.yaml", "--file=Dockerfile"];

fn project<'a>(lab: &'a Lab, recipe: &str) -> Result<Project<'a>> {
    let project = Project::new(lab, recipe)?;
    project.write("Dockerfile", DOCKERFILE)?;
    Ok(project)
}

#[test]
#[ignore = "empties a builder of its own three times"]
fn caches_are_imported_and_ignored_as_asked() -> Result<()> {
    let lab = Lab::start(ImageStore::Containerd, Tier::Quick)?;
    let project = project(&lab, RECIPE)?;
    let downloads = |arguments: &[&str]| -> Result<usize> {
        let earlier = lab.requests()?.len();
        project.build(arguments)?;
        Ok(lab.requests()?[earlier..].iter().filter(|request| !request.url.contains("/v2/")).count())
    };
    project.run_script("gpufile lock")?;
    let in_registry = format!("type=registry,ref={}-cache", project.image);
    project.build(&[
        "--cache-to",
        &in_registry,
        "--cache-to=type=local,dest=cache",
        "--cache-to=type=inline",
        "--push",
    ])?;
    assert_eq!(downloads(&["--target=other", "--no-cache-filter=another"])?, 0);
    assert_ne!(downloads(&["--target=other", "--no-cache-filter=other", "--output=type=cacheonly"])?, 0);
    assert_ne!(downloads(&[FILES[1], "--no-cache", "--output=type=cacheonly"])?, 0);
    for (file, cache) in
        [(FILES[0], &*in_registry), (FILES[1], "type=local,src=cache"), (FILES[0], &project.image)]
    {
        project.run_script(&format!("docker image rm --force {}", project.image))?;
        lab.clear_build_cache()?;
        assert_eq!(
            downloads(&[file, "--cache-from=type=local,src=absent", "--cache-from", cache])?,
            0,
            "{cache}"
        );
    }
    assert_has(&project.run("amd64", PROBE)?, &["cudart 12040"]);
    Ok(())
}

#[test]
fn pull_prefers_the_registrys_base_to_the_local_one() -> Result<()> {
    let base = Project::new(shared_lab(), "")?;
    base.build_dockerfile("FROM debian:12-slim\nENV COPY=pushed", &["--push"])?;
    base.build_dockerfile("FROM debian:12-slim\nENV COPY=local", &[])?;
    let project = project(shared_lab(), &format!("base: {}", base.image))?;
    for file in FILES {
        project.build(&[file, "--pull"])?;
        assert_eq!(project.run("amd64", "echo $COPY")?, "pushed\n");
        // What buildx asks of Docker's own builder when there is no `--pull`.
        let name = file.replace("--file", "--opt=filename");
        let local = [&name, "--opt=image-resolve-mode=local", "--output=type=oci,dest=image.tar"];
        project.buildctl(&local).read()?;
        assert_eq!(
            project.run_script("tar -xOf image.tar | grep -ao '\"COPY=[a-z]*\"' | uniq")?,
            "\"COPY=local\"\n"
        );
    }
    Ok(())
}

#[test]
fn network_settings_and_limits_reach_our_steps() -> Result<()> {
    // A release that no other test asks for, so that nothing is cached.
    let project = project(shared_lab(), "base: ubuntu:20.04\ncuda: 9.99")?;
    for file in FILES {
        for (flag, cause) in [
            ("--network=none", "cannot download https://developer.download.nvidia.com/"),
            ("--ulimit=fsize=0", "File too large"),
        ] {
            assert_has(&project.failure(&[file, flag])?, &[cause]);
        }
        for (host, flags) in [
            ("added", &["--add-host=added.lab.test=192.0.2.1"][..]),
            // The lab's own loopback address, which a step reaches only on the host's network.
            ("near", &["--add-host=near.lab.test=127.0.0.1", "--network=host", "--allow=network.host"]),
        ] {
            let mirror = format!("http://{host}.lab.test/{}", &file["--file=".len()..]);
            let rule = format!("--build-arg=GPUFILE_MIRROR=https://developer.download.nvidia.com={mirror}");
            project.failure(&[&[file, &rule], flags].concat())?;
            assert!(
                shared_lab().requests()?.iter().any(|request| request.url.starts_with(&mirror)),
                "{mirror}"
            );
        }
    }
    Ok(())
}

/// What a command can see of the flags below.
const SURROUNDINGS: &str = "cat /proc/sys/kernel/hostname; df --output=size /dev/shm | tail -1; grep Cpus_allowed_list /proc/self/status";

#[test]
fn our_steps_have_the_surroundings_of_a_run_instruction() -> Result<()> {
    let base = Project::new(shared_lab(), "")?;
    base.write("dpkg", &format!("#!/bin/sh\n({SURROUNDINGS}) >/ours\nexec /usr/bin/dpkg \"$@\""))?;
    base.build_dockerfile("FROM ubuntu:20.04\nCOPY --chmod=755 dpkg /usr/local/sbin/", &["--push"])?;
    let project = Project::new(shared_lab(), &format!("base: {}\nflavor: base\ncuda: 12.4.1", base.image))?;
    let dockerfile = format!(
        "FROM recipe AS seen\nRUN ({SURROUNDINGS}) >/theirs\nFROM scratch\nCOPY --from=seen /ours /theirs /"
    );
    project.write("Dockerfile", &dockerfile)?;
    // Control groups belong to the whole machine, and the lab removes those below its own.
    let group = project.run_script("grep -aoP '(?<=LAB_CGROUP=)[\\w-]+' /proc/1/environ")?;
    let group = format!("{}/chosen", group.trim());
    let options = [
        "filename=Dockerfile",
        "build-arg:BUILDKIT_SANDBOX_HOSTNAME=chosen",
        "build-arg:BUILDKIT_CACHE_MOUNT_NS=chosen",
        "shm-size=8388608",
        "cpusetcpus=0",
    ];
    let mut build = project.buildctl(&["--output=type=local,dest=seen"]);
    build.args(options.map(|option| format!("--opt={option}"))).read()?;
    let ours = project.run_script("cat seen/ours")?;
    assert_eq!(ours, project.run_script("cat seen/theirs")?);
    assert_has(&ours, &["chosen\n", " 8192\n"]);
    assert_has(&project.run_script("buildctl du --verbose")?, &["with id \"chosen/gpufile/downloads\""]);

    project.write("gpufile.yaml", &format!("# syntax=gpufile\nbase: {}\nenv: {{A: b}}", base.image))?;
    project.build(&[&format!("--cgroup-parent=/{group}")])?;
    assert_has(&project.run_script("find /sys/fs/cgroup -maxdepth 3 -name chosen")?, &[&group]);
    Ok(())
}

#[test]
fn a_recipe_and_its_lock_can_come_from_git_a_url_or_standard_input() -> Result<()> {
    let project = project(shared_lab(), "base: debian:12-slim\nlabels: {from: afar}")?;
    project.run_script(
        "gpufile lock && mkdir -p repo/sub && cp gpufile.yaml gpufile.lock Dockerfile repo/sub && tar -czf context.tgz -C repo sub
         git -C repo init -qb main && git -C repo add . && git -C repo -c user.name=test -c user.email=test@lab.test commit -qm first
         git daemon --detach --listen=127.0.0.1 --port=9419 --export-all --base-path=$PWD",
    )?;
    shared_lab().serve(
        "http://files.lab.test/options/context.tgz",
        std::fs::read(project.folder.join("context.tgz"))?,
    )?;
    for source in [
        "-f gpufile.yaml git://127.0.0.1:9419/repo#main:sub",
        "-f sub/Dockerfile git://127.0.0.1:9419/repo",
        "-f $PWD/Dockerfile git://127.0.0.1:9419/repo",
        "-f sub/gpufile.yaml http://files.lab.test/options/context.tgz",
        "-f sub/gpufile.yaml - <context.tgz",
    ] {
        let build = format!("docker buildx build --quiet --build-arg GPUFILE_LOCK=require {source}");
        let label = format!("docker inspect --format '{{{{.Config.Labels.from}}}}' $({build})");
        assert_eq!(project.run_script(&label)?, "afar\n", "{source}");
    }
    let from_input = "docker buildx build --quiet --label=from=flag -f - . <gpufile.yaml";
    let label = format!("docker inspect --format '{{{{.Config.Labels.from}}}}' $({from_input})");
    assert_eq!(project.run_script(&label)?, "flag\n");

    let with_history = "--build-arg=BUILDKIT_CONTEXT_KEEP_GIT_DIR=1 --output=kept git://127.0.0.1:9419/repo";
    let dockerfile = r"# syntax=gpufile\nFROM scratch\nCOPY .git/HEAD /";
    project.run_script(&format!(
        "printf '{dockerfile}' | docker buildx build -f - {with_history}; test -s kept/HEAD"
    ))?;

    project.run_script("rm gpufile.yaml")?;
    let query = "--opt=elsewhere=git://127.0.0.1:9419/repo?branch=main&subdir=sub";
    project
        .buildctl(&["--opt=contextkey=elsewhere", query, "--opt=build-arg:GPUFILE_LOCK=require"])
        .read()?;
    Ok(())
}

#[test]
fn every_exporter_takes_the_result_and_provenance_names_the_base() -> Result<()> {
    let project = project(shared_lab(), "base: debian:12-slim\nlabels: {kind: exported}")?;
    for file in FILES {
        project.build(&[file, "--output=type=oci,dest=oci.tar"])?;
        project.build(&[file, "--output=type=docker,dest=docker.tar", "--provenance=false"])?;
        project.build(&[file, "--push", "--provenance=mode=max"])?;
        let script = format!(
            "for archive in oci docker; do tar -xOf $archive.tar | grep -ac '\"kind\":\"exported\"'; rm $archive.tar; done
             docker buildx imagetools inspect {} --format '{{{{json .Provenance}}}}'",
            project.image
        );
        assert_has(&project.run_script(&script)?, &["1\n1\n", "pkg:docker/debian@12-slim"]);
        project.build(&[file, "--output=type=local,dest=files", "--build-arg=BUILDKIT_MULTI_PLATFORM=1"])?;
        assert_has(&project.run_script("cat files/linux_amd64/etc/os-release; rm -r files")?, &["ID=debian"]);
    }
    Ok(())
}

/// A daemon before 0.14 has no rules, and both then say so.
#[test]
fn dockers_rules_judge_a_dockerfile_on_a_recipe_as_any_other() -> Result<()> {
    let project = project(shared_lab(), "base: debian:12-slim")?;
    project.write("Dockerfile", "FROM recipe as lower")?;
    let check = |option: &str| {
        let build =
            "buildctl build --progress=quiet --frontend=dockerfile.v0 --local=dockerfile=. --local=context=.";
        project
            .run_script(&format!("({build} --opt=requestid=frontend.lint --opt={option} 2>&1 || echo failed) | sed 's/^error: .*: //'"))
    };
    let ours = check(&format!("build-arg:BUILDKIT_SYNTAX={FRONTEND_IMAGE}"))?;
    assert_eq!(ours, check("context:recipe=docker-image://debian:12-slim")?);
    assert!(ours.contains("FromAsCasing") || ours.contains("unsupported request frontend.lint"), "{ours}");
    Ok(())
}
