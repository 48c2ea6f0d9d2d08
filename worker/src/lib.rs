//! All that runs inside a build step.

mod cuda_home;
mod elf;
mod fetch;
mod fs;
mod holds;
mod own_packages;
mod package;
mod parallel;
mod prebuilt;
mod resolve;
mod sbom;
pub mod steps;
mod verify;

pub use crate::fetch::FetchError;
pub use crate::package::serve_apt;
