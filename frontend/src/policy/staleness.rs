//! When to resolve again. Repositories drop old files and gain new versions, which a cached step cannot know.

use std::time::SystemTime;

use gpufile_model::protocol::Outcome;

/// Whether `outcome` is from before `started`. A step that ignores the cache may still join another
/// build's, which started earlier, and is fresh all the same.
pub fn is_cached<T>(outcome: &Outcome<T>, started: SystemTime, ignores_cache: bool) -> bool {
    !ignores_cache && outcome.found_at < started
}

/// Whether something that `cached` did without is there `today`. A server may say 403 or 404 in an
/// outage too, so a cached fallback stands only for as long as its cause does.
pub fn is_outdated<T>(cached: &Outcome<T>, today: &Outcome<T>) -> bool {
    today.result.is_ok() && cached.missing.iter().any(|name| !today.missing.contains(name))
}

/// The targets, by their places, whose resolutions may be why an attempt went wrong.
pub enum Suspects {
    All,
    Only(Vec<usize>),
}

impl Suspects {
    /// Those for which another attempt could find anything else. Each is tried afresh once at most.
    pub fn to_resolve_again(&self, used_cache: &[bool]) -> Vec<usize> {
        let is_suspect = |place| match self {
            Self::All => true,
            Self::Only(places) => places.contains(&place),
        };
        (0..used_cache.len()).filter(|&place| used_cache[place] && is_suspect(place)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use gpufile_model::request_error::{Key, RequestError};

    use super::*;

    fn without(missing: &[&str]) -> Outcome<()> {
        let missing = missing.iter().map(ToString::to_string).collect();
        Outcome { found_at: SystemTime::UNIX_EPOCH, result: Ok(()), warnings: Vec::new(), missing }
    }

    #[test]
    fn an_outcome_from_before_the_build_is_cached_unless_the_cache_is_ignored() {
        let outcome = without(&[]);
        let later = outcome.found_at + Duration::from_secs(1);
        assert!(is_cached(&outcome, later, false));
        assert!(!is_cached(&outcome, later, true));
        assert!(!is_cached(&outcome, outcome.found_at, false));
    }

    #[test]
    fn a_fallback_stands_until_something_is_back() {
        let cached = without(&["a", "b"]);
        assert!(is_outdated(&cached, &without(&["a", "c"])));
        assert!(!is_outdated(&cached, &without(&["a", "b", "c"])));
        let refused = Outcome { result: Err(RequestError::new(Key::Base, "no")), ..without(&[]) };
        assert!(!is_outdated(&cached, &refused));
    }

    #[test]
    fn only_suspects_that_used_the_cache_resolve_again() {
        let used_cache = [true, false, true];
        assert_eq!(Suspects::All.to_resolve_again(&used_cache), [0, 2]);
        assert_eq!(Suspects::Only(vec![1, 2]).to_resolve_again(&used_cache), [2]);
        assert!(Suspects::Only(vec![1]).to_resolve_again(&used_cache).is_empty());
    }
}
