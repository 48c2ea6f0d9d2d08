//! When to try again, and how long to wait first.

use std::time::Duration;

use anyhow::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 500 });
/// However long a server asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Of an index whose files disagree.
const READINGS: u32 = 3;

/// After so many failures in a row.
pub fn pause(failures: u32, asked_for: Option<Duration>) -> Duration {
    (FIRST_PAUSE * (1 << (failures - 1))).max(asked_for.unwrap_or_default()).min(LONGEST_PAUSE)
}

/// A server that is being updated mixes an index's files from before and after.
pub fn rereading<T>(read_index: impl Fn() -> Result<T>, may_pass: impl Fn(&Error) -> bool) -> Result<T> {
    for reading in 1..READINGS {
        match read_index() {
            Err(error) if may_pass(&error) => eprintln!("{error:#}; reading the index again"),
            outcome => return outcome,
        }
        std::thread::sleep(FIRST_PAUSE * reading * reading);
    }
    read_index()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_gets_the_pause_that_it_asks_for_within_reason() {
        let asking = |seconds| pause(3, Some(Duration::from_secs(seconds)));
        assert_eq!([0, 7, u64::MAX].map(asking), [FIRST_PAUSE * 4, Duration::from_secs(7), LONGEST_PAUSE]);
    }
}
