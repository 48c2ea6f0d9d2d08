//! What `docker build`, buildx and buildctl expect of any frontend.

mod build_file;
mod context_key;
mod image_config;
mod options;
pub mod subrequests;

pub use build_file::BuildFile;
pub use context_key::ContextKey;
pub use image_config::ImageConfig;
pub use options::{CacheImport, Options};
