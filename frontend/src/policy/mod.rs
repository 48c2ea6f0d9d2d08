//! What the frontend decides between its calls to the daemon. Nothing here reads anything or knows BuildKit.

pub mod agreement;
#[cfg(test)]
mod fixtures;
pub mod locked;
pub mod pinning;
pub mod rebuild;
pub mod staleness;
