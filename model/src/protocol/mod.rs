//! What the frontend asks of our binary in a build step, and what that answers.

mod building;
pub mod normalize;
pub mod paths;
mod resolving;

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::building::{
    ConvertedFromRpm, ExtractJob, PackageJob, Purpose, RegisterJob, SbomJob, UnpackJob, VerifyJob,
};
pub use self::resolving::{DistroQuery, PlatformProposal, Proposal, SelectJob, ToolchainJob, Toolchains};
use crate::arch::Arch;
use crate::download::Download;
use crate::request_error::RequestError;

/// How a step exits when a download fails, which a fresh resolution may cure.
pub const DOWNLOAD_FAILED: u8 = 75;
/// Holds the [`LoginImage`] that a step lists packages for, as JSON.
pub const LISTED_IMAGE_VARIABLE: &str = "GPUFILE_LISTED_IMAGE";

#[derive(Debug, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Job {
    Select(SelectJob),
    ListToolchain(ToolchainJob),
    ListDistro(DistroQuery),
    Repair(Arch),
    /// Downloads, by the names to save them under.
    Fetch(BTreeMap<String, Download>),
    Unpack(UnpackJob),
    Extract(ExtractJob),
    Package(PackageJob),
    PrepareRegistration(RegisterJob),
    Verify(VerifyJob),
    Sbom(Box<SbomJob>),
}

impl Job {
    /// The files that it is known to get. A job that resolves learns its own as it goes.
    pub fn downloads(&self) -> Vec<&Download> {
        match self {
            Self::Fetch(files) => files.values().collect(),
            Self::Unpack(job) => job.packages.iter().map(|package| &package.download).collect(),
            Self::Extract(job) => vec![&job.archive.download],
            _ => Vec::new(),
        }
    }
}

/// What a resolving step found. A problem is a result and not a failure, so that the frontend can
/// read it and point at the recipe's line.
#[derive(Serialize, Deserialize)]
pub struct Outcome<T> {
    /// Tells the frontend whether this came from the cache.
    pub found_at: SystemTime,
    pub result: Result<T, RequestError>,
    /// Kept with the result, so that a cached step warns too.
    pub warnings: Vec<RequestError>,
    /// As [`Warned::missing`].
    pub missing: Vec<String>,
}
