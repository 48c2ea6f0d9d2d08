//! How much of CUDA an image has.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// Each flavor holds all that the one before it does.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[derive(Default)]
pub enum Flavor {
    Base,
    #[default]
    Runtime,
    Devel,
}
