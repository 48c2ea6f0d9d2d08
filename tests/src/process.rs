//! Running programs whose failure is an error.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs a [`Command`] to its end, and fails unless it succeeds.
pub trait Run {
    /// Lets the output through.
    fn run(&mut self) -> Result<()>;

    /// Returns standard output. Standard error is shown only as part of a failure.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start `{}`", describe(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", describe(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot start `{}`", describe(self)))?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{}` failed ({})\n{stderr}", describe(self), output.status);
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
