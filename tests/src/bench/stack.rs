//! One image to build, as a recipe and as the arguments of the peers' Dockerfiles.

use std::fmt::Write;
use std::path::PathBuf;

use super::contender::script;
use crate::lab::REGISTRY;

pub const BASE: &str = "almalinux:8";
pub const UBUNTU: &str = "ubuntu:20.04";

/// [`BASE`] with one more file.
pub fn other_base() -> String {
    format!("{REGISTRY}/other-base")
}

#[derive(Clone)]
pub struct Stack {
    pub base: String,
    pub cuda: [u32; 3],
    pub libraries: &'static [&'static str],
    /// Whether the plain Dockerfile installs every library, as NVIDIA's runtime image does.
    pub plain_has_all_libraries: bool,
    pub cudnn: [u32; 4],
    pub rdma_core: Option<&'static str>,
    pub ucx: Option<&'static str>,
    /// More lines for the recipe, in scenarios without peers.
    pub more: String,
}

impl Stack {
    pub fn recipe(&self) -> String {
        let Self { base, more, .. } = self;
        let (cuda, libraries, cudnn) = (dotted(&self.cuda), self.libraries.join(", "), dotted(&self.cudnn));
        let mut recipe = format!(
            "# syntax=gpufile\nbase: {base}\ncuda: {{version: {cuda}, libraries: [{libraries}]}}\ncudnn: {cudnn}\n{more}\n"
        );
        self.rdma_core.map(|version| writeln!(recipe, "rdma-core: {version}"));
        self.ucx.map(|version| writeln!(recipe, "ucx: {{version: {version}, from: source}}"));
        recipe
    }

    /// A peer's file for this base.
    pub fn peer_file(&self, name: &str) -> PathBuf {
        script(if self.base == UBUNTU { "ubuntu" } else { "." }).join(name)
    }

    /// `NAME=VALUE` for each.
    pub fn arguments(&self) -> Vec<String> {
        let [major, minor, _] = self.cuda;
        let cuda = format!("{major}-{minor}");
        let libraries: Vec<_> = self.libraries.iter().map(|name| format!("lib{name}-{cuda}")).collect();
        let libraries = libraries.join(" ");
        let plain_libraries =
            if self.plain_has_all_libraries { format!("cuda-libraries-{cuda}") } else { libraries.clone() };
        let cudnn = match self.cudnn {
            // Only the version, since HPCCM refuses a value with `=`.
            [8, ..] if self.base == UBUNTU => {
                format!("{}-1+cuda{major}.{minor}", dotted(&self.cudnn))
            }
            [8, ..] => format!("libcudnn8-{}-1.cuda{major}.{minor}", dotted(&self.cudnn)),
            [newer, ..] => format!("libcudnn{newer}-cuda-{major}-{}-1", dotted(&self.cudnn)),
        };
        let values = [
            ("BASE", Some(self.base.as_str())),
            ("CUDA", Some(&cuda)),
            ("LIBRARIES", Some(&libraries)),
            ("PLAIN_LIBRARIES", Some(&plain_libraries)),
            ("CUDNN", Some(&cudnn)),
            ("RDMA_CORE", self.rdma_core),
            ("UCX", self.ucx),
        ];
        values.iter().filter_map(|(name, value)| Some(format!("{name}={}", (*value)?))).collect()
    }

    /// The stage of the peers' Dockerfiles that holds this much.
    pub fn stage(&self) -> &'static str {
        match (self.rdma_core, self.ucx) {
            (_, Some(_)) => "full",
            (Some(_), None) => "rdma",
            (None, None) => "cuda",
        }
    }
}

fn dotted(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}
