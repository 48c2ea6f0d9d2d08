//! What the toolchain's apt is told of the base's installed packages.

use anyhow::Result;
use gpufile_model::package::Query;
use itertools::Itertools;

use crate::fs::Root;
use crate::package::deb::{database, list_field};

/// What apt resolves by.
const RESOLVED_BY: [&str; 8] =
    ["Package", "Status", "Version", "Architecture", "Essential", "Important", "Protected", "Provides"];
/// apt takes an installed version for a repository's only if all of these agree, and would otherwise
/// install it again. See its `debListParser::VersionHash` and `SameVersion`.
const COMPARED: [&str; 7] =
    ["Installed-Size", "Depends", "Pre-Depends", "Conflicts", "Breaks", "Replaces", "Multi-Arch"];

/// The base's database, as it will be with our packages in it. Their dependencies are left out,
/// because apt will not start from unmet ones.
pub fn text(query: &Query, base: Root) -> Result<String> {
    let mut status = String::new();
    for stanza in database::stanzas(base)? {
        if !query.remove.iter().any(|name| stanza.get("Package") == Some(name)) {
            let names = RESOLVED_BY.iter().chain(&COMPARED);
            let fields = names.filter_map(|name| Some((name, stanza.get(name)?.replace('\n', " "))));
            status.extend(fields.map(|(name, value)| format!("{name}: {value}\n")));
            status += "\n";
        }
    }
    for record in &query.ours {
        let (name, version, arch) = (&record.name, &record.version, query.arch.deb());
        status += &format!(
            "Package: {name}\nStatus: hold ok installed\nVersion: {version}\nArchitecture: {arch}\n"
        );
        status += &(list_field("Provides", &record.provides) + "\n");
    }
    Ok(status)
}

/// The base's own, and those of which it has packages: a library can only be upgraded for all at once.
pub fn architectures<'a>(query: &Query, status: &'a str) -> Vec<&'a str> {
    let installed = status.lines().filter_map(|line| line.strip_prefix("Architecture: "));
    let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let foreign = installed.filter(is_name).filter(|name| *name != "all");
    [query.arch.deb()].into_iter().chain(foreign).unique().collect()
}
