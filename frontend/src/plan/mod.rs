//! From a resolution to LLB and an image configuration. Nothing here reads or evaluates anything.

mod asked;
mod compile;
mod config;
mod cuda;
mod depth;
mod image;
mod install;
mod layers;
mod mount;
mod nvidia;
mod online;
mod package;
mod planner;
mod repair;
mod resolving;
mod sbom;
mod source_map;
#[cfg(test)]
mod tests;
mod vendored;
mod verify;

pub use self::config::starting_config;
pub use self::image::{Plan, image};
pub use self::nvidia::binary_layers;
pub use self::online::all_downloads;
pub use self::planner::{Daemon, Planner, Task};
pub use self::repair::repaired_base;
pub use self::resolving::{dnf, list_distro, list_toolchain, select};
pub use self::sbom::sbom;
pub use self::source_map::SourceMap;
pub use self::vendored::{VENDOR_CONTEXT, VENDOR_FILES, VENDOR_NOTE};
pub use self::verify::check_image;
