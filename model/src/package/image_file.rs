//! Small files that we write into an image ourselves.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImageFile {
    pub path: String,
    pub mode: u32,
    pub contents: FileContents,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileContents {
    Text(String),
    Base64(String),
    /// In older locks, dnf's excludes. It is not written, since the holds have taken its place.
    Appended(String),
    /// A repaired file that holds a login, which only the step that repairs may see.
    Withheld,
}

impl ImageFile {
    pub fn new(path: impl Into<String>, contents: FileContents) -> Self {
        Self { path: path.into(), mode: 0o644, contents }
    }

    pub fn text(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(path, FileContents::Text(text.into()))
    }

    /// The command that puts it in place, from a copy of its bytes at `source`.
    pub fn install_command(&self, source: &str) -> [String; 6] {
        ["install", "-D", "-m", &format!("{:o}", self.mode), source, &self.path].map(str::to_owned)
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(match &self.contents {
            FileContents::Text(text) | FileContents::Appended(text) => text.clone().into_bytes(),
            FileContents::Base64(encoded) => STANDARD.decode(encoded)?,
            FileContents::Withheld => anyhow::bail!("the text of {} is withheld", self.path),
        })
    }
}
