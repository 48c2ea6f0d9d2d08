//! Named contexts in the place of a recipe's base.

use anyhow::Result;
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

#[test]
fn an_image_a_layout_or_another_target_can_be_the_base() -> Result<()> {
    let project = Project::new(shared_lab(), "base: absent\nenv: {SEEN: $MARK}")?;
    project.write("Dockerfile", "FROM debian:12-slim\nARG MARK\nENV MARK=$MARK\nRUN echo $MARK >/mark")?;
    let image = &project.image;
    let bake = format!(
        r#"target "first" {{ args = {{ MARK = "target" }} }}
           target "default" {{
             dockerfile = "gpufile.yaml"
             contexts = {{ absent = "target:first" }}
             tags = ["{image}"]
           }}"#
    );
    project.write("docker-bake.hcl", &bake)?;
    let build = format!("docker buildx build -f gpufile.yaml -t {image} . --build-context absent");
    for (mark, script) in [
        (
            "image",
            format!(
                "docker buildx build --build-arg MARK=image --push -t {image}-base .; {build}=docker-image://{image}-base"
            ),
        ),
        (
            "layout",
            format!(
                "docker buildx build --build-arg MARK=layout -t base -o type=oci,tar=false,dest=saved .; {build}=oci-layout://saved"
            ),
        ),
        ("target", "docker buildx bake".to_owned()),
    ] {
        project.run_script(&script)?;
        assert_eq!(project.run("amd64", "echo $SEEN $(cat /mark)")?, format!("{mark} {mark}\n"));
    }

    project.write("gpufile.yaml", "# syntax=gpufile\nbase: debian:12-slim")?;
    project.run_script("gpufile lock")?;
    let log = project.failure(&["--build-context=debian:12-slim=oci-layout://saved"])?;
    assert_has(&log, &["gpufile.lock pins debian:12-slim, so a context cannot take its place"]);
    Ok(())
}
