//! A platform as BuildKit's messages have it.

use crate::{Platform, pb};

pub fn to_message(platform: &Platform) -> pb::Platform {
    pb::Platform {
        os: platform.os().into(),
        architecture: platform.architecture().into(),
        variant: platform.variant().into(),
        os_version: platform.os_version().into(),
        os_features: platform.os_features().iter().cloned().collect(),
    }
}

pub fn from_message(message: &pb::Platform) -> Platform {
    Platform::new(&message.os, &message.architecture, &message.variant)
}
