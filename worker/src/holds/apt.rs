//! The rules as apt's pins. Unlike dpkg's holds, those give way to a version that the command names.

use gpufile_model::holds::{Rule, Verb};
use gpufile_model::package::ImageFile;
use itertools::Itertools;

/// Read before any other file of pins, since a version's first pin counts.
pub const PREFERENCES: &str = "/etc/apt/preferences.d/00-cuda-release";

pub fn preferences(rules: &[Rule]) -> ImageFile {
    let kept = rules.iter().filter(|rule| rule.verb != Verb::Refuse).collect_vec();
    // `now` is dpkg's database, so a version that the user installs later stays as well.
    let installed = (!kept.is_empty()).then(|| stanza(&kept, "release a=now", 1001));
    let by_version = rules.iter().into_group_map_by(|rule| (rule.verb, &rule.version));
    let steering = by_version.iter().sorted_by_key(|(key, _)| *key).filter_map(|((verb, version), rules)| {
        Some(match verb {
            Verb::Hold => return None,
            // Above the 600 that NVIDIA's cuda-keyring gives its repository, and too low to downgrade.
            Verb::Take => stanza(rules, &format!("version {version}"), 990),
            Verb::Prefer => stanza(rules, &format!("version {version}"), 980),
            Verb::Refuse => stanza(rules, &format!("version /^{}$/", regular_expression(version)), -1),
        })
    });
    let stanzas = installed.into_iter().chain(steering).join("\n");
    ImageFile::text(
        PREFERENCES,
        format!("# By gpufile: the image's components keep their versions.\n{stanzas}"),
    )
}

fn stanza(rules: &[&Rule], pin: &str, priority: i16) -> String {
    let names = rules.iter().map(|rule| &rule.name).unique().join(" ");
    format!("Package: {names}\nPin: {pin}\nPin-Priority: {priority}\n")
}

/// apt would take a glob that ends in `*` as a plain prefix.
fn regular_expression(glob: &str) -> String {
    glob.replace('.', "[.]").replace('+', "[+]").replace('*', ".*")
}
