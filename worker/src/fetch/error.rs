//! Why a download failed.

use std::fmt;
use std::io::ErrorKind;

use gpufile_model::secret::{NETRC, PRIVATE_CA};
use gpufile_model::url::credentials::PLACEHOLDER;
use gpufile_model::url::{Address, redact};
use gpufile_oci::Digest;

use super::in_image::is_in_image;
use super::proxy;

/// glibc's words for `EAI_NONAME` and `EAI_NODATA`. A name server that is down gives `EAI_AGAIN`.
const NO_SUCH_HOST: [&str; 2] = ["Name or service not known", "No address associated with hostname"];

#[derive(Debug)]
pub struct FetchError {
    pub url: Address,
    /// The address that was asked in its place.
    pub mirror: Option<Address>,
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
    /// A name server has answered that the name does not exist, which it does not in an outage.
    NoSuchHost(String),
    /// Of a `file:` address.
    NotInImage,
    /// The address has a place for a token, and the netrc secret has none for it.
    NoToken,
    /// Trying again would not help.
    Refused(String),
}

impl Cause {
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Transfer(_) | Self::NoSuchHost(_) | Self::WebPage | Self::Status(408 | 429 | 500..)
        )
    }

    /// As [`FetchError::lasts`].
    pub fn status_lasts(status: u16) -> bool {
        !matches!(status, 401 | 407) && !Self::Status(status).is_transient()
    }

    pub fn is_no_such_host(error: &str) -> bool {
        NO_SUCH_HOST.iter().any(|answer| error.contains(answer))
    }

    /// `advice` is added if the server could not be reached at all.
    pub(super) fn of(error: &ureq::Error, advice: impl FnOnce() -> String) -> Self {
        use ureq::Error;
        let text = redact(&match error {
            Error::Io(error) => error.to_string(),
            other => other.to_string(),
        });
        match error {
            Error::RequireHttpsOnly(target) => {
                Self::Refused(format!("it redirects to {}, away from HTTPS", redact(target)))
            }
            Error::Http(_) | Error::BadUri(_) | Error::TooManyRedirects => Self::Refused(text),
            // rustls reports through an I/O error, whose text is all there is to go by.
            _ if text.contains("UnknownIssuer") => Self::Refused(format!(
                "its certificate is from an unknown authority; give that as `--secret id={},src=FILE`, \
                 or as `ca-certificates` in the site settings",
                PRIVATE_CA.id
            )),
            _ if text.contains("invalid peer certificate") => Self::Refused(text),
            _ if Self::is_no_such_host(&text) => Self::NoSuchHost(format!("{text}; {}", advice())),
            _ if is_unreachable(error) => Self::Transfer(format!("{text}; {}", advice())),
            Error::Timeout(_) => Self::Transfer("the server has stopped answering".to_owned()),
            Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Self::Transfer("the server closed the connection early".to_owned())
            }
            _ => Self::Transfer(text),
        }
    }
}

/// If so, the only name that is looked up here is the proxy's.
fn is_proxied(url: &str) -> bool {
    let scheme = url.split(':').next().unwrap_or_default();
    let proxy = proxy::for_scheme(scheme, |name| std::env::var(name).ok()).ok().flatten();
    proxy.is_some_and(|proxy| !url.parse().is_ok_and(|url| proxy.is_no_proxy(&url)))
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
    /// Whether the fault is the address's own and will stay. An outage is not, nor what a login, a
    /// certificate or a working proxy would cure: no cache key holds those.
    pub fn lasts(&self) -> bool {
        match &self.cause {
            Cause::Status(status) => Cause::status_lasts(*status),
            Cause::NotInImage => true,
            // A server may be in mid-update.
            Cause::Mismatch { .. } | Cause::TooLarge(_) => is_in_image(&self.url),
            Cause::NoSuchHost(_) => self.mirror.is_none() && !is_proxied(&self.url),
            Cause::Refused(reason) => !reason.contains(PRIVATE_CA.id),
            Cause::WebPage | Cause::Transfer(_) | Cause::NoToken => false,
        }
    }

    pub fn is_missing(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self { cause: Cause::Status(404 | 410) | Cause::NotInImage, .. }))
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
            Self::Status(407) => write!(
                f,
                "the proxy answered 407; give its login as `--secret id={},src=FILE`, under `machine http://HOST`",
                NETRC.id
            ),
            Self::NoToken => write!(
                f,
                "nothing fills in `{PLACEHOLDER}`; give `machine HOST token TOKEN` as `--secret id={},src=FILE`",
                NETRC.id
            ),
            Self::Status(status) => write!(f, "the server answered {status}"),
            Self::Mismatch { expected, found } => {
                write!(f, "its checksum is {found}, but should be {expected}")
            }
            Self::TooLarge(limit) => write!(f, "it is larger than the {limit} bytes expected"),
            Self::WebPage => f.write_str("the server sent a web page in place of the file"),
            Self::NotInImage => f.write_str("the base has no such file"),
            Self::Transfer(cause) | Self::NoSuchHost(cause) | Self::Refused(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for FetchError {}

pub fn cannot_keep(url: &str) -> String {
    format!("cannot save {} on the builder", Address::from(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fault_of_the_address_itself_lasts() {
        let lasts = |cause, mirror: Option<&str>| {
            FetchError { url: "http://a.test/".into(), mirror: mirror.map(Into::into), cause }.lasts()
        };
        let of = |text: &str| Cause::of(&std::io::Error::other(text).into(), String::new);
        let statuses = [403, 404, 410, 401, 407, 429, 503].map(|status| lasts(Cause::Status(status), None));
        assert_eq!(statuses, [true, true, true, false, false, false, false]);
        assert!(lasts(of("invalid peer certificate: Expired"), None));
        assert!(!lasts(of("invalid peer certificate: UnknownIssuer"), None));

        let looking_up = |answer: &str| of(&format!("failed to lookup address information: {answer}"));
        assert!(matches!(looking_up("Name or service not known"), Cause::NoSuchHost(_)));
        assert!(!lasts(looking_up("Name or service not known"), Some("http://mirror.test/")));
        assert!(!lasts(looking_up("Temporary failure in name resolution"), None));
    }
}
