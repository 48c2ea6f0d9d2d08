//! What `docker build`, buildx and buildctl expect of any frontend.

mod build_file;
mod context_key;
mod exec_settings;
mod git_url;
mod image_config;
mod named_context;
mod options;
pub mod subrequests;

pub use build_file::{BuildFile, Siblings};
pub use context_key::ContextKey;
pub use image_config::ImageConfig;
pub use named_context::NamedContext;
pub use options::{CacheImport, Options};
