//! The rules for the rpm family. dnf and yum get a plug-in: what they exclude cannot be installed by
//! its version either, and their own version lock is a further package that has the same fault.
//! microdnf and dnf5 run no Python, so they get excludes.

use glob::Pattern;
use gpufile_model::holds::{Rule, Verb};
use gpufile_model::package::ImageFile;
use itertools::Itertools;

use crate::fs::Root;

const PLUGIN: &str = include_str!("plugin.py");
const SETTINGS: &str = "/etc/dnf/dnf.conf";
/// No package's name. It marks our line among the excludes.
const MARK: &str = "held-by-gpufile";

pub fn files(rules: &[Rule], base: Root) -> Vec<ImageFile> {
    let mut files = Vec::new();
    for folder in python_folders_with_dnf(base) {
        files.push(ImageFile::text(format!("{folder}/dnf-plugins/gpufile.py"), PLUGIN));
    }
    if base.find("/usr/share/yum-cli").is_some() {
        files.push(ImageFile::text("/usr/lib/yum-plugins/gpufile.py", PLUGIN));
        files.push(ImageFile::text("/etc/yum/pluginconf.d/gpufile.conf", "[main]\nenabled=1\n"));
    }
    let settings = base.read(SETTINGS).unwrap_or_default();
    let has_other = ["/usr/bin/microdnf", "/usr/bin/dnf5"].iter().any(|program| base.find(program).is_some());
    if has_other || settings.contains(MARK) {
        files.push(ImageFile::text(SETTINGS, with_excludes(&settings, &excludes(rules))));
    }
    files
}

fn python_folders_with_dnf(base: Root) -> Vec<String> {
    let entries = base.find("/usr/lib").into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let pythons = names.filter(|name| name.starts_with("python3")).sorted();
    let folders = pythons.cartesian_product(["site-packages", "dist-packages"]);
    let folders = folders.map(|(python, packages)| format!("/usr/lib/{python}/{packages}"));
    folders.filter(|folder| base.find(format!("{folder}/dnf")).is_some()).collect()
}

/// dnf's settings as they were before [`files`] changed them.
pub fn without_own_excludes(settings: &str) -> String {
    settings.split_inclusive('\n').filter(|line| !line.contains(MARK)).collect()
}

/// Of two options with one name only the last counts, so our line continues the base's own excludes.
fn with_excludes(settings: &str, patterns: &[String]) -> String {
    let settings = without_own_excludes(settings);
    let mut lines = settings.lines().map(String::from).collect_vec();
    let header = lines.iter().position(|line| line.trim().starts_with("[main]")).unwrap_or_else(|| {
        lines.push("[main]".into());
        lines.len() - 1
    });
    let main = lines.iter().enumerate().skip(header + 1).take_while(|(_, line)| !line.starts_with('['));
    let has_excludes = |line: &str| {
        line.split_once('=')
            .is_some_and(|(name, list)| name.trim_end() == "excludepkgs" && !list.trim().is_empty())
    };
    let own = main.filter(|(_, line)| has_excludes(line)).last();
    let (above, start) = own.map_or((header, "excludepkgs="), |(number, _)| (number, " "));
    lines.insert(above + 1, format!("{start}{MARK} {}", patterns.join(" ")));
    lines.join("\n") + "\n"
}

/// No pattern may match an installed package, which dnf could then neither list nor remove.
fn excludes(rules: &[Rule]) -> Vec<String> {
    let matches = |glob: &str, text: &str| Pattern::new(glob).is_ok_and(|pattern| pattern.matches(text));
    let exclusive = rules.iter().filter(|rule| rule.is_exclusive()).collect_vec();
    let hits_a_hold = |refusal: &Rule| {
        exclusive
            .iter()
            .any(|kept| matches(&refusal.name, &kept.name) && matches(&refusal.version, &kept.version))
    };
    let refusals = rules.iter().filter(|rule| rule.verb == Verb::Refuse && !hits_a_hold(rule));
    let refused = refusals.map(|rule| format!("{}-0:{}.*", rule.name, rule.version));
    exclusive.iter().flat_map(|rule| other_versions(rule)).chain(refused).collect()
}

/// A glob cannot be negated, so each of these differs from the version in one place. The epoch ties
/// them to the version, where they could otherwise match the rest of a longer name.
fn other_versions(Rule { name, version, .. }: &Rule) -> Vec<String> {
    let (epoch, version) = version.split_once(':').unwrap_or(("0", version));
    let differing = version.char_indices().map(|(place, own)| format!("{}[!{own}]*", &version[..place]));
    let longer = format!("{version}[!.]*");
    differing.chain([longer]).map(|other| format!("{name}-{epoch}:{other}")).collect()
}
