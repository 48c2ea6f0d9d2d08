//! gpufile's values and pure rules: a recipe becomes a request, and a request a resolution.
//! Nothing here uses the network, starts a process or makes LLB.

pub mod arch;
pub mod armour;
pub mod catalog;
pub mod checks;
pub mod compiled;
pub mod component;
pub mod diagnostic;
pub mod dockerfile;
pub mod download;
pub mod fingerprint;
pub mod flavor;
pub mod frontend_request;
#[cfg(test)]
mod generated_tests;
pub mod holds;
pub mod layout;
pub mod limits;
pub mod lists;
pub mod lock;
pub mod nvidia;
pub mod package;
pub mod packaging;
pub mod pinned_image;
pub mod protocol;
pub mod recipe;
pub mod request;
pub mod request_error;
pub mod resolution;
pub mod resolve;
pub mod secret;
pub mod shell;
pub mod site;
pub mod tags;
pub mod template;
pub mod timestamp;
pub mod toolkit;
pub mod url;
pub mod version;
