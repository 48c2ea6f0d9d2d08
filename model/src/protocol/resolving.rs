//! The jobs that resolve, and their results.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::component::Component;
use crate::package::{
    Alternatives, Dependency, Family, InstallPurpose, InstallRequest, PackageMetadata, Query,
};
use crate::pinned_image::PinnedImage;
use crate::request::Requirements;
use crate::resolution::{Selection, Toolchain};
use crate::resolve::BaseState;
use crate::resolve::consensus::Possibilities;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SelectJob {
    pub requirements: Requirements,
    /// The platforms being built; each one's base is mounted.
    pub base_states: BTreeMap<Arch, BaseState>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlatformProposal {
    pub selection: Selection,
    /// None if the distro has nothing to add.
    pub needs: Option<DistroQuery>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub proposals: BTreeMap<Arch, PlatformProposal>,
    /// What else would do, should another target of the build need it.
    pub possible: Possibilities,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolchainJob {
    pub platform: Arch,
    pub image: PinnedImage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Toolchains {
    pub compiler: Toolchain,
    pub dnf: Toolchain,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DistroQuery {
    pub family: Family,
    /// Names the cache of its indexes.
    pub distro: String,
    pub platform: Arch,
    /// These three are as in [`Query`].
    pub ours: Vec<PackageMetadata>,
    pub uncompiled: Vec<String>,
    pub remove: Vec<String>,
    /// What our packages need.
    pub dependencies: Vec<Alternatives>,
    /// The recipe's `packages`, and then what must stay as they are installed.
    pub user_packages: Vec<Alternatives>,
    pub sysroot: Vec<Alternatives>,
    /// The components that the sysroot is for.
    pub compiled: Vec<Component>,
    /// The components that the distro is to supply.
    pub of_distro: Vec<Component>,
    /// The request's own demands among these, as far as a package of another name may meet them.
    pub demanded: Vec<Dependency>,
}

impl DistroQuery {
    /// It asks for the dependencies, the user's packages and the sysroot, in that order.
    pub fn query(&self) -> Query {
        let wish = |requirements: &Vec<Alternatives>, purpose| InstallRequest {
            requirements: requirements.clone(),
            purpose,
        };
        Query {
            arch: self.platform,
            ours: self.ours.clone(),
            uncompiled: self.uncompiled.clone(),
            remove: self.remove.clone(),
            wishes: vec![
                wish(&self.dependencies, InstallPurpose::Dependencies),
                wish(&self.user_packages, InstallPurpose::UserPackages),
                wish(&self.sysroot, InstallPurpose::Sysroot),
            ],
        }
    }
}
