//! Filesystem trees: reading a base's, and writing a layer's without ever leaving it.

mod decompress;
mod layout;
mod links;
mod writer;

pub use decompress::decompress;
pub use layout::{Layout, PathFilter};
pub use links::{Root, under};
pub use writer::{Access, Attributes, Kind, Listed, Role, Tree, set_time};
