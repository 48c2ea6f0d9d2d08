//! `lock`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gpufile_model::dockerfile::RECIPE_FILE;
use gpufile_model::frontend_request::FrontendRequest;
use gpufile_model::lock;
use gpufile_model::lock::{Lock, Part, Update};

use crate::build_flags::{BuildFlags, read_lock};
use crate::buildx::{Buildx, SYNTAX_ARGUMENT};
use crate::project::{Project, projects};
use crate::writing::{Turn, folder_of, replace};

const MAX_ATTEMPTS: usize = 10;

#[derive(clap::Args)]
pub struct LockArgs {
    /// A recipe, a Dockerfile, or a compose or bake file
    #[arg(default_value = RECIPE_FILE)]
    file: PathBuf,
    /// Let pins move: all, or those of a component, `base`, `packages` or `toolchain`
    #[arg(long, value_name = "COMPONENT", num_args = 0..=1, default_missing_value = "all", value_parser = read_update)]
    update: Vec<Update>,
    #[command(flatten)]
    flags: BuildFlags,
    #[command(flatten)]
    buildx: Buildx,
}

fn read_update(text: &str) -> Result<Update, String> {
    if text == "all" {
        return Ok(Update::everything());
    }
    let hint = if Path::new(text).is_file() { ". Name the file before `--update`" } else { "" };
    text.split(',').map(str::parse::<Part>).collect::<Result<_, _>>().map(Update).map_err(|why| why + hint)
}

impl LockArgs {
    pub fn run(&self) -> Result<()> {
        let update = Update(self.update.iter().flat_map(|update| update.0.clone()).collect());
        let mut printed = Ok(());
        for project in projects(&self.file, &self.flags)? {
            let report = self.lock(&project, &update)?;
            // A reader that has gone keeps no lock from being written.
            printed = printed.and_then(|()| stdout().write_all(report.as_bytes()));
            warn_if_unread(&project);
        }
        Ok(printed?)
    }

    /// The builder adds to the locks that it finds, so its answer holds only while those stay as they were.
    fn lock(&self, project: &Project, update: &Update) -> Result<String> {
        let file = &project.invocation.file;
        let frontend_request = FrontendRequest::Lock { builds: project.builds(), update: update.clone() };
        let own_locks = [&file.to_string_lossy(), RECIPE_FILE].map(lock::file_name);
        let on_disk = |name: &String| fs::read(file.with_file_name(name)).ok();
        let mut turn = None;
        for _ in 0..MAX_ATTEMPTS {
            let before: BTreeMap<_, _> = own_locks.iter().map(|name| (name, on_disk(name))).collect();
            let texts: BTreeMap<String, String> = self.buildx.ask(&frontend_request, &project.invocation)?;
            for name in texts.keys() {
                ensure!(
                    own_locks.contains(name),
                    "the builder answered with `{name}`, which is not this file's lock"
                );
            }
            // Taken late, so that unrelated commands overlap; and kept, so that rivals go one by one.
            turn.get_or_insert_with(|| Turn::wait_for(folder_of(file)));
            match texts.keys().find(|name| before[name] != on_disk(name)) {
                Some(name) => eprintln!("{name} has changed meanwhile; locking again"),
                None => return texts.iter().map(|(name, text)| write(file, name, text)).collect(),
            }
        }
        bail!("something else keeps changing the lock of {}; try again when it has finished", file.display())
    }
}

/// Returns what to tell the user.
fn write(build_file: &Path, name: &str, text: &str) -> Result<String> {
    let path = build_file.with_file_name(name);
    let (old, new) = (read_lock(build_file, name)?, Lock::parse(name, text.as_bytes())?);
    if old.as_ref() == Some(&new) {
        return Ok(format!("{}: nothing moved\n", path.display()));
    }
    replace(&path, text)?;
    let mut lines = lock::changes(&old.unwrap_or_default(), &new);
    lines.push(format!("wrote {}\n", path.display()));
    Ok(lines.join("\n"))
}

/// A build that never starts gpufile cannot be told about the lock.
fn warn_if_unread(Project { invocation, .. }: &Project) {
    if invocation.frontend.is_none() && !invocation.build_args.contains_key(SYNTAX_ARGUMENT) {
        eprintln!(
            "warning: {} has no `# syntax=gpufile`, so only builds with `--build-arg {SYNTAX_ARGUMENT}=gpufile` read its lock",
            invocation.file.display()
        );
    }
}
