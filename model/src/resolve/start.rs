//! What a base already has.

use serde::{Deserialize, Serialize};

use crate::component::Versions;
use crate::package::PackageVersion;
use crate::tags::Rebuild;

/// What a platform's build starts from, beyond the mounted files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct BaseState {
    /// The components that the base says it has, or will have once it is rebuilt.
    pub holds: Versions,
    pub rebuild: Option<Rebuild>,
    /// The version of its cudart package, if that is all that tells which release of a series it has.
    #[serde(skip)]
    pub runtime: Option<PackageVersion>,
}
