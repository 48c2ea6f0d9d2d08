//! When each entry's pins last changed, which is the date of its image.

use super::{Entry, Lock, Pins};
use crate::timestamp::Timestamp;

impl Lock {
    /// Gives `now` to the entries whose image `old` could not build. The others keep their date, or lack of one.
    pub fn date_entries(&mut self, old: &Self, now: Timestamp) {
        let has_new_compiler = self
            .toolchains
            .iter()
            .any(|(builder, toolchain)| old.toolchains.get(builder).is_some_and(|was| was != toolchain));
        // The Dockerfile frontend dates what stands on an image that is used as it is.
        let is_ours = |entry: &&mut Entry| entry.all_pins().any(|pins| pins.selection.is_some());
        for entry in self.entries.iter_mut().filter(is_ours) {
            let is_recompiled = has_new_compiler && entry.all_pins().any(Pins::compiles);
            let has_same_pins = |was: &&Entry| was.has_same_files(entry);
            // A new request is a new image, even if it is made of another's files.
            let unchanged = old.entry(&entry.request).filter(has_same_pins).filter(|_| !is_recompiled);
            entry.changed = unchanged.map_or(Some(now), |was| was.changed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn released() -> Lock {
        Lock::parse("gpufile.lock", include_bytes!("format-1.lock")).unwrap()
    }

    fn dates(mut lock: Lock, old: &Lock, now: u64) -> (Lock, Option<Timestamp>) {
        lock.date_entries(old, Timestamp::from_unix(now));
        let date = lock.entries.iter().find(|entry| entry.pins.compiles()).unwrap().changed;
        (lock, date)
    }

    #[test]
    fn an_entry_is_dated_only_when_its_image_changes() {
        assert_eq!(dates(released(), &released(), 1).1, None);
        let (dated, date) = dates(released(), &Lock::default(), 2);
        assert_eq!(date, Some(Timestamp::from_unix(2)));
        assert_eq!(
            Lock::parse("gpufile.lock", dated.to_text().as_bytes()).unwrap().to_text(),
            dated.to_text()
        );
        assert_eq!(dates(released(), &dated, 3).1, date);

        let mut moved = dated.clone();
        moved.entries.iter_mut().for_each(|entry| entry.pins.distro.sysroot.clear());
        assert_eq!(dates(moved, &dated, 4).1, Some(Timestamp::from_unix(4)));

        let mut recompiled = dated.clone();
        recompiled.toolchains.values_mut().for_each(|toolchain| toolchain.files.clear());
        assert_eq!(dates(recompiled, &dated, 5).1, Some(Timestamp::from_unix(5)));
    }
}
