//! `cargo xtask demo`: the main job, from a recipe to two running images.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::lab::{ImageStore, Lab, Tier};
use crate::process::Run;
use crate::project::{PROBE, Project, RECIPE};

const ARCHITECTURES: [&str; 2] = ["amd64", "ppc64le"];

const CLOSING_WORDS: &str = "\
Nothing left this machine. The lab's stand-ins were:
  almalinux:8 and its repositories   Debian 12's files as rpms, with the real rpm and dnf
  NVIDIA's repositories              NVIDIA's names and layout; real cudart and cuBLAS 11.8;
                                     cuDNN and the other libraries only report their version
  rdma-core and UCX                  their real sources. Upstream also has UCX packages for
                                     amd64, which a real build takes instead of compiling

To build the same from the real vendors, with your own Docker:
  docker build -t gpufile .
  docker buildx build -f examples/hpc/gpufile.yaml --platform linux/amd64,linux/ppc64le \\
      -t REGISTRY/hpc --push examples/hpc";

pub fn run() -> Result<()> {
    eprintln!("==> starting the lab (the first start builds it, which takes minutes)");
    let lab = Lab::resume(ImageStore::Containerd, Tier::Full)?;
    let project = Project::example(&lab, "hpc")?;
    eprintln!("==> building examples/hpc\n{}", fs::read_to_string(project.folder.join(RECIPE))?);
    let platforms = ARCHITECTURES.map(|architecture| format!("linux/{architecture}")).join(",");
    let start = Instant::now();
    project.buildx(&["--platform", &platforms, "--push"]).run()?;
    let seconds = start.elapsed().as_secs();

    // Without the local copy, what runs below is what the registry has.
    project.command("docker").args(["image", "rm", &project.image]).read()?;
    for architecture in ARCHITECTURES {
        println!("\n==> linux/{architecture}: ucx_info -d, in short, then the libraries' versions");
        let script = format!(
            "uname -m; ucx_info -d >/tmp/devices; grep -E 'Transport:|Device:' /tmp/devices; {PROBE} 2>&1"
        );
        let report = project.run(architecture, &script)?;
        print!("{report}");
        for expected in ["Transport: tcp", "cudart 11080 ", "cudnn 8"] {
            ensure!(report.contains(expected), "linux/{architecture} did not print `{expected}`");
        }
    }
    println!(
        "\nBuilt and pushed {} for {platforms} in {seconds} s, and ran both.\n\n{CLOSING_WORDS}",
        project.image
    );
    Ok(())
}
