//! What the base's own rpm is asked to do.

use crate::distro::receipt::{Moment, Scriptlet};
use crate::distro::{Receipt, Registration};
use crate::shell::Script;
use crate::steps::paths::IN_IMAGE_TEMPORARY;

fn start() -> Script {
    let mut script = Script::new();
    // Old rpm closes every possible descriptor before each script, and some hosts allow a billion.
    script.code(r#"[ "$(ulimit -n)" -le 1024 ] || ulimit -S -n 1024"#);
    script
}

/// Signatures were checked when the files were chosen, and their checksums just now.
pub fn install(files: &[String], remove: &[String]) -> Script {
    let mut script = start();
    if !files.is_empty() {
        let command = ["rpm", "--upgrade", "--verbose", "--oldpackage", "--nosignature"];
        script.run(command.into_iter().chain(files.iter().map(String::as_str)));
    }
    if !remove.is_empty() {
        script.run(["rpm", "--erase", "--nodeps", "--"].into_iter().chain(remove.iter().map(String::as_str)));
    }
    script
}

pub fn register(packages: &[Registration]) -> Script {
    let mut script = start();
    // The digests cover payloads, which these packages no longer have.
    let command = ["rpm", "--install", "--justdb", "--nodigest", "--nosignature", "--ignoresize"];
    script.run(command.into_iter().chain(packages.iter().map(|package| package.hollow.as_str())));
    script.run(["export", &format!("TMPDIR={IN_IMAGE_TEMPORARY}")]).code("scriptlet=$TMPDIR/scriptlet");
    let receipts = || packages.iter().map(|package| &package.receipt);
    receipts().for_each(|receipt| run_scriptlets(&mut script, receipt, Moment::BeforeAll));
    for receipt in receipts() {
        run_scriptlets(&mut script, receipt, Moment::Before);
        receipt.set_owners(&mut script);
        run_scriptlets(&mut script, receipt, Moment::After);
    }
    receipts().for_each(|receipt| run_scriptlets(&mut script, receipt, Moment::AfterAll));
    script
}

/// As in rpm, a script gets the number of installed copies, and only one that runs before the files
/// can stop the install.
fn run_scriptlets(script: &mut Script, receipt: &Receipt, now: Moment) {
    for Scriptlet { interpreter, body, .. } in
        receipt.scriptlets.iter().filter(|scriptlet| scriptlet.moment == now)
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
            receipt.prefixes.iter().enumerate().map(|(n, prefix)| format!("RPM_INSTALL_PREFIX{n}={prefix}"));
        let first = receipt.prefixes.first().map(|prefix| format!("RPM_INSTALL_PREFIX={prefix}"));
        let command = ["env".to_owned()].into_iter().chain(first).chain(numbered);
        script.run_then(["printf", "%s", body], r#"> "$scriptlet""#).code("{");
        if interpreter == &["<lua>"] {
            script.run_then(command, r#"rpm --eval "%{lua: arg = {'<lua>', 1}; dofile('$scriptlet')}""#);
        } else {
            script.run_then(
                command.chain(interpreter.iter().cloned()),
                if body.is_empty() { "" } else { r#""$scriptlet" 1"# },
            );
        }
        script.code(match now {
            Moment::BeforeAll | Moment::Before => "}",
            _ => "} || echo 'warning: a script of a package failed' >&2",
        });
    }
}
