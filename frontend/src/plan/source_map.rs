//! Where the parts of a request stand in the build file.

use std::sync::Arc;

use gpufile_llb::{Location, SourceFile};
use gpufile_model::recipe::Lines;
use gpufile_model::request_error::Key;

/// The default locates nothing.
#[derive(Clone, Default)]
pub struct SourceMap {
    file: Option<Arc<SourceFile>>,
    lines: Lines,
}

impl SourceMap {
    pub fn new(file: &Arc<SourceFile>, lines: Lines) -> Self {
        Self { file: Some(Arc::clone(file)), lines }
    }

    pub fn has(&self, key: &Key) -> bool {
        self.lines.contains_key(key)
    }

    pub fn line(&self, key: &Key) -> Option<(&Arc<SourceFile>, u32)> {
        Some((self.file.as_ref()?, *self.lines.get(key)?))
    }

    pub fn location(&self, key: &Key) -> Option<Location> {
        self.line(key).map(|(file, line)| file.line(line))
    }

    /// Two targets of one build can have tasks of one name, but come from different lines.
    pub(super) fn progress_scope(&self) -> String {
        format!("{:?}", self.lines)
    }
}
