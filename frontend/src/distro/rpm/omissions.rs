//! The documentation and translations that a base does without.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use rpm::{FileEntry, FileFlags, FileType};

use crate::tree::{PathFilter, Root};

/// Each folder's files whose names start with `macros`; the last definition holds.
const MACRO_FOLDERS: [&str; 2] = ["/usr/lib/rpm/macros.d", "/etc/rpm"];
const DNF_SETTINGS: [&str; 2] = ["/etc/dnf/dnf.conf", "/etc/yum.conf"];

pub fn filters(root: Root) -> Vec<PathFilter> {
    let macros = macros(root);
    let value =
        |name| macros.lines().filter_map(|line| line.split_once([' ', '\t'])).rfind(|(key, _)| *key == name);
    let value = |name| value(name).map(|(_, value)| value.trim());

    let settings = DNF_SETTINGS.iter().find_map(|file| root.read(file).ok()).unwrap_or_default();
    let flags = settings
        .lines()
        .filter_map(|line| line.split_once('='))
        .rfind(|(key, _)| key.trim_end() == "tsflags");
    let without_documentation = flags
        .is_some_and(|(_, flags)| flags.split([' ', '\t', ',']).contains(&"nodocs"))
        || value("%_excludedocs").is_some_and(|value| {
            value.starts_with(['y', 'Y']) || value.parse::<i32>().is_ok_and(|number| number != 0)
        });

    let languages = value("%_install_langs").map(|list| list.split(':').map(String::from).collect_vec());
    let languages = languages.filter(|languages| !languages.iter().any(|language| language == "all"));
    let documentation = without_documentation.then_some(PathFilter::ExcludeDocumentation);
    documentation.into_iter().chain(languages.map(PathFilter::OnlyLanguages)).collect()
}

fn macros(root: Root) -> String {
    let files = MACRO_FOLDERS.into_iter().flat_map(|folder| {
        let entries =
            root.find(folder).and_then(|found| fs::read_dir(found).ok()).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        // rpm reads `macros` after `macros.*`, and passes over what it set aside itself.
        let names = names.filter(|name| {
            (name == "macros" || name.starts_with("macros."))
                && ![".rpmnew", ".rpmsave", ".rpmorig"].iter().any(|end| name.ends_with(end))
        });
        names
            .sorted_by_key(|name| (name == "macros", name.clone()))
            .map(move |name| Path::new(folder).join(name))
    });
    files.filter_map(|file| root.read(file).ok()).join("\n")
}

/// Which of a package's entries rpm would not install. That includes the folders which this empties.
pub fn omitted(entries: &[FileEntry], filters: &[PathFilter]) -> Vec<bool> {
    let omits = |entry: &FileEntry, filter: &PathFilter| match filter {
        PathFilter::ExcludeDocumentation => entry.flags().contains(FileFlags::DOC),
        PathFilter::OnlyLanguages(wanted) => {
            entry.language().filter(|own| !own.is_empty()).is_some_and(|own| {
                !own.split('|')
                    .any(|own| !own.is_empty() && wanted.iter().any(|wanted| wanted.starts_with(own)))
            })
        }
        PathFilter::Exclude(_) | PathFilter::Include(_) => false,
    };
    let mut omitted = vec![false; entries.len()];
    let mut is_emptied = HashMap::new();
    // Entries are sorted, so backwards a folder comes after all that is in it.
    for (entry, omitted) in entries.iter().zip(&mut omitted).rev() {
        *omitted = (!entry.flags().contains(FileFlags::LICENSE)
            && filters.iter().any(|filter| omits(entry, filter)))
            || (entry.file_type() == FileType::Dir && is_emptied.get(entry.path().as_path()) == Some(&true));
        *is_emptied.entry(Path::new(entry.dirname())).or_insert(true) &= *omitted;
    }
    omitted
}
