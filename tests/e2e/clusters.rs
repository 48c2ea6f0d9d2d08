//! Builders on other machines, and builders that cannot do the job.

use anyhow::Result;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::project::{PROBE, Project};

use crate::support::{MUTUAL_TLS, assert_has, shared_lab};

const PRIVATE_FRONTEND: &str = "localhost:5010/gpufile";
const LOG_IN: &str = "echo sesame | docker login --username=builder --password-stdin localhost:5010";

const CREATE_CLUSTER: &str = "
options=--driver-opt=cacert=/etc/lab/ca.pem,cert=$PWD/client.pem,key=$PWD/client.key
docker buildx create --name=cluster --driver=remote $options --platform=linux/amd64 tcp://localhost:1234
docker buildx create --name=cluster --append $options --platform=linux/ppc64le tcp://localhost:1235";

const PRIVATE_REGISTRY: &str = r#"
perl -e 'print "builder:", crypt("sesame", q($2b$04$) . "." x 22), "\n"' >logins
echo "{version: 0.1, storage: {filesystem: {rootdirectory: $PWD/private}}, http: {addr: '127.0.0.1:5010'},
       auth: {htpasswd: {realm: lab, path: $PWD/logins}}}" >private.yml
docker-registry serve private.yml </dev/null >/dev/null 2>&1 &
curl --silent --retry 20 --retry-connrefused http://localhost:5010/"#;

#[test]
#[ignore = "builds for two platforms on two more builders"]
fn two_nodes_behind_mutual_tls_pull_a_private_frontend_and_agree_on_versions() -> Result<()> {
    let lab = Lab::start(ImageStore::Containerd, Tier::Quick)?;
    let project = Project::new(&lab, "")?;
    let recipe =
        "base: ubuntu:20.04\nflavor: base\ncuda: 12\ntargets: {listed: {platforms: [amd64, ppc64le]}}";
    project.write("gpufile.yaml", &format!("# syntax={PRIVATE_FRONTEND}\n{recipe}"))?;
    let nodes = [lab.add_node("first")?, lab.add_node("second")?];
    project.run_script(&format!("set -- {}; {MUTUAL_TLS}{CREATE_CLUSTER}", nodes.join(" ")))?;
    project.run_script(&format!(
        "{PRIVATE_REGISTRY}; {LOG_IN}; docker tag gpufile {PRIVATE_FRONTEND}; docker push {PRIVATE_FRONTEND}
         docker logout localhost:5010"
    ))?;

    let on_cluster = ["--builder=cluster", "--platform=linux/amd64,linux/ppc64le", "--push"];
    assert_has(&project.failure(&["--builder=cluster"])?, &[PRIVATE_FRONTEND, "401 Unauthorized"]);
    project.run_script(LOG_IN)?;
    assert_has(
        &project.failure(&on_cluster)?,
        &["each would take its own cuda 12", "`platforms`", ">>> cuda"],
    );
    // The first node alone has built it before, when 12.4.0 was the newest.
    let repository = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2004/x86_64";
    let index = project.run_script(&format!("curl {repository}/Packages"))?;
    let older = index.split_inclusive("\n\n").filter(|package| !package.contains("Version: 12.4.1-"));
    lab.serve_deb_index(repository, &older.collect::<String>())?;
    project.build(&["--builder=cluster", "--target=listed", "--push"])?;
    assert_has(&project.pushed_config("amd64")?.to_string(), &["CUDA_VERSION=12.4.0"]);
    lab.serve_deb_index(repository, &index)?;
    project.build(&[&on_cluster[..], &["--target=listed"]].concat())?;
    for architecture in ["amd64", "ppc64le"] {
        let script = format!("{PROBE}; echo $CUDA_VERSION");
        assert_has(&project.run(architecture, &script)?, &["cudart 12040", "\n12.4.1\n"]);
    }

    let buildctl = "buildctl --addr=tcp://localhost:1234 --tlscacert=/etc/lab/ca.pem";
    let build = format!(
        "build --frontend=gateway.v0 --opt=source={PRIVATE_FRONTEND} --opt=filename=gpufile.yaml --opt=target=listed \
         --local=dockerfile=. --local=context=. --output=type=tar"
    );
    let script =
        format!("{buildctl} --tlscert=client.pem --tlskey=client.key {build} | tar -t | grep cudart");
    assert_has(&project.run_script(&script)?, &["libcudart.so.12"]);
    Ok(())
}

#[test]
fn a_platform_that_the_builder_cannot_run_is_named() -> Result<()> {
    // Emulators belong to the whole machine, so this base's shell is for a processor that has none.
    let base = Project::new(shared_lab(), "")?;
    let dockerfile = "FROM ubuntu:20.04\nRUN cp /bin/dash /sh && printf '\\377' | dd of=/sh bs=1 seek=18 conv=notrunc && mv /sh /bin/dash";
    base.build_dockerfile(dockerfile, &["--platform=linux/ppc64le", "--push"])?;
    let project = Project::new(shared_lab(), &format!("base: {}\nflavor: base\ncuda: 12.4.1", base.image))?;
    let log = project.failure(&["--platform=linux/ppc64le"])?;
    assert_has(&log, &["this linux/amd64 builder cannot run /bin/sh", "--install ppc64le", ">>> base"]);
    Ok(())
}
