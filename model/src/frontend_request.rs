//! What the command line asks of the frontend in place of a build. It travels as a file in the context,
//! and the answer comes back as the build's output, so that any builder and any buildx will do.

use std::collections::BTreeSet;

use gpufile_oci::{ImageName, Platform};
use serde::{Deserialize, Serialize};

use crate::arch::Arch;
use crate::lock::{Build, Update};

/// Says that there is a request, by naming [`REQUEST_FILE`]. Linux cannot pass an argument over 128 KiB.
pub const ARGUMENT: &str = "GPUFILE_REQUEST";
pub const REQUEST_FILE: &str = "request.json";
/// In the output of a request that answers with a value: that value, as gzipped JSON.
pub const ANSWER_FILE: &str = "answer.json.gz";

#[derive(Debug, Serialize, Deserialize)]
pub enum FrontendRequest {
    /// Answers with the new text of each lock, by its file's name.
    Lock { builds: Vec<Build>, update: Update },
    /// Gives the files that these locked builds download, and answers with their images.
    Vendor { builds: Vec<Build> },
    /// Gives an image as it is, for the client to export.
    Image(NeededImage),
    /// Answers with the checks' report.
    Verify { image: ImageName, platform: Option<Arch> },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NeededImage {
    pub name: ImageName,
    pub platforms: BTreeSet<Platform>,
}
