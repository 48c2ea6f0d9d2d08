//! Reads, writes and lists the packages of both families.

pub mod archived;
mod base;
mod base_logins;
pub mod borrowed;
pub mod checksums;
mod deb;
mod family;
mod index;
mod index_file;
pub mod inventory;
mod multiarch;
mod owners;
mod query;
mod receipt;
pub mod rpm;
#[cfg(test)]
mod tests;

pub use self::base::Base;
pub use self::base_logins::of_mounted_images;
pub use self::deb::archive::is_deb;
pub use self::deb::method::serve as serve_apt;
pub use self::deb::overrides::Overrides;
pub use self::family::{Parcel, answer, index_start, pack, read_index, register, unpack};
pub use self::index::Index;
pub use self::inventory::{Installed, Terms};
pub use self::query::{Answer, Listing, PassedOver};
pub use self::receipt::{Receipt, Registration};
pub use self::rpm::signature::check as check_rpm_signature;
