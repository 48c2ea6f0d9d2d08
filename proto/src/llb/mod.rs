//! LLB, BuildKit's build graph. A [`State`] is a filesystem; operations make new states from old ones.

mod definition;
mod encode;
mod exec;
mod file;
mod source;
mod state;

pub use definition::ImportError;
pub use exec::{CacheKey, Exec, ExecOutputs, ExecSettings, Mount, Network, Sharing};
pub use file::FileAction;
pub use source::{Image, Local, ResolveMode, Source};
pub use state::{State, Step};
