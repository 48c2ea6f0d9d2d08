//! The lab, and the tasks that `cargo xtask` runs.

pub mod checks;
pub mod host;
pub mod lab;
pub mod process;
