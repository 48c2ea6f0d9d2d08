//! Why a stack could not be built, and how that is shown.

use std::sync::Arc;

use gpufile_llb::SourceFile;
use gpufile_llb::gateway::BuildError;
use gpufile_model::diagnostic::Mistake;
use gpufile_model::problem::{Key, Problem};
use gpufile_model::protocol::DOWNLOAD_FAILED;
use gpufile_model::url::without_logins;
use itertools::Itertools;

use crate::plan::Builder;

pub enum Failure {
    Unresolvable(Problem),
    Unplannable(Problem),
    Daemon(BuildError),
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        Self::Daemon(error)
    }
}

impl Failure {
    pub fn may_be_stale(&self) -> bool {
        match self {
            Self::Unresolvable(_) => true,
            Self::Unplannable(_) => false,
            Self::Daemon(error) => error.exit_code() == Some(DOWNLOAD_FAILED),
        }
    }

    pub fn quoted(self, builder: &Builder) -> BuildError {
        match self {
            Self::Unresolvable(problem) | Self::Unplannable(problem) => quote_problem(&problem, builder),
            Self::Daemon(error) => error,
        }
    }
}

pub fn quote_problem(problem: &Problem, builder: &Builder) -> BuildError {
    match builder.lines.get(&problem.key).or(builder.lines.get(&Key::Base)) {
        Some(&line) => quote_mistakes(&[Mistake { line, message: problem.message.clone() }], &builder.recipe),
        None => BuildError::new(&problem.message),
    }
}

pub fn quote_mistakes(mistakes: &[Mistake], recipe: &Arc<SourceFile>) -> BuildError {
    /// Each quotation carries the whole file.
    const MAX_QUOTED: usize = 3;
    let error = BuildError::new(mistakes.iter().map(|mistake| mistake.describe(&recipe.name)).join("\n"));
    let data = without_logins(&String::from_utf8_lossy(&recipe.data)).into_bytes();
    let recipe = Arc::new(SourceFile { name: recipe.name.clone(), data });
    mistakes.iter().take(MAX_QUOTED).fold(error, |error, mistake| error.at(&recipe.line(mistake.line)))
}
