//! Gives files to users and groups by name, which a package's script may only just have created.

use std::collections::BTreeMap;

use gpufile_model::package::Family;
use gpufile_model::protocol::normalize::BEFORE;
use gpufile_model::shell::Script;

use crate::fs::{Listed, Owner, Role};

/// Few commands, since they may be emulated, but each well within the kernel's limit on arguments.
const PATHS_AT_ONCE: usize = 200;
const SET_USER: u32 = 0o4000;
const SET_GROUP: u32 = 0o2000;

/// How users and groups differ.
struct Accounts {
    name: fn(&Owner) -> Option<&String>,
    database: &'static str,
    command: &'static str,
    set_id: u32,
    clear_set_id: &'static str,
}

const ACCOUNTS: [Accounts; 2] = [
    Accounts {
        name: |owner| owner.user.as_ref(),
        database: "passwd",
        command: "chown",
        set_id: SET_USER,
        clear_set_id: "u-s",
    },
    Accounts {
        name: |owner| owner.group.as_ref(),
        database: "group",
        command: "chgrp",
        set_id: SET_GROUP,
        clear_set_id: "g-s",
    },
];

/// For a name that the image lacks, dpkg keeps the archive's number. rpm takes root's, and clears
/// the set-id bit.
pub fn set(listing: &[Listed], family: Family, script: &mut Script) {
    let named = listing.iter().filter(|entry| entry.attributes.owner != Owner::default());
    let (links, entries): (Vec<_>, Vec<_>) = named.partition(|entry| matches!(entry.role, Role::HardLink(_)));
    for accounts in &ACCOUNTS {
        for (name, paths) in accounts.by_name(entries.iter().copied()) {
            script.code("if").run_then(["getent", accounts.database, "--", name], ">/dev/null; then");
            for some in paths.chunks(PATHS_AT_ONCE) {
                script.run([accounts.command, "-h", "--", name].iter().chain(some));
            }
            script.code("fi");
        }
    }
    // A change of owner clears set-id bits and capabilities.
    for Listed { path, role, attributes } in &entries {
        let mode = attributes.access.mode;
        if *role == Role::File && mode & (SET_USER | SET_GROUP) != 0 {
            script.run(["chmod", &format!("{mode:o}"), path]);
        }
        if attributes.capabilities.is_some() {
            script.run(["cp", "--attributes-only", "--preserve=xattr", &format!("{BEFORE}{path}"), path]);
        }
    }
    for accounts in ACCOUNTS.iter().filter(|_| family == Family::Rpm) {
        let set_id =
            entries.iter().copied().filter(|entry| entry.attributes.access.mode & accounts.set_id != 0);
        for (name, paths) in accounts.by_name(set_id) {
            script.run_then(["getent", accounts.database, "--", name], ">/dev/null ||");
            script.run(["chmod", accounts.clear_set_id].into_iter().chain(paths));
        }
    }
    // On an overlay filesystem, changing a file parts it from its other names.
    for Listed { path, role, .. } in links {
        let Role::HardLink(original) = role else { continue };
        script.run_then(["test", original, "-ef", path], "||").run(["ln", "-f", original, path]);
    }
}

impl Accounts {
    fn by_name<'a>(&self, entries: impl Iterator<Item = &'a Listed>) -> BTreeMap<&'a str, Vec<&'a str>> {
        let mut paths = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            if let Some(name) = (self.name)(&entry.attributes.owner) {
                paths.entry(name.as_str()).or_default().push(entry.path.as_str());
            }
        }
        paths
    }
}
