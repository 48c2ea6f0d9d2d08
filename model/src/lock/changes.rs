//! What moved between two locks, for people to read.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};

use super::lock_keys::LockKey;
use super::{Lock, Pins};
use crate::package::PackageFile;
use crate::pinned_image::PinnedImage;
use crate::resolution::{PackageRole, Toolchain};

/// Each pinned thing's version, and what tells two files of one version apart.
type Facts = BTreeMap<String, (String, String)>;

/// A heading for each entry that changed, and an indented line for each pin that moved in it.
pub fn changes(old: &Lock, new: &Lock) -> Vec<String> {
    let mut lines = Vec::new();
    let mut gone = old.entries.iter().filter(|entry| new.entry(&entry.request).is_none()).collect_vec();
    for entry in &new.entries {
        let successor_of =
            old.alike(&entry.request).find(|was| was.request == entry.request || gone.contains(was));
        let Some(was) = successor_of else {
            let versions = entry.pins.selection.iter().flat_map(|selection| &selection.versions);
            let versions: String =
                versions.map(|(component, version)| format!(", {component} {version}")).collect();
            lines.push(format!("added {}{versions}", heading(&entry.request)));
            continue;
        };
        gone.retain(|other| *other != was);
        report(&mut lines, &heading(&entry.request), facts(&was.pins), facts(&entry.pins));
        let [before, after] =
            [was, entry].map(|entry| entry.when_rebuilt.as_ref().map(facts).unwrap_or_default());
        report(&mut lines, &format!("{}, when rebuilt", heading(&entry.request)), before, after);
    }
    lines.extend(gone.iter().map(|entry| format!("dropped {}", heading(&entry.request))));
    for (arch, toolchain) in &new.toolchains {
        let heading = format!("the compiler for {arch} builders");
        match old.toolchains.get(arch) {
            Some(was) => report(&mut lines, &heading, toolchain_facts(was), toolchain_facts(toolchain)),
            None => lines.push(format!("added {heading}")),
        }
    }
    lines
}

fn heading(LockKey { base, requirements, platform }: &LockKey) -> String {
    let flavor =
        requirements.as_ref().map(|requirements| format!("{} on ", requirements.flavor)).unwrap_or_default();
    format!("{flavor}{base} for {platform}")
}

fn report(lines: &mut Vec<String>, heading: &str, old: Facts, new: Facts) {
    let pairs = old.into_iter().merge_join_by(new, |left, right| left.0.cmp(&right.0));
    let moves = pairs.filter_map(|pair| match pair {
        EitherOrBoth::Both((_, old), (_, new)) if old == new => None,
        EitherOrBoth::Both((name, (old, _)), (_, (new, _))) if old == new => {
            Some(format!("  {name} {old}: another file"))
        }
        EitherOrBoth::Both((name, (old, _)), (_, (new, _))) => Some(format!("  {name} {old} -> {new}")),
        EitherOrBoth::Left((name, (old, _))) => Some(format!("  {name} {old} removed")),
        EitherOrBoth::Right((name, (new, _))) => Some(format!("  {name} {new} added")),
    });
    let moves = moves.collect_vec();
    lines.extend((!moves.is_empty()).then(|| format!("{heading}:")).into_iter().chain(moves));
}

fn facts(Pins { base, selection, distro, .. }: &Pins) -> Facts {
    let mut facts = Facts::from([image_fact(base)]);
    if let Some(selection) = selection {
        for (component, version) in &selection.versions {
            let source =
                selection.upstream_file(*component).map(|file| file.sha256.hex()).unwrap_or_default();
            facts.insert(format!("[{component}]"), (version.to_string(), source));
        }
        for (role, file) in selection.package_files(distro) {
            let prefix = if role == PackageRole::Sysroot { "sysroot's " } else { "" };
            facts.extend([file_fact(prefix, file)]);
        }
        let archives = selection.archives.iter();
        facts.extend(
            archives.map(|file| (file.name().to_owned(), ("archive".to_owned(), file.download.sha256.hex()))),
        );
    }
    facts
}

fn toolchain_facts(toolchain: &Toolchain) -> Facts {
    toolchain.files.iter().map(|file| file_fact("", file)).chain([image_fact(&toolchain.image)]).collect()
}

fn image_fact(image: &PinnedImage) -> (String, (String, String)) {
    let digest = image.digest.map(|digest| digest.hex()).unwrap_or_default();
    (format!("[{}]", image.name), (digest.chars().take(12).collect(), digest))
}

fn file_fact(prefix: &str, file: &PackageFile) -> (String, (String, String)) {
    (format!("{prefix}{}", file.name), (file.version.to_string(), file.download.sha256.hex()))
}
