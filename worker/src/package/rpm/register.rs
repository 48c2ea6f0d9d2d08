//! Has rpm finish installing packages whose files are in place.

use gpufile_model::package::Family;
use gpufile_model::package::rpm::scripts::start;
use gpufile_model::protocol::paths::IN_IMAGE_TEMPORARY;
use gpufile_model::shell::Script;

use crate::package::manifest::{Registration, Scriptlet, ScriptletKind};
use crate::package::owners;

/// rpm's `%_install_script_path`, which has no `/usr/local`.
const SCRIPT_PATH: &str = "PATH=/sbin:/bin:/usr/sbin:/usr/bin:/usr/X11R6/bin";

pub fn register(packages: &[Registration]) -> Script {
    let mut script = start();
    // The digests cover payloads, which these packages no longer have.
    let command = ["rpm", "--install", "--justdb", "--nodigest", "--nosignature", "--ignoresize"];
    script.run(command.into_iter().chain(packages.iter().map(|package| package.metadata_package.as_str())));
    script.run(["export", &format!("TMPDIR={IN_IMAGE_TEMPORARY}")]).code("scriptlet=$TMPDIR/scriptlet");
    packages.iter().for_each(|package| run_scriptlets(&mut script, package, ScriptletKind::PreTrans));
    for package in packages {
        run_scriptlets(&mut script, package, ScriptletKind::Pre);
        owners::set(&package.manifest.listing, Family::Rpm, &mut script);
        run_scriptlets(&mut script, package, ScriptletKind::Post);
    }
    packages.iter().for_each(|package| run_scriptlets(&mut script, package, ScriptletKind::PostTrans));
    script
}

/// As in rpm, a script gets the number of installed copies, and only one that runs before the files
/// can stop the install.
fn run_scriptlets(script: &mut Script, package: &Registration, now: ScriptletKind) {
    let manifest = &package.manifest.rpm;
    for Scriptlet { interpreter, body, has_macros, is_query_format, .. } in
        manifest.scriptlets.iter().filter(|scriptlet| scriptlet.kind == now)
    {
        let only_program = if body.trim().is_empty() { interpreter.join(" ") } else { String::new() };
        // It runs once, at the end of registration.
        if [body.trim(), &only_program]
            .iter()
            .any(|all| matches!(*all, "/sbin/ldconfig" | "/usr/sbin/ldconfig"))
        {
            continue;
        }
        let numbered =
            manifest.prefixes.iter().enumerate().map(|(n, prefix)| format!("RPM_INSTALL_PREFIX{n}={prefix}"));
        let first = manifest.prefixes.first().map(|prefix| format!("RPM_INSTALL_PREFIX={prefix}"));
        let command = ["env", SCRIPT_PATH].map(String::from).into_iter().chain(first).chain(numbered);
        let writer: &[&str] = if *has_macros { &["rpm", "--eval", body] } else { &["printf", "%s", body] };
        script.run_then(writer, r#"> "$scriptlet""#);
        if *is_query_format {
            script.code(r#"format=$(cat "$scriptlet")"#).run_then(
                ["rpm", "--query", "--nodigest", "--nosignature", "--package", &package.metadata_package],
                r#"--queryformat "$format" > "$scriptlet""#,
            );
        }
        script.code("{");
        if interpreter == &["<lua>"] {
            // Newer rpm gives a macro an `arg` of its own, which the file would not see.
            script.run_then(command, r#"rpm --eval "%{lua: _G.arg = {'<lua>', 1}; dofile('$scriptlet')}""#);
        } else {
            script.run_then(
                command.chain(interpreter.iter().cloned()),
                if body.is_empty() { "" } else { r#""$scriptlet" 1"# },
            );
        }
        script.code(match now {
            ScriptletKind::PreTrans | ScriptletKind::Pre => "}",
            _ => "} || echo 'warning: a script of a package failed' >&2",
        });
    }
}
