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

pub use decompress::decompress;
pub use entry::{Access, Attributes, Kind, Listed, Owner, Role, absolute};
pub use filters::PathFilter;
pub use layout::Layout;
pub use limits::{Allowance, MAX_ENTRIES, MAX_METADATA_BYTES, MAX_NAME_BYTES};
pub use links::{Root, under};
pub use metadata::set_time;
pub use tarball::{Member, check_whole_tar, read_tar};
pub use writer::Tree;
