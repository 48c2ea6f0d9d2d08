//! The GPU architectures that a recipe can name.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::CATALOG;
use crate::request_error::listed;

/// A compute capability that the catalog knows, such as `sm_70`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Gpu(u32);

impl FromStr for Gpu {
    type Err = String;

    /// Also as CMake and PyTorch write them, `70` and `7.0`.
    fn from_str(text: &str) -> Result<Self, String> {
        let number =
            text.trim_start_matches("sm_").trim_end_matches(['a', 'f']).replace('.', "").parse().ok();
        number.filter(|number| CATALOG.gpus.contains_key(number)).map(Self).ok_or_else(|| {
            format!(
                "`{text}` is not a GPU architecture; known: {}",
                listed(CATALOG.gpus.keys().copied().map(Self))
            )
        })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

impl Gpu {
    /// Such as 70.
    pub fn capability(self) -> u32 {
        self.0
    }

    /// Code for the first GPU of a generation runs on the rest of it.
    pub fn first_of_generation(self) -> u32 {
        self.0 / 10 * 10
    }
}
