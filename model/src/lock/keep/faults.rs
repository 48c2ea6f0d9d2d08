//! Whether a lock's pins are what its requests ask for.

use itertools::Itertools;

use super::agreement::disagreements;
use crate::arch::Arch;
use crate::diagnostic::MAX_MISTAKES;
use crate::lock::wants::Want;
use crate::lock::{Entry, Lock, Pins};
use crate::problem::{Key, Problem};
use crate::resolution::satisfaction::Resolution;

impl Lock {
    /// Each goes on from the lock's name, and `gpufile lock` mends them all.
    pub fn faults(&self) -> Vec<String> {
        let unsatisfied = self
            .entries
            .iter()
            .flat_map(|entry| entry.all_pins().filter_map(|pins| pins.fault(&entry.request)));
        let entries = self.entries.iter().collect_vec();
        unsatisfied.chain(disagreements(&entries)).unique().take(MAX_MISTAKES).collect()
    }
}

impl Entry {
    pub(super) fn satisfies(&self) -> Result<(), Problem> {
        self.all_pins().try_for_each(|pins| pins.satisfies(&self.request))
    }

    pub(super) fn is_sure_to_satisfy(&self) -> bool {
        let mut resolutions = self.all_pins().filter_map(Pins::resolution);
        let is_open = |contents| resolutions.any(|resolution| resolution.leaves_open(contents));
        self.satisfies().is_ok() && !self.request.contents.as_ref().is_some_and(is_open)
    }
}

impl Pins {
    /// Goes on from the lock's name.
    pub fn fault(&self, want: &Want) -> Option<String> {
        let problem = self.satisfies(want).err()?;
        Some(format!("does not satisfy its request for {}: {problem}", want.base))
    }

    pub fn satisfies(&self, want: &Want) -> Result<(), Problem> {
        let refusal = |message| Problem::new(Key::Base, message);
        match (self.resolution(), &want.contents) {
            (None, None) => Ok(()),
            (None, Some(_)) => Err(refusal(format!("on {}, it pins only the base", want.platform))),
            (Some(resolution), contents) => {
                let platform = Arch::try_from(&want.platform).map_err(|error| refusal(error.to_string()))?;
                resolution.satisfies(&contents.clone().unwrap_or_default(), platform)
            }
        }
    }

    pub(super) fn resolution(&self) -> Option<Resolution<'_>> {
        Some(Resolution { rebuild: self.rebuild.as_ref(), stack: self.stack.as_ref()?, distro: &self.distro })
    }
}
