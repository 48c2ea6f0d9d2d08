//! What the base's own apt and dpkg are asked to do.

use crate::shell::Script;

/// The layer is only kept if the step succeeds, so syncing is wasted; and a log would hold the time.
const DPKG_OPTIONS: [&str; 3] = ["--force-unsafe-io", "--force-confold", "--log=/dev/null"];
const OFFLINE_APT: [&str; 8] = [
    "Dir::Etc::SourceList=/dev/null",
    "Dir::Etc::SourceParts=/dev/null",
    "Dir::Cache::pkgcache=",
    "Dir::Cache::srcpkgcache=",
    "Dir::Log::History=",
    "Dir::Log::Planner=",
    "Dir::Log::Terminal=",
    "Dpkg::Use-Pty=false",
];

pub fn start() -> Script {
    let mut script = Script::new();
    script.code("export DEBIAN_FRONTEND=noninteractive");
    script
}

pub fn dpkg(script: &mut Script, action: &[&str], operands: impl IntoIterator<Item = String>) {
    let words = ["dpkg"].iter().chain(&DPKG_OPTIONS).chain(action).map(|&word| word.to_owned());
    script.run(words.chain(operands));
}

/// apt rather than dpkg, because it knows the order that `Pre-Depends` asks for.
pub fn install(files: &[String], remove: &[String]) -> Script {
    let mut script = start();
    if !files.is_empty() {
        let command =
            ["apt-get", "install", "--yes", "--no-install-recommends", "--no-remove", "--allow-downgrades"];
        let options = OFFLINE_APT.map(|option| format!("-o{option}"));
        let dpkg_options = DPKG_OPTIONS.map(|option| format!("-oDPkg::Options::={option}"));
        script.code(r#"if dpkg --compare-versions "$(dpkg-query -W -f '${Version}' apt)" ge 1.1; then"#);
        script.run([&command.map(String::from)[..], &options, &dpkg_options, files].concat());
        // Older apt takes no files. A second pass installs what had to wait for the first.
        script.code("else");
        let install = ["dpkg", "--install"]
            .iter()
            .chain(&DPKG_OPTIONS)
            .copied()
            .chain(files.iter().map(String::as_str));
        script.run_then(install.clone(), "||").run(install).code("fi");
    }
    if !remove.is_empty() {
        dpkg(&mut script, &["--purge", "--force-depends", "--force-hold", "--"], remove.iter().cloned());
    }
    script
}
