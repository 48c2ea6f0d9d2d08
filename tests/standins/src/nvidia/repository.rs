//! The folders that NVIDIA has for the lab's distros, and their conventions.

use crate::architecture::Architecture;
use crate::package::Format;

#[derive(Clone, Copy)]
pub struct Repository {
    pub folder: &'static str,
    pub format: Format,
    pub architecture: Architecture,
}

/// NVIDIA has no folder for Ubuntu 20.04 on ppc64le.
pub const REPOSITORIES: [Repository; 3] = [
    Repository { folder: "ubuntu2004/x86_64", format: Format::Deb, architecture: Architecture::Amd64 },
    Repository { folder: "rhel8/x86_64", format: Format::Rpm, architecture: Architecture::Amd64 },
    Repository { folder: "rhel8/ppc64le", format: Format::Rpm, architecture: Architecture::Ppc64le },
];

impl Repository {
    pub fn pick<T>(self, deb: T, rpm: T) -> T {
        match self.format {
            Format::Deb => deb,
            Format::Rpm => rpm,
        }
    }

    /// What marks a development package.
    pub fn dev(self) -> &'static str {
        self.pick("dev", "devel")
    }

    pub fn system_libraries(self) -> String {
        self.pick(format!("/usr/lib/{}", self.architecture.triplet()), "/usr/lib64".into())
    }

    /// The toolkit's folder below `targets/`.
    pub fn target(self) -> String {
        format!("{}-linux", self.architecture.rpm())
    }
}
