//! Every download: sent to its mirror, retried, resumed, checked against its SHA-256 and kept in a
//! cache mount.

pub mod apt_conf;
mod cache;
mod error;
mod fetcher;
mod http;
mod in_image;
mod logins;
mod openpgp;
mod proxy;
mod retry;
mod route;
mod signed;
mod snapshots;
#[cfg(test)]
mod tests;
mod trust;
mod vendored;
mod verified_cache;

pub use self::cache::{checksum_of, forget_unused};
pub use self::error::{Cause, FetchError};
pub use self::fetcher::Fetcher;
pub use self::in_image::{is_in_image, mounted_images};
#[cfg(test)]
pub use self::logins::Logins;
pub use self::logins::{BaseLogins, Login, parse_netrc};
pub use self::openpgp::{PublicKey, Signature};
pub use self::proxy::{escaped_proxy, proxy_variables};
pub use self::retry::{INDEX_PAUSES, retry_index};
pub use self::signed::{SignedFolder, Signer, until_consistent};
pub use self::trust::write_certificate_bundle;
pub use self::verified_cache::with_verified_cache;
