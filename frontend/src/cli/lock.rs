//! `lock`.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{Write, stdout};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};

use super::build_flags::{BuildFlags, read_lock};
use super::buildx::Buildx;
use super::project::projects;
use crate::dockerfile::RECIPE_FILE;
use crate::errand::Errand;
use crate::lock::{self, Lock, Part, Update};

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
        for project in projects(&self.file, &self.flags)? {
            let errand = Errand::Lock { builds: project.builds(), update: update.clone() };
            let texts: BTreeMap<String, String> = self.buildx.ask(&errand, &project.occasion)?;
            let own_locks = [&project.occasion.file.to_string_lossy(), RECIPE_FILE].map(lock::file_name);
            for (name, text) in texts {
                ensure!(
                    own_locks.contains(&name),
                    "the builder answered with `{name}`, which is not this file's lock"
                );
                let path = project.occasion.file.with_file_name(&name);
                let (old, new) = (
                    read_lock(&project.occasion.file, &name)?,
                    Lock::parse(&name, text.as_bytes()).map_err(Error::msg)?,
                );
                if old.as_ref() == Some(&new) {
                    writeln!(stdout(), "{}: nothing moved", path.display())?;
                    continue;
                }
                replace(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
                let changes: String = lock::changes(&old.unwrap_or_default(), &new)
                    .iter()
                    .map(|line| format!("{line}\n"))
                    .collect();
                writeln!(stdout(), "{changes}wrote {}", path.display())?;
            }
        }
        Ok(())
    }
}

/// At every moment the path holds either all of the old text or all of the new.
fn replace(path: &Path, text: &str) -> Result<()> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it is no file")?)?;
    file.write_all(text.as_bytes())?;
    file.as_file()
        .set_permissions(path.metadata().map_or(Permissions::from_mode(0o644), |old| old.permissions()))?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
