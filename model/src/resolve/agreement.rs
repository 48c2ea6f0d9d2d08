//! One version of a component for all platforms.

use std::collections::{BTreeMap, BTreeSet};

use crate::arch::Arch;
use crate::component::Component;
use crate::request_error::{RequestError, listed};
use crate::version::{Version, VersionReq};

pub type Existing = BTreeMap<Arch, BTreeSet<Version>>;

/// The versions that every platform has.
pub fn everywhere(existing: &Existing) -> BTreeSet<Version> {
    existing.values().cloned().reduce(|left, right| &left & &right).unwrap_or_default()
}

/// The newest wanted version that every platform has. `condition` says what narrowed the lists.
pub fn agree(
    component: Component,
    wanted: &VersionReq,
    existing: &Existing,
    condition: &str,
) -> Result<Version, RequestError> {
    let everywhere = everywhere(existing);
    if let Some(version) = everywhere.iter().rfind(|version| wanted.accepts(version)) {
        return Ok(version.clone());
    }
    let lacking: Vec<_> =
        existing.iter().filter(|(_, all)| !all.iter().any(|version| wanted.accepts(version))).collect();
    let message = if lacking.is_empty() {
        format!(
            "no one version of {component} {wanted} exists{condition} on all of {}. Versions on all of them: {}",
            listed(existing.keys()),
            listed(&everywhere)
        )
    } else {
        let lists: String =
            lacking.iter().map(|(arch, all)| format!(". Versions on {arch}: {}", listed(*all))).collect();
        format!(
            "{component} {wanted} does not exist{condition} on {}{lists}",
            listed(lacking.iter().map(|(arch, _)| arch))
        )
    };
    Err(RequestError::new(component, message))
}
