//! When to try again, and how long to wait first.

use std::time::Duration;

use anyhow::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 500 });
/// However long a server asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Between readings of an index, whose server may be in mid-update.
pub const INDEX_PAUSES: [Duration; 3] =
    [FIRST_PAUSE, FIRST_PAUSE.saturating_mul(4), FIRST_PAUSE.saturating_mul(10)];
/// Of an index whose files disagree.
const REREADINGS: usize = 2;

/// After so many failures in a row.
pub fn pause(failures: u32, asked_for: Option<Duration>) -> Duration {
    (FIRST_PAUSE * (1 << (failures - 1))).max(asked_for.unwrap_or_default()).min(LONGEST_PAUSE)
}

/// A server that is being updated mixes an index's files from before and after.
pub fn retry_index<T>(
    read_index: impl Fn() -> Result<T>,
    is_transient: impl Fn(&Error) -> bool,
) -> Result<T> {
    for pause in &INDEX_PAUSES[..REREADINGS] {
        match read_index() {
            Err(error) if is_transient(&error) => eprintln!("{error:#}; reading the index again"),
            outcome => return outcome,
        }
        std::thread::sleep(*pause);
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
