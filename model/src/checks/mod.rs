//! What the image checks are told, and what they report.

mod asked;
pub mod facts;
mod report;

use std::collections::BTreeSet;

use gpufile_oci::ImageConfig;
use serde::{Deserialize, Serialize};

pub use self::asked::{Asked, Expected};
pub use self::report::{Check, Finding, Report, Severity};
use crate::arch::Arch;
use crate::component::Component;
use crate::component::statement::Statement;
use crate::nvidia::requirement::Admitted;

pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// In the step's result, and so in the image. Its folder is never a link, which a layer would replace.
pub const REPORT_FILE: &str = "/etc/gpufile-report.json";

/// All that the checks need of an image's configuration, so that no other change to it repeats them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub platform: Arch,
    pub path: String,
    pub library_path: String,
    pub statements: Vec<Statement>,
    pub admitted: Admitted,
    /// Nothing, for an image that is not being built from a recipe.
    pub asked: Asked,
}

impl Settings {
    pub fn of(config: &ImageConfig, platform: Arch) -> Self {
        let variable = |name| config.env(name).unwrap_or_default().to_owned();
        let (path, library_path) = (variable("PATH"), variable(LIBRARY_PATH));
        Self {
            platform,
            path,
            library_path,
            statements: Statement::all(config),
            admitted: Admitted::by(config),
            asked: Asked::default(),
        }
    }
}

/// Tells the faults that a stack brings from those that its user cannot help.
#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    /// Those of the image at [`BASE_MOUNT`].
    pub base: Box<Settings>,
    /// The components that are the same packages as in the NVIDIA image that is being rebuilt.
    /// `None` stands for the distro's.
    pub original: BTreeSet<Option<Component>>,
}
