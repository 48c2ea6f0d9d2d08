//! Reads, writes and lists the packages of both families.

pub mod archived;
mod base;
mod base_logins;
pub mod checksums;
pub mod converted_from_rpm;
mod deb;
mod family;
mod index;
mod index_file;
pub mod inventory;
mod manifest;
mod multiarch;
mod owners;
mod query;
pub mod rpm;
#[cfg(test)]
mod tests;

pub use self::base::Base;
pub use self::base_logins::of_mounted_images;
pub use self::deb::archive::is_deb;
pub use self::deb::method::serve as serve_apt;
pub use self::deb::overrides::Overrides;
pub use self::family::{PackageSpec, answer, index_start, pack, read_index, register, unpack};
pub use self::index::Index;
pub use self::inventory::{Installed, Terms};
pub use self::manifest::{Manifest, Registration};
pub use self::query::{Listing, PassedOver, Solution};
pub use self::rpm::signature::check as check_rpm_signature;
