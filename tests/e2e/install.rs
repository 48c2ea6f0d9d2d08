//! Getting gpufile.

use anyhow::Result;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

#[test]
fn the_release_files_build_an_example_outside_the_checkout() -> Result<()> {
    let dist = xtask::dist::write(shared_lab())?;
    let lab = Lab::start(ImageStore::Classic, Tier::Quick)?;
    let project = Project::example(&lab, "app")?;
    // The released image trusts neither the lab's authority nor its signing key.
    project.write("site.Dockerfile", "FROM gpufile\nCOPY lab.yaml /etc/gpufile/\n")?;
    let script = format!(
        "docker image rm --force $(docker image ls --quiet) >&2
         docker load --input {dist}/gpufile-image.tar
         cp /etc/gpufile/lab.yaml . && docker buildx build -f site.Dockerfile -t gpufile .
         {dist}/gpufile check Dockerfile
         docker buildx build --build-arg BASE=ubuntu:20.04 -f gpufile.yaml --target runtime -t app .
         docker run --rm app printenv CUDA_VERSION",
        dist = dist.display()
    );
    assert_has(&project.run_script(&script)?, &["Loaded image: gpufile:latest", "no mistakes", "12.4.1"]);
    Ok(())
}
