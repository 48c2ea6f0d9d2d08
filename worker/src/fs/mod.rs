//! Filesystem trees: reading a base's, and writing a layer's without ever leaving it.

mod decompress;
mod entry;
mod filters;
mod layout;
mod limits;
mod links;
mod metadata;
mod tarball;
#[cfg(test)]
mod tests;
mod writer;

pub use self::decompress::decompress;
pub use self::entry::{Access, Attributes, Kind, Listed, Owner, Role, absolute};
pub use self::layout::read_layout;
pub use self::limits::{Allowance, MAX_ENTRIES, MAX_METADATA_BYTES, MAX_NAME_BYTES};
pub use self::links::{Root, under};
pub use self::metadata::set_time;
pub use self::tarball::{Member, check_whole_tar, read_tar};
pub use self::writer::Tree;
