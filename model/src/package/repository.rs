//! A vendor's repository, as an image names it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NvidiaRepository {
    /// Over HTTPS, ending in a slash.
    pub url: String,
    /// The name of its signing key's file in that folder, such as `3bf863cc.pub`.
    pub key: String,
    /// The file that names it in the image, such as `/etc/apt/sources.list.d/cuda.list`.
    pub file: String,
}
