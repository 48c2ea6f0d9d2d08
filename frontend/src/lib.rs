//! The process that the daemon starts: it plans LLB, and has the daemon solve it.

pub mod gateway;
pub mod plan;
mod policy;
