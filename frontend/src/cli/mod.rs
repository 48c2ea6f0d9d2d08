//! The command line. The daemon and our own build steps come in through it too.

mod recipe_commands;

use std::process::ExitCode;

use clap::Parser;
use recipe_commands::RecipeArgs;

use crate::fetch::FetchError;
use crate::steps::{self, DOWNLOAD_FAILED};

const EXAMPLES: &str = "\
Builds need only the frontend image, not this command:
  docker buildx build -f gpufile.yaml --platform linux/amd64,linux/ppc64le -t NAME --push .

Examples:
  gpufile check gpufile.yaml
  gpufile show gpufile.yaml --target devel --build-arg CUDA=12.4 --json";

#[derive(Parser)]
#[command(name = "gpufile", version, about, after_help = EXAMPLES)]
enum Command {
    /// Report every mistake in a recipe, with its line
    Check(RecipeArgs),
    /// Print what a recipe asks for, after arguments and targets
    Show {
        #[command(flatten)]
        recipe: RecipeArgs,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Serve one build, for the daemon that started this process
    #[command(hide = true)]
    Frontend,
    /// Do the job of a build step. The name is only there to appear in the daemon's errors
    #[command(hide = true)]
    Step { name: String },
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check(recipe) => recipe.check(),
        Command::Show { recipe, json } => recipe.show(json),
        Command::Frontend => crate::gateway::serve(),
        Command::Step { .. } => steps::run(),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("{error:#}");
    if error.is::<FetchError>() { DOWNLOAD_FAILED.into() } else { ExitCode::FAILURE }
}
