//! What the base's own apt and dpkg are asked to do.

use crate::distro::{Family, Registration, owners};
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

fn start() -> Script {
    let mut script = Script::new();
    script.code("export DEBIAN_FRONTEND=noninteractive");
    script
}

fn dpkg(script: &mut Script, action: &[&str], operands: impl IntoIterator<Item = String>) {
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

pub fn register(packages: &[Registration]) -> Script {
    let mut script = start();
    let mut round: Vec<&Registration> = Vec::new();
    for package in packages {
        if round.iter().any(|earlier| package.receipt.dpkg.needs_first.contains(&earlier.name)) {
            register_together(&std::mem::take(&mut round), &mut script);
        }
        round.push(package);
    }
    register_together(&round, &mut script);
    script
}

fn register_together(packages: &[&Registration], script: &mut Script) {
    let own_files = packages.iter().flat_map(|package| &package.receipt.dpkg.own_files);
    let quoted = |path: &str| {
        path.chars()
            .flat_map(|c| r"*?[\".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    let included = own_files.map(|path| format!("--path-include={}", quoted(path)));
    let hollow = packages.iter().map(|package| package.hollow.clone());
    dpkg(script, &["--unpack", "--no-triggers", "--path-exclude=*"], included.chain(hollow));
    for Registration { name, receipt, .. } in packages {
        if receipt.dpkg.may_divert {
            // Its file has taken the place of the one that the script meant to move aside.
            let refusal = format!(
                "{name} diverts a path that it installs itself, which gpufile cannot do; install it in a RUN step"
            );
            script
                .code("if")
                .run_then(["dpkg-query", "--listfiles", name], "| grep '^package diverts others' >&2; then");
            script.run_then(["echo", &refusal], ">&2; exit 1; fi");
        }
        owners::set(&receipt.listing, Family::Deb, script);
    }
    dpkg(script, &["--configure", "--pending"], []);
}
