//! What `docker build`, buildx and buildctl expect of any frontend.

mod build_file;
mod git_url;
mod named_context;
pub mod subrequests;

pub use build_file::{BuildFile, Siblings};
pub use gpufile_oci::{ContextKey, ImageConfig};
pub use named_context::NamedContext;

pub use crate::options::{CacheImport, Options};
