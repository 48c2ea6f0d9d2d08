//! NVIDIA's `nvidia/cuda` tags, so that a deleted one can be built again.

mod rebuild;

pub use rebuild::{Extraction, LooseFile, Rebuild, VendorRepository};
