//! dpkg's and apt's rules.

pub mod scripts;
pub mod sources;
mod version;

pub use self::version::compare;
