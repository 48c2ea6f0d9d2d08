//! The parts of the script that registers packages. It is written in a build step, so no plan holds it.

use std::collections::BTreeMap;

use gpufile_model::package::Family;
use gpufile_model::protocol::normalize;
use gpufile_model::toolkit;
use itertools::{Itertools, iproduct};

use super::shellcheck;
use crate::fs::{Attributes, Listed, Owner, Role};
use crate::package::manifest::{ForDpkg, ForRpm, Scriptlet, ScriptletKind};
use crate::package::{Manifest, Registration, register};

/// A package that needs all that a script can do for one.
fn demanding_package(name: &str) -> Registration {
    let attributes = Attributes {
        owner: Owner { user: Some("user".into()), group: Some("group".into()) },
        capabilities: Some("cap_net_raw=p".into()),
        ..Attributes::root(0o6755)
    };
    let listing =
        [("/opt/it's a file", Role::File), ("/opt/link", Role::HardLink("/opt/it's a file".into()))]
            .map(|(path, role)| Listed { path: path.into(), role, attributes: attributes.clone() });
    let kinds = iproduct!(
        [ScriptletKind::Pre, ScriptletKind::Post],
        ["/bin/sh", "<lua>"],
        ["", "echo $1"],
        [false, true]
    );
    let scriptlets = kinds.map(|(kind, interpreter, body, is_expanded)| Scriptlet {
        kind,
        interpreter: vec![interpreter.into()],
        body: body.into(),
        has_macros: is_expanded,
        is_query_format: is_expanded,
    });
    let manifest = Manifest {
        listing: listing.into(),
        dpkg: ForDpkg {
            own_files: vec!["/etc/a*.conf".into()],
            pre_depends: vec!["first".into()],
            replaces: Vec::new(),
            may_divert: true,
        },
        rpm: ForRpm {
            scriptlets: scriptlets.collect(),
            prefixes: vec!["/opt".into()],
            configuration: BTreeMap::new(),
        },
    };
    Registration { name: name.into(), metadata_package: format!("/files/{name}"), manifest }
}

#[test]
fn installing_and_registering_pass_shellcheck() {
    let packages = ["first", "second"].map(demanding_package);
    let home = "/usr/local/cuda-12.4";
    let scripts = [Family::Deb, Family::Rpm].map(|family| {
        let parts = [
            family.install(&["/files/new".into()], &["old".into()], true),
            toolkit::merge_into(home),
            register(family, &packages),
            toolkit::lead(home),
        ];
        normalize::script(parts.iter().join(""))
    });
    shellcheck::assert_clean(scripts);
}
