//! Reads and writes a lock's text, and tells a lock that is damaged from one that needs a newer gpufile.

use serde::Deserialize;

use super::Lock;
use super::v1::{self, FORMAT, REVISION, Written};
use crate::diagnostic::Diagnostic;
use crate::limits::{TooMany, abridged, at_most};

pub const MAX_BYTES: usize = 16 << 20;

const RESTORE: &str = "restore it, or delete it and run `gpufile lock`";
const UPDATE: &str = "update the `# syntax=` image or the `gpufile` command";

/// Each has the name of the lock, and what is the matter with it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LockError {
    #[error("{}", abridged(format!("{name} {why}; {RESTORE}")))]
    Damaged { name: String, why: String },
    #[error("{}", abridged(format!("{name} {why}; {UPDATE}")))]
    Newer { name: String, why: String },
    #[error("{name} has {excess}; lock fewer builds, or split the build file")]
    TooLarge { name: String, excess: TooMany },
    #[error("{}; take one side whole, then run `gpufile lock`", conflict.describe(name))]
    Unmerged { name: String, conflict: Diagnostic },
}

/// All that a lock from a newer gpufile is sure to have.
#[derive(Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    revision: u32,
}

impl Lock {
    pub fn parse(name: &str, data: &[u8]) -> Result<Self, LockError> {
        let unusable = |why: &str| LockError::Damaged { name: name.into(), why: why.into() };
        let damaged = |why: String| unusable(&format!("is damaged ({why})"));
        let newer = |why| LockError::Newer { name: name.into(), why };
        let too_large = |excess| LockError::TooLarge { name: name.into(), excess };

        at_most(MAX_BYTES, data.len(), "bytes").map_err(too_large)?;
        let text = std::str::from_utf8(data).map_err(|_| unusable("is not UTF-8 text"))?;
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Err(unusable("is empty, as it is after a shell has redirected output into it"));
        }
        if let Some(conflict) = Diagnostic::of_merge(text) {
            return Err(LockError::Unmerged { name: name.into(), conflict });
        }

        // This reads all of the text, so broken syntax is damage even after an unknown member.
        let header: Header = serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
        if header.format < FORMAT {
            return Err(damaged(format!("there is no format {}", header.format)));
        }
        for (kind, found, known) in
            [("format", header.format, FORMAT), ("revision", header.revision, REVISION)]
        {
            if found > known {
                return Err(newer(format!(
                    "has {kind} {found}, from a newer gpufile; this one reads up to {known}"
                )));
            }
        }

        let file: v1::File = serde_json::from_str(text).map_err(|error| match unknown_word(&error) {
            Some(word) => {
                newer(format!("has `{word}` at line {} and so needs a newer gpufile", error.line()))
            }
            None => damaged(error.to_string()),
        })?;
        let lock: Self = file.read().map_err(damaged)?;
        lock.check_limits().map_err(too_large)?;
        lock.validate().map_err(damaged)?;
        Ok(lock)
    }

    /// The same lock always gives the same text.
    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(&v1::File::of(self)).expect("a lock has only text keys") + "\n"
    }
}

/// The member or variant that the format lacks, if that is the error. serde tells it only in words.
fn unknown_word(error: &serde_json::Error) -> Option<String> {
    let message = error.to_string();
    let rest = message.strip_prefix("unknown field `").or(message.strip_prefix("unknown variant `"))?;
    Some(rest.split('`').next()?.escape_debug().to_string())
}
