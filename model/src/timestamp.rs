//! A moment, to the second, as images and SBOMs write it.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use gpufile_oci::ParseError;
use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Timestamp(SystemTime);

impl Timestamp {
    pub const EPOCH: Self = Self(UNIX_EPOCH);

    pub fn now() -> Self {
        Self::whole_second_of(SystemTime::now())
    }

    pub fn from_unix(seconds: u64) -> Self {
        Self(UNIX_EPOCH + Duration::from_secs(seconds))
    }

    fn whole_second_of(time: SystemTime) -> Self {
        Self::from_unix(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs())
    }
}

impl FromStr for Timestamp {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let refusal = |_| ParseError::new(text, format!("a date such as {}", Self::EPOCH));
        humantime::parse_rfc3339(text).map(Self::whole_second_of).map_err(refusal)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_seconds(self.0).fmt(formatter)
    }
}
