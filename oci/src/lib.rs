//! Digests, platforms, image names and image configuration.

mod context_key;
mod digest;
mod image_config;
mod image_name;
mod platform;

pub use context_key::ContextKey;
pub use digest::Digest;
pub use image_config::ImageConfig;
pub use image_name::{DOCKER_HUB, ImageName, is_path_part, is_registry};
pub use platform::Platform;

/// Text that is not the value it should spell.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
}

impl ParseError {
    fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.to_owned(), expected }
    }
}
