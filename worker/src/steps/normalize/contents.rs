//! Files that have the time, or something random, inside them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use gpufile_model::protocol::normalize::FIXED_TIME;

use super::{Change, rpm_sqlite};
use crate::fs::{set_time, under};

const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;
/// These have to exist, with their owners and modes, but are filled by whoever uses the image.
const EMPTIED: [&str; 2] = ["/etc/machine-id", "/var/log"];
/// These hold inode numbers, times or random numbers, and their programs manage without them.
const DROPPED: [&str; 3] = ["/var/cache/ldconfig/aux-cache", "/var/cache/man", "/var/lib/dbus/machine-id"];
const SHADOW: [&str; 2] = ["/etc/shadow", "/etc/shadow-"];

impl Change<'_> {
    /// `path` is that of a file which the step wrote.
    pub(super) fn normalize_contents(&self, path: &Path) -> Result<()> {
        let on_disk = under(self.root, path);
        let is_in = |places: &[&str]| places.iter().any(|place| path.starts_with(place));
        if is_in(&EMPTIED) || is_in(&DROPPED) {
            match self.earlier(path).filter(|earlier| earlier.is_file()) {
                // Deleting it would leave a whiteout, which the classic store dates by the clock.
                Some(earlier) => {
                    fs::copy(under(self.before, path), &on_disk)?;
                    set_time(&on_disk, earlier.mtime())?;
                }
                None if is_in(&EMPTIED) => fs::write(on_disk, "")?,
                None => fs::remove_file(on_disk)?,
            }
        } else if is_in(&SHADOW) {
            fs::write(&on_disk, self.normalized_shadow(&fs::read(&on_disk)?))?;
        } else if path.extension().is_some_and(|extension| extension == "pyc" || extension == "pyo") {
            let mut bytecode = fs::read(&on_disk)?;
            if let Some(time) = source_time(&mut bytecode, |time| self.during().contains(&time.into())) {
                *time = FIXED_TIME.to_le_bytes();
                fs::write(on_disk, bytecode)?;
            }
        } else if path.ends_with("rpmdb.sqlite") {
            rpm_sqlite::normalize(&on_disk, &self.during())?;
        }
        Ok(())
    }

    /// The third field is the day of the last password change, which older tools take from the clock.
    fn normalized_shadow(&self, shadow: &[u8]) -> Vec<u8> {
        let today = self.during().start() / SECONDS_IN_A_DAY..=self.during().end() / SECONDS_IN_A_DAY;
        let is_today =
            |field: &[u8]| String::from_utf8_lossy(field).parse().is_ok_and(|day| today.contains(&day));
        let fixed_day = (i64::from(FIXED_TIME) / SECONDS_IN_A_DAY).to_string();
        let earlier = fs::read(under(self.before, Path::new(SHADOW[0]))).unwrap_or_default();
        let normalize = |line: &[u8]| {
            let is_new = !earlier.split_inclusive(|&byte| byte == b'\n').any(|old| old == line);
            let mut fields: Vec<_> = line.split(|&byte| byte == b':').collect();
            if let Some(day) = fields.get_mut(2).filter(|day| is_new && is_today(day)) {
                *day = fixed_day.as_bytes();
            }
            fields.join(&b':')
        };
        shadow.split_inclusive(|&byte| byte == b'\n').flat_map(normalize).collect()
    }
}

/// Where bytecode records its source's time, if that is about to change. Since Python 3.7 a word of
/// flags comes first, which is zero if there is a time.
fn source_time(bytecode: &mut [u8], is_stamped: impl Fn(u32) -> bool) -> Option<&mut [u8; 4]> {
    let words = bytecode.as_chunks_mut::<4>().0;
    let place = if *words.get(1)? == [0; 4] { 2 } else { 1 };
    words.get_mut(place).filter(|word| is_stamped(u32::from_le_bytes(**word)))
}
