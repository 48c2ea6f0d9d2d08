//! Write a BuildKit frontend in Rust.
//!
//! - [`llb`] builds graphs of sources, commands, file actions and merges as immutable values.
//! - [`gateway`] talks to the daemon that started the frontend: it solves graphs, reads their files
//!   and returns the image.
//! - [`docker`] holds the conventions of `docker build`: its options, where the build file is, and
//!   the image configuration.
//!
//! ```
//! use gpufile_llb::llb::{Exec, Image, Mount, Sharing, Step};
//!
//! let platform = "linux/arm64".parse()?;
//! let base = Image::new("docker.io/library/debian:13", &platform).state(Step::named("pull Debian"));
//! let updated = Exec::new(["apt-get", "update"], &platform)
//!     .mount("/var/lib/apt/lists", Mount::cache("apt-arm64", Sharing::Locked))
//!     .run(&base, Step::named("update the index"))
//!     .root();
//! assert_eq!(updated.definition().def.len(), 3);
//! # Ok::<(), gpufile_llb::ParseError>(())
//! ```

#![warn(missing_docs)]

pub mod docker;
mod error;
pub mod gateway;
pub mod llb;
mod options;
mod platform;
mod source_file;

/// BuildKit's own message types for LLB.
pub use buildkit_proto::pb;
pub use gpufile_oci::{Digest, ParseError, Platform};
pub use source_file::{Location, SourceFile};
