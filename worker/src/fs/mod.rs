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
pub use self::entry::{Access, Attributes, Kind, Listed, Owner, Role, absolute, special_file};
pub use self::layout::read_layout;
#[cfg(test)]
pub use self::limits::MAX_ENTRIES;
pub use self::limits::{ArchiveLimits, MAX_METADATA_BYTES, MAX_NAME_BYTES, check_entry_count};
pub use self::links::{Root, under};
pub use self::metadata::set_time;
pub use self::tarball::{Member, check_whole_tar, read_tar, read_tar_file};
pub use self::writer::Tree;
