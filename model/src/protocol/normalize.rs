//! How a step that runs as the target has our binary take the clock out of its layer.

use super::paths::IN_IMAGE_TEMPORARY;
use crate::shell::Script;

/// What stands in for "now": 2000-01-01. To rpm a zero means "unset", and zip files start in 1980.
pub const FIXED_TIME: u32 = 946_684_800;
pub const BINARY: &str = "/.gpufile/gpufile";
/// The image as it was when the step began.
pub const BEFORE: &str = "/.gpufile/before";

const CANNOT_NORMALIZE: &str = "warning: this layer is not reproducible, because BuildKit's built-in emulator \
    cannot start a native program; register QEMU with binfmt_misc on the builder's machine";

pub fn start_mark() -> String {
    format!("{IN_IMAGE_TEMPORARY}/started")
}

/// A script that does `work`, and then normalizes what that changed.
pub fn script(work: impl std::fmt::Display) -> String {
    let mut start = Script::new();
    start.run(["touch", &start_mark()]);
    // For the tools that listen. Python would also leave bytecode of whatever a package's script imports.
    start.run(["export", &format!("SOURCE_DATE_EPOCH={FIXED_TIME}")]);
    start.code("export PYTHONDONTWRITEBYTECODE=1 PYTHONHASHSEED=0 PERL_HASH_SEED=0");
    let mut end = Script::new();
    end.code("if").run_then([BINARY, "--version"], ">/dev/null 2>&1; then").run([BINARY, "normalize"]);
    end.code("else").run_then(["echo", CANNOT_NORMALIZE], ">&2").code("fi");
    format!("{start}{work}{end}")
}
