//! The lab, and the tasks that `cargo xtask` runs.

#[cfg(test)]
mod architecture;
pub mod bench;
pub mod checks;
pub mod demo;
pub mod dist;
pub mod host;
pub mod lab;
pub mod live;
pub mod process;
pub mod project;
