//! Why a stack could not be built, and how that is shown.

use std::sync::Arc;

use gpufile_llb::gateway::BuildError;
use gpufile_llb::{Location, SourceFile};
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::protocol::DOWNLOAD_FAILED;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::url::redact;
use itertools::Itertools;

use crate::plan::SourceMap;

pub enum BuildFailure {
    Unresolvable(RequestError),
    Unplannable(RequestError),
    Daemon(BuildError),
}

impl From<BuildError> for BuildFailure {
    fn from(error: BuildError) -> Self {
        Self::Daemon(error)
    }
}

impl BuildFailure {
    /// Whether a newer resolution might not have failed.
    pub fn may_be_stale(&self) -> bool {
        match self {
            Self::Unresolvable(_) => true,
            Self::Unplannable(_) => false,
            Self::Daemon(error) => error.exit_code() == Some(DOWNLOAD_FAILED),
        }
    }

    pub fn unquoted(self) -> BuildError {
        self.quoted(&SourceMap::default())
    }

    pub fn quoted(self, source_map: &SourceMap) -> BuildError {
        match self {
            Self::Unresolvable(problem) | Self::Unplannable(problem) => quote_problem(&problem, source_map),
            Self::Daemon(error) => error,
        }
    }
}

pub fn quote_problem(problem: &RequestError, source_map: &SourceMap) -> BuildError {
    match source_map.line(&problem.key).or(source_map.line(&Key::Base)) {
        Some((file, line)) => {
            quote_diagnostics(&[Diagnostic { line, message: problem.message.clone() }], file)
        }
        None => BuildError::new(&problem.message),
    }
}

pub fn quote_diagnostics(diagnostics: &[Diagnostic], recipe: &Arc<SourceFile>) -> BuildError {
    /// Each quotation carries the whole file.
    const MAX_QUOTED: usize = 3;
    let error =
        BuildError::new(diagnostics.iter().map(|diagnostic| diagnostic.describe(&recipe.name)).join("\n"));
    let data = redact(&String::from_utf8_lossy(&recipe.data)).into_bytes();
    let recipe = Arc::new(SourceFile { name: recipe.name.clone(), data });
    diagnostics
        .iter()
        .take(MAX_QUOTED)
        .fold(error, |error, diagnostic| error.at(&recipe.line(diagnostic.line)))
}

pub fn with_location(error: BuildError, location: Option<&Location>) -> BuildError {
    match location {
        Some(location) => error.at(location),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_or_a_failed_download_may_be_stale() {
        let exited = |code: u8| BuildFailure::from(BuildError::new(format!("exit code: {code}")));
        assert!(exited(DOWNLOAD_FAILED).may_be_stale());
        assert!(!exited(1).may_be_stale());
        assert!(BuildFailure::Unresolvable(RequestError::new(Key::Base, "no")).may_be_stale());
        assert!(!BuildFailure::Unplannable(RequestError::new(Key::Base, "no")).may_be_stale());
    }
}
