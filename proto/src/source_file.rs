use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::pb;

/// An error carries a copy for each line that it quotes, and the daemon drops a message over 4 MiB.
const MAX_QUOTED_BYTES: usize = 512 << 10;

/// A build file, as clients quote it beside errors and warnings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    /// The name that the user knows it by.
    pub name: String,
    /// Its contents.
    pub data: Vec<u8>,
}

impl SourceFile {
    /// One line of this file, counted from 1.
    pub fn line(self: &Arc<Self>, line: u32) -> Location {
        Location { file: Arc::clone(self), line }
    }

    pub(crate) fn info(&self) -> pb::SourceInfo {
        pb::SourceInfo { filename: self.name.clone(), data: self.quotable().to_vec(), ..Default::default() }
    }

    pub(crate) fn info_json(&self) -> Value {
        json!({ "filename": self.name, "data": STANDARD.encode(self.quotable()) })
    }

    /// Clients name a line that is past the end without quoting it.
    fn quotable(&self) -> &[u8] {
        &self.data[..self.data.len().min(MAX_QUOTED_BYTES)]
    }
}

/// A line of a build file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub(crate) file: Arc<SourceFile>,
    pub(crate) line: u32,
}

impl Location {
    pub(crate) fn ranges(&self) -> Vec<pb::Range> {
        let position = pb::Position { line: self.line.cast_signed(), character: 0 };
        vec![pb::Range { start: Some(position), end: Some(position) }]
    }

    pub(crate) fn ranges_json(&self) -> Value {
        json!([{ "start": { "line": self.line }, "end": { "line": self.line } }])
    }
}
