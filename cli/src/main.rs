//! The command line. The daemon and our own build steps come in through it too.

mod bake;
mod build_flags;
mod buildx;
mod init;
mod lock;
mod project;
mod recipe_commands;
mod staging;
mod table;
mod tag_commands;
mod vendor;
mod verify;
mod writing;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use gpufile_frontend::gateway;
use gpufile_model::protocol::DOWNLOAD_FAILED;
use gpufile_model::recipe::schema;
use gpufile_worker::{FetchError, steps};

use crate::init::InitArgs;
use crate::recipe_commands::RecipeArgs;

const EXAMPLES: &str = include_str!("examples.txt").trim_ascii_end();

#[derive(Parser)]
#[command(name = "gpufile", version, about, after_help = EXAMPLES)]
enum Command {
    /// Write a starter gpufile.yaml, from an `nvidia/cuda` tag if one is given
    Init(InitArgs),
    /// Report every mistake in a recipe or Dockerfile, with its line, and whether its lock covers it
    Check(RecipeArgs),
    /// Print what a recipe asks for, which images a Dockerfile needs, or what an `nvidia/cuda` tag holds
    Show {
        #[command(flatten)]
        recipe: RecipeArgs,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// List the `nvidia/cuda` tags that can be rebuilt, with their platforms
    Tags {
        /// Part of a tag, or a whole one with `*` and `?` in it
        pattern: Option<String>,
    },
    /// Pin every image and file of a build, through your builder
    Lock(lock::LockArgs),
    /// Save everything that a locked build needs, for an air gap
    Vendor(vendor::VendorArgs),
    /// Check any image's libraries, RDMA modules and CUDA versions, through your builder
    Verify(verify::VerifyArgs),
    /// Print the recipe's JSON Schema, for editors
    Schema,
    /// Serve one build, for the daemon that started this process
    #[command(hide = true)]
    Frontend,
    /// Do the job of a build step. The name is only there to appear in the daemon's errors
    #[command(hide = true)]
    Step { name: String },
    /// Download indexes for the apt that started this process
    #[command(hide = true)]
    AptMethod,
    /// Take the clock out of what this build step has changed
    #[command(hide = true)]
    Normalize,
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    let only_prints =
        matches!(command, Command::Init(_) | Command::Show { .. } | Command::Tags { .. } | Command::Schema);
    let outcome = match command {
        Command::Init(init) => init.run(),
        Command::Check(recipe) => recipe.check(),
        Command::Show { recipe, json } => match tag_commands::named_by(&recipe.file) {
            Some(image) => recipe.flags.arches().and_then(|arches| tag_commands::show(&image, &arches, json)),
            None => recipe.show(json),
        },
        Command::Tags { pattern } => tag_commands::list(pattern.as_deref()),
        Command::Lock(lock) => lock.run(),
        Command::Vendor(vendor) => vendor.run(),
        Command::Verify(verify) => verify.run(),
        Command::Schema => io::stdout().write_all(schema().as_bytes()).map_err(Into::into),
        Command::Frontend => gateway::serve(),
        Command::Step { .. } => steps::run(),
        Command::AptMethod => gpufile_worker::serve_apt(),
        Command::Normalize => steps::normalize::run(),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // A reader such as `head` has seen enough.
    if only_prints && error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("{error:#}");
    if error.is::<FetchError>() { DOWNLOAD_FAILED.into() } else { ExitCode::FAILURE }
}
