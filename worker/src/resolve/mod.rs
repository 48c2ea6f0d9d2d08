//! From a request to every file that its image is made of.
//!
//! [`select`] makes our own choices, from NVIDIA's indexes and the catalog. What only the distro
//! has is then listed by the real apt or dnf, in [`distro`].

mod base_facts;
pub mod distro;
mod fallbacks;
mod needs;
mod packaged;
mod repositories;
pub mod select;
mod setup;
mod source_archive;
pub mod start;
pub mod toolchain;
