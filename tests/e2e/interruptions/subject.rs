//! A small recipe that has every kind of step, and so uses every cache mount.

use std::fs;

use anyhow::Result;
use xtask::lab::Lab;
use xtask::project::Project;

use crate::support::shared_lab;

const SOURCE_URL: &str = "https://files.lab.test/interruptions/rdma-core.tar";
/// Has the names of rdma-core's files, and compiles in a moment.
const SOURCE: [(&str, &str); 8] = [
    ("COPYING.md", "none"),
    ("mlx5.driver", "driver mlx5"),
    ("main.c", "int main(void) { return 0; }"),
    ("buildlib/config.h.in", ""),
    ("libibverbs/verbs.h", ""),
    ("libibverbs/symbols.map", "SMALL_1 { main; };"),
    (
        "libibverbs/CMakeLists.txt",
        "foreach(name ibverbs rdmacm ibumad ibmad ibnetdisc mlx5)
            add_library(${name} SHARED ../main.c)
            set_target_properties(${name} PROPERTIES SOVERSION 1)
            target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
            install(TARGETS ${name})
        endforeach()
        install(FILES verbs.h DESTINATION include/infiniband)",
    ),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)
        project(small C)
        add_subdirectory(libibverbs)
        foreach(name ibv_devices rping ibstat)
            add_executable(${name} main.c)
        endforeach()
        install(TARGETS ibv_devices rping)
        install(TARGETS ibstat DESTINATION sbin)
        install(FILES mlx5.driver DESTINATION /etc/libibverbs.d)",
    ),
];

#[derive(Clone, Copy)]
pub enum Family {
    Deb,
    Rpm,
}

pub struct Subject<'a> {
    pub project: Project<'a>,
    family: Family,
}

impl<'a> Subject<'a> {
    pub fn new(lab: &'a Lab, family: Family) -> Result<Self> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, text) in SOURCE {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("small/{name}"), text.as_bytes())?;
        }
        lab.serve(SOURCE_URL, archive.into_inner()?)?;
        let base = match family {
            Family::Deb => "ubuntu:20.04",
            Family::Rpm => "almalinux:8",
        };
        let recipe = format!(
            "base: {base}\nflavor: base\ncuda: {{version: 12.4.1, compat: false}}\n\
            rdma-core: {{version: 56.1, url: '{SOURCE_URL}'}}\npackages: [jq]"
        );
        Ok(Self { project: Project::new(lab, &recipe)?, family })
    }

    /// The address and contents of one of NVIDIA's packages that it needs.
    pub fn package(&self) -> Result<(String, Vec<u8>)> {
        let file = match self.family {
            Family::Deb => "ubuntu2004/x86_64/cuda-cudart-12-4_12.4.127-1_amd64.deb",
            Family::Rpm => "rhel8/x86_64/cuda-cudart-12-4-12.4.127-1.x86_64.rpm",
        };
        let url = format!("https://developer.download.nvidia.com/compute/cuda/repos/{file}");
        self.project.run_script(&format!("curl --fail --output package {url}"))?;
        Ok((url, fs::read(self.project.folder.join("package"))?))
    }

    /// What the package manager prints as it installs the recipe's `packages`.
    pub fn installing(&self) -> &'static str {
        match self.family {
            Family::Deb => "Unpacking jq ",
            Family::Rpm => " jq-1",
        }
    }

    /// Builds it, and compares with the build of a builder to which nothing has happened.
    pub fn assert_undisturbed(&self) -> Result<()> {
        let undisturbed = Subject::new(shared_lab(), self.family)?;
        assert_eq!(self.project.pushed_digest(&[])?, undisturbed.project.pushed_digest(&[])?);
        Ok(())
    }
}
