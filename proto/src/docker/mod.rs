//! What `docker build`, buildx and buildctl expect of any frontend.

mod build_file;
mod image_config;
mod options;

pub use build_file::BuildFile;
pub use image_config::ImageConfig;
pub use options::{CacheImport, Options};
