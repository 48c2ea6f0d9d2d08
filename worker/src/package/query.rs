//! Questions for the real apt or dnf. They only list files; nothing is installed.

use std::fmt;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitStatus};

use gpufile_model::package::PackageFile;
use gpufile_model::url::redact;
use serde::Deserialize;

pub const CERTIFICATES: &str = "/tmp/certificates.pem";
/// What the toolchain's rpm says whenever it opens a Berkeley database, which it only has to read.
const READING_BERKELEY: &str =
    "warning: Found bdb_ro Packages database while attempting sqlite backend: using bdb_ro backend.";

/// The files that grant an install request, or the package manager's reason why none do.
pub type Solution = Result<Vec<PackageFile>, String>;

pub struct Listing {
    /// One for each install request.
    pub answers: Vec<Solution>,
    pub passed_over: Vec<PassedOver>,
}

/// One of the base's repositories that was left out, because it has a fault that will not pass.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct PassedOver {
    /// As the user would know it: its address or id, and the file that names it. It has no login.
    pub repository: String,
    pub fault: String,
    /// What would make it usable.
    pub remedy: String,
    /// Whether it is on a server, and so can change while the base stays the same.
    pub is_remote: bool,
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the base's repository {} is passed over: {}; {}", self.repository, self.fault, self.remedy)
    }
}

/// Passes a package manager's output on to the log, less the logins in any address that it prints.
/// Returns that text too.
pub fn run_logged(mut command: Command) -> io::Result<(ExitStatus, String)> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // It holds the pipe's writing ends open.
    drop(command);
    let mut printed = String::new();
    for line in BufReader::new(reader).split(b'\n') {
        let line = redact(&String::from_utf8_lossy(&line?));
        if line != READING_BERKELEY {
            eprintln!("{line}");
            printed.extend([&line, "\n"]);
        }
    }
    Ok((child.wait()?, printed))
}
