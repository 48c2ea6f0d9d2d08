//! Whether a lock's pins are what its requests ask for.

use itertools::Itertools;

use super::agreement::disagreements;
use crate::arch::Arch;
use crate::diagnostic::MAX_DIAGNOSTICS;
use crate::lock::lock_keys::LockKey;
use crate::lock::{Entry, Lock, Pins};
use crate::request_error::{Key, RequestError};
use crate::resolution::satisfaction::Resolution;

impl Lock {
    /// Each goes on from the lock's name, and `gpufile lock` mends them all.
    pub fn faults(&self) -> Vec<String> {
        let unsatisfied = self
            .entries
            .iter()
            .flat_map(|entry| entry.all_pins().filter_map(|pins| pins.fault(&entry.request)));
        let entries = self.entries.iter().collect_vec();
        unsatisfied.chain(disagreements(&entries)).unique().take(MAX_DIAGNOSTICS).collect()
    }
}

impl Entry {
    pub(super) fn satisfies(&self) -> Result<(), RequestError> {
        self.all_pins().try_for_each(|pins| pins.satisfies(&self.request))
    }

    pub(super) fn is_sure_to_satisfy(&self) -> bool {
        let mut resolutions = self.all_pins().filter_map(Pins::resolution);
        let is_open = |requirements| resolutions.any(|resolution| resolution.leaves_open(requirements));
        self.satisfies().is_ok() && !self.request.requirements.as_ref().is_some_and(is_open)
    }
}

impl Pins {
    /// Goes on from the lock's name.
    pub fn fault(&self, lock_key: &LockKey) -> Option<String> {
        let problem = self.satisfies(lock_key).err()?;
        Some(format!("does not satisfy its request for {}: {problem}", lock_key.base))
    }

    pub fn satisfies(&self, lock_key: &LockKey) -> Result<(), RequestError> {
        let refusal = |message| RequestError::new(Key::Base, message);
        match (self.resolution(), &lock_key.requirements) {
            (None, None) => Ok(()),
            (None, Some(_)) => Err(refusal(format!("on {}, it pins only the base", lock_key.platform))),
            (Some(resolution), requirements) => {
                let platform =
                    Arch::try_from(&lock_key.platform).map_err(|error| refusal(error.to_string()))?;
                resolution.satisfies(&requirements.clone().unwrap_or_default(), platform)
            }
        }
    }

    pub(super) fn resolution(&self) -> Option<Resolution<'_>> {
        Some(Resolution {
            rebuild: self.rebuild.as_ref(),
            selection: self.selection.as_ref()?,
            distro: &self.distro,
        })
    }
}
