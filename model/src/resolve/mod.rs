//! The choices that resolving makes from indexes which are already read.

pub mod agreement;
pub mod choice;
pub mod closure;
pub mod consensus;
pub mod libraries;
mod start;
#[cfg(test)]
mod tests;

pub use self::start::BaseState;
