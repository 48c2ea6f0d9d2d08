//! What the base's own rpm is asked to do.

use crate::shell::Script;

pub fn start() -> Script {
    let mut script = Script::new();
    // Old rpm closes every possible descriptor before each script, and some hosts allow a billion.
    script.code(r#"[ "$(ulimit -n)" -le 1024 ] || ulimit -S -n 1024"#);
    script
}

/// Signatures were checked when the files were chosen, and their checksums just now.
pub fn install(files: &[String], remove: &[String], omits_documentation: bool) -> Script {
    let mut script = start();
    if !files.is_empty() {
        let command = ["rpm", "--upgrade", "--verbose", "--oldpackage", "--nosignature"];
        let command = command.into_iter().chain(omits_documentation.then_some("--excludedocs"));
        script.run(command.chain(files.iter().map(String::as_str)));
    }
    if !remove.is_empty() {
        script.run(["rpm", "--erase", "--nodeps", "--"].into_iter().chain(remove.iter().map(String::as_str)));
    }
    script
}
