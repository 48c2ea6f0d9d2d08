//! Digests, platforms, image names and image configuration.

mod context_key;
mod digest;
mod image_config;
mod image_name;
mod platform;

pub use context_key::ContextKey;
pub use digest::Digest;
pub use image_config::ImageConfig;
pub use image_name::{ImageName, RegistryFolder, RegistryFolderError};
pub use platform::Platform;

/// Text that is not the value it should spell.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct ParseError {
    text: String,
    expected: String,
}

impl ParseError {
    /// `expected` goes on from "is not", as `a version` does.
    pub fn new(text: &str, expected: impl Into<String>) -> Self {
        Self { text: text.to_owned(), expected: expected.into() }
    }
}

/// As the message of a diagnostic.
impl From<ParseError> for String {
    fn from(error: ParseError) -> Self {
        error.to_string()
    }
}
