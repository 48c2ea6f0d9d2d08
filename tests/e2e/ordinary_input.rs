//! Input that Docker takes is taken, however it is spelt and however large, and its lock is never passed over.

use anyhow::Result;
use serde_json::{Value, json};
use xtask::lab::FRONTEND_IMAGE;
use xtask::project::Project;

use crate::support::{DELETED_TAG, assert_has, shared_lab};

#[test]
fn a_lock_holds_under_each_spelling_of_the_file_and_the_platform() -> Result<()> {
    let project = Project::new(shared_lab(), "base: almalinux:8")?;
    let image = &project.image;
    let spellings = ["linux", "linux/amd64/v2", "Linux/x86_64/v1", "aarch64", "linux/PPC64LE", "linux/arm"];
    let (mut stages, mut copies) = (String::new(), String::new());
    for (number, platform) in spellings.iter().enumerate() {
        stages += &format!("FROM --platform={platform} {image} AS stage{number}\n");
        copies += &format!("COPY --from=stage{number} /edition /{number}\n");
    }
    project.write("dockerfile", &format!("{stages}FROM scratch\n{copies}"))?;
    project.write("moving.Dockerfile", "FROM scratch\nARG EDITION\nCOPY <<END /edition\n$EDITION\nEND\n")?;
    project.write("compose.yaml", "services: {app: {build: ., platform: linux/arm/v7}}")?;
    let build = format!(
        "buildctl build --frontend gateway.v0 --opt source={FRONTEND_IMAGE} --local dockerfile=. --local context=."
    );
    // buildx would have Docker push the tag again, which the registry now and then answers with 500.
    let report = project.run_script(&format!(
        "publish() {{
             buildctl build --frontend dockerfile.v0 --local dockerfile=. --local context=. --opt filename=moving.Dockerfile \
                 --opt platform=amd64,arm64,ppc64le,arm --opt build-arg:EDITION=$1 --output type=image,name={image},push=true
         }}
         publish old; gpufile lock compose.yaml 2>log >&2; gpufile check dockerfile --platform linux/arm/v7 >&2; publish new
         {build} --output type=local,dest=out; cat out/*; cat log"
    ))?;
    assert!(report.starts_with(&"old\n".repeat(spellings.len())), "{report}");
    assert_has(&report, &["dockerfile has no `# syntax=gpufile`"]);

    project.run_script("gpufile lock; mv dockerfile.lock Dockerfile.lock; mv gpufile.yaml gpufile.yml")?;
    for (command, stray) in [
        (build.as_str(), "Dockerfile.lock"),
        ("gpufile check dockerfile", "Dockerfile.lock"),
        ("docker buildx build -f gpufile.yml .", "gpufile.lock"),
    ] {
        let refusal = project.run_script(&format!("! {command} 2>&1"))?;
        assert_has(&refusal, &[&format!("{stray} belongs to no build file")]);
    }
    Ok(())
}

#[test]
#[ignore = "locks several times"]
fn a_recipe_is_locked_for_a_variant_and_again_once_an_argument_loses_its_default() -> Result<()> {
    for base in ["ubuntu:20.04", "almalinux:8"] {
        let project = Project::new(shared_lab(), &format!("base: {base}"))?;
        project.run_script("gpufile lock --platform linux/amd64/v3")?;
        project.build(&["--platform=linux/amd64/v3"])?;
        project.write("gpufile.yaml", "# syntax=gpufile\nargs: {BASE:}\nbase: $BASE")?;
        let report = project.run_script(&format!(
            "gpufile lock --build-arg BASE={base} --platform linux >&2; gpufile check --build-arg BASE={base} >&2
             jq -c '[.builds[].args.BASE, .entries[].request.platform]' gpufile.lock"
        ))?;
        assert_eq!(report.trim(), json!([base, "linux/amd64"]).to_string());
    }
    Ok(())
}

#[test]
#[ignore = "rebuilds a tag of each family"]
fn a_tag_is_rebuilt_and_locked_under_each_spelling_of_the_platform() -> Result<()> {
    for tag in [DELETED_TAG, "10.0-base-centos7"] {
        let project = Project::new(shared_lab(), "")?;
        let dockerfile = format!(
            "# syntax=gpufile
             FROM --platform=linux nvidia/cuda:{tag} AS bare
             FROM --platform=linux/amd64/v2 nvidia/cuda:{tag}
             RUN --mount=from=bare,target=/bare ls /usr/local/cuda/lib64/libcudart.so* /bare/usr/local/cuda-*"
        );
        project.build_dockerfile(&dockerfile, &[])?;
        project.run_script("gpufile lock Dockerfile")?;
        project.build_dockerfile(&dockerfile, &["--build-arg=GPUFILE_LOCK=require"])?;
    }
    Ok(())
}

#[test]
#[ignore = "locks over a hundred services"]
fn a_compose_file_with_more_arguments_than_fit_on_a_command_line_is_locked() -> Result<()> {
    let project = Project::new(shared_lab(), "")?;
    project.write("Dockerfile", "# syntax=gpufile\nARG BASE\nFROM $BASE\n")?;
    let service = |number: usize| {
        let base = ["ubuntu:20.04", "almalinux:8"][number % 2];
        let args = json!({ "BASE": base, format!("NOTE_{number}"): "x".repeat(140_000) });
        format!("  service{number}: {}\n", json!({ "build": { "context": ".", "args": args } }))
    };
    project.write("compose.yaml", &format!("services:\n{}", (0..20).map(service).collect::<String>()))?;
    let report =
        project.run_script("gpufile lock compose.yaml >&2; jq -c '[.builds[].args]' Dockerfile.lock")?;
    assert_eq!(report.trim(), json!([{ "BASE": "almalinux:8" }, { "BASE": "ubuntu:20.04" }]).to_string());
    Ok(())
}

#[test]
#[ignore = "builds with both frontends"]
fn a_chosen_frontend_builds_on_a_large_configuration_as_the_daemons_does() -> Result<()> {
    let labels: String = (0..1500).map(|number| format!("  label{number}: {}\n", "x".repeat(100))).collect();
    let recipe = format!("base: ubuntu:20.04\ntargets: {{rpm: {{base: 'almalinux:8'}}}}\nlabels:\n{labels}");
    let project = Project::new(shared_lab(), &recipe)?;
    let frontend = format!("{}-frontend", project.image);
    project.run_script(&format!("docker tag gpufile {frontend}; docker push {frontend}"))?;
    let chosen = format!("# gpufile-dockerfile={frontend}\n");
    for from in ["recipe", "recipe:rpm"] {
        let config = |header: &str| -> Result<Value> {
            let dockerfile = format!("# syntax=gpufile\n{header}FROM {from}\nLABEL label0=changed\n");
            project.build_dockerfile(&dockerfile, &["--push", "--build-arg=SOURCE_DATE_EPOCH=1"])?;
            project.pushed_config("amd64")
        };
        let through_image = config(&chosen)?;
        assert_eq!(through_image["config"]["Labels"]["label0"], "changed");
        assert!(through_image == config("")?, "{through_image}");
    }

    let value = "x".repeat(60_000);
    project.write("gpufile.yaml", &format!("base: almalinux:8\nenv: {{A: {value}, B: {value}}}"))?;
    project.write("Dockerfile", &format!("# syntax=gpufile\n{chosen}FROM recipe"))?;
    assert_has(&project.failure(&["--file=Dockerfile"])?, &["are too large to hand to", &frontend]);
    Ok(())
}

#[test]
fn a_lock_reaches_its_file_on_standard_input_and_another_file_is_told() -> Result<()> {
    let project = Project::new(shared_lab(), "base: almalinux:8")?;
    project.write("Dockerfile", "# syntax=gpufile\nFROM ubuntu:20.04\n")?;
    for (file, lock) in [("gpufile.yaml", "gpufile.lock"), ("Dockerfile", "Dockerfile.lock")] {
        let log = project.run_script(&format!(
            "gpufile lock {file} >&2; docker buildx build --build-arg GPUFILE_LOCK=require -f - . <{file}
             printf '\\n# edited' | cat {file} - | docker buildx build -f - . 2>&1"
        ))?;
        assert_has(&log, &[&format!("this build has no lock: {lock} is for")]);
    }
    Ok(())
}

#[test]
fn an_image_that_only_the_daemon_reaches_is_not_built_unpinned() -> Result<()> {
    let project = Project::new(shared_lab(), "")?;
    // BuildKit 0.13 empties the variable, and so takes the stage that later releases leave out.
    let stages = "FROM debian:12-slim AS baselinux\nFROM almalinux:8 AS base\nFROM base$TARGETOS";
    project.write(
        "Dockerfile",
        &format!("# syntax=gpufile\nARG TARGETOS\n{stages}\nRUN test -e /etc/debian_version"),
    )?;
    project.run_script(
        "gpufile lock Dockerfile
         docker buildx build . 2>log || grep -F 'Dockerfile.lock does not pin almalinux:8' log
         docker buildx build --build-context almalinux:8=docker-image://debian:12-slim .",
    )?;
    Ok(())
}
