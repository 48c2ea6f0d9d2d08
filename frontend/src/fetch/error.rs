//! Why a download failed.

use std::fmt;
use std::io::ErrorKind;

use gpufile_llb::Digest;

use super::{NETRC, PRIVATE_CA, without_logins};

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
    /// An error or login page, sent as if it were the file.
    WebPage,
    Transfer(String),
    /// Trying again would not help.
    Refused(String),
}

impl Cause {
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Transfer(_) | Self::WebPage | Self::Status(408 | 429 | 500..))
    }

    /// `advice` is added if the server could not be reached at all.
    pub(super) fn of(error: &ureq::Error, advice: impl FnOnce() -> String) -> Self {
        use ureq::Error;
        let text = without_logins(&match error {
            Error::Io(error) => error.to_string(),
            other => other.to_string(),
        });
        match error {
            Error::RequireHttpsOnly(target) => {
                Self::Refused(format!("it redirects to {}, away from HTTPS", without_logins(target)))
            }
            Error::Http(_) | Error::BadUri(_) | Error::TooManyRedirects => Self::Refused(text),
            // rustls reports through an I/O error, whose text is all there is to go by.
            _ if text.contains("UnknownIssuer") => Self::Refused(format!(
                "its certificate is from an unknown authority; give that as `--secret id={},src=FILE`, \
                 or as `ca-certificates` in the site settings",
                PRIVATE_CA.id
            )),
            _ if text.contains("invalid peer certificate") => Self::Refused(text),
            _ if is_unreachable(error) => Self::Transfer(format!("{text}; {}", advice())),
            Error::Timeout(_) => Self::Transfer("the server has stopped answering".to_owned()),
            Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Self::Transfer("the server closed the connection early".to_owned())
            }
            _ => Self::Transfer(text),
        }
    }
}

fn is_unreachable(error: &ureq::Error) -> bool {
    use ErrorKind::{ConnectionRefused, HostUnreachable, NetworkUnreachable};
    use ureq::Error::{ConnectProxyFailed, ConnectionFailed, HostNotFound, Io, Timeout};
    match error {
        HostNotFound | ConnectionFailed | ConnectProxyFailed(_) | Timeout(ureq::Timeout::Connect) => true,
        // A failed look-up has no kind of its own.
        Io(error) if error.to_string().starts_with("failed to lookup") => true,
        Io(error) => matches!(error.kind(), ConnectionRefused | HostUnreachable | NetworkUnreachable),
        _ => false,
    }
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
            Self::WebPage => f.write_str("the server sent a web page in place of the file"),
            Self::Transfer(cause) | Self::Refused(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for FetchError {}
