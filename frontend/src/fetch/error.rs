//! Why a download failed.

use std::fmt;

use gpufile_llb::Digest;

use super::NETRC;

#[derive(Debug)]
pub struct FetchError {
    pub url: String,
    /// The address that was asked in its place.
    pub mirror: Option<String>,
    pub cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    Status(u16),
    Mismatch {
        expected: Digest,
        found: Digest,
    },
    TooLarge(u64),
    Transfer(String),
    /// Trying again would not help.
    Refused(String),
}

impl FetchError {
    pub fn is_missing(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self { cause: Cause::Status(404 | 410), .. }))
    }

    /// Whether the server sent something other than the file that was expected.
    pub fn is_other_file(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self { cause: Cause::Mismatch { .. } | Cause::TooLarge(_), .. }))
    }
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mirror = self.mirror.as_ref().map(|mirror| format!(" from {mirror}")).unwrap_or_default();
        write!(f, "cannot download {}{mirror}: {}", self.url, self.cause)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(401) => write!(
                f,
                "the server answered 401; give its login as `--secret id={},src=FILE`, \
                 where a server without TLS is written `machine http://HOST`",
                NETRC.id
            ),
            Self::Status(status) => write!(f, "the server answered {status}"),
            Self::Mismatch { expected, found } => {
                write!(f, "its checksum is {found}, but should be {expected}")
            }
            Self::TooLarge(limit) => write!(f, "it is larger than the {limit} bytes expected"),
            Self::Transfer(cause) | Self::Refused(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for FetchError {}
