//! A base's `apt.conf`, and the files that it points at. Links are followed inside the base.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::fs::Root;

/// Of `#include`, which may go in circles.
const MAX_INCLUDES: usize = 100;
/// Where apt-get's own settings are, which win over the general ones.
const APT_GET: &str = "binary::apt-get::";
/// The settings that decide what is trusted and what is chosen. The rest are for the base's own
/// programs and folders: hooks, proxy finders, methods, solvers and caches.
const ADOPTED: [&str; 17] = [
    "acquire::allowinsecurerepositories",
    "acquire::allowweakrepositories",
    "acquire::by-hash",
    "acquire::check-date",
    "acquire::check-valid-until",
    "acquire::max-futuretime",
    "acquire::max-validtime",
    "acquire::min-validtime",
    "apt::cache-",
    "apt::default-release",
    "apt::get::allowunauthenticated",
    "apt::get::always-include-phased-updates",
    "apt::get::never-include-phased-updates",
    "apt::hashes::",
    "apt::machine-id",
    "apt::solver::strict-pinning",
    "pkgproblemresolver::",
];

/// A kind of file of which apt reads a main one and a folder of parts.
#[derive(Clone, Copy)]
pub enum Files {
    Sources,
    Preferences,
    Keys,
    Logins,
}

pub struct Settings<'a> {
    pub base: Root<'a>,
    /// By their names in lower case. Lists are left out.
    values: BTreeMap<String, String>,
    includes: usize,
}

impl<'a> Settings<'a> {
    pub fn of(base: Root<'a>) -> Self {
        let mut settings = Self { base, values: BTreeMap::new(), includes: 0 };
        settings.read_folder(Path::new("/etc/apt/apt.conf.d"));
        settings.read_file(&settings.path("main", "apt.conf"));
        let own =
            settings.values.iter().filter_map(|(name, value)| Some((name.strip_prefix(APT_GET)?, value)));
        let own = own.map(|(name, value)| (name.to_owned(), value.clone())).collect_vec();
        settings.values.extend(own);
        settings
    }

    /// `name` is in lower case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// What another apt needs to judge as the base's would, in `apt.conf`'s form.
    pub fn adopted(&self) -> String {
        let adopted =
            self.values.iter().filter(|(name, _)| ADOPTED.iter().any(|start| name.starts_with(start)));
        adopted.map(|(name, value)| format!("{name} \"{value}\";\n")).collect()
    }

    /// Those that exist, in apt's order, by their paths inside the base.
    pub fn files(&self, kind: Files) -> Vec<PathBuf> {
        let (main, parts, extensions): (_, _, &[&str]) = match kind {
            Files::Sources => {
                (("sourcelist", "sources.list"), ("sourceparts", "sources.list.d"), &["list", "sources"])
            }
            Files::Preferences => {
                (("preferences", "preferences"), ("preferencesparts", "preferences.d"), &["pref", ""])
            }
            Files::Keys => (("trusted", "trusted.gpg"), ("trustedparts", "trusted.gpg.d"), &["gpg", "asc"]),
            Files::Logins => (("netrc", "auth.conf"), ("netrcparts", "auth.conf.d"), &["conf", ""]),
        };
        let main = Some(self.path(main.0, main.1)).filter(|file| self.is_file(file));
        main.into_iter().chain(self.parts(&self.path(parts.0, parts.1), extensions)).collect()
    }

    /// A relative path is below its parent setting's.
    fn path(&self, name: &str, default: &str) -> PathBuf {
        let folder = Path::new("/").join(self.get("dir").unwrap_or_default());
        let folder = folder.join(self.get("dir::etc").unwrap_or("etc/apt"));
        match self.get(&format!("dir::etc::{name}")).unwrap_or(default) {
            "" => PathBuf::from("/dev/null"),
            path => folder.join(path),
        }
    }

    fn parts(&self, folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
        let entries = self.base.find(folder).and_then(|found| fs::read_dir(found).ok());
        let names =
            entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let is_read = |name: &String| {
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-:.".contains(c));
            // Keys are found by apt-key, which goes by the extension alone.
            let is_key = matches!(extension, "gpg" | "asc");
            (is_key || (is_plain && !name.starts_with('.'))) && extensions.contains(&extension)
        };
        names
            .filter(is_read)
            .sorted()
            .map(|name| folder.join(name))
            .filter(|file| self.is_file(file))
            .collect()
    }

    fn is_file(&self, path: &Path) -> bool {
        self.base.find(path).is_some_and(|found| found.is_file())
    }

    fn read_folder(&mut self, folder: &Path) {
        self.parts(folder, &["conf", ""]).iter().for_each(|file| self.read_file(file));
    }

    fn read_file(&mut self, file: &Path) {
        if !self.is_file(file) {
            return;
        }
        let text = self.base.read(file).unwrap_or_default();
        let (mut scopes, mut words) = (Vec::new(), Vec::new());
        for token in tokens(&text) {
            match token {
                "{" => scopes.push(words.first().copied().unwrap_or_default()),
                ";" | "}" => self.apply(&scopes, &words),
                word => {
                    words.push(word.trim_matches('"'));
                    continue;
                }
            }
            words.clear();
            if token == "}" {
                scopes.pop();
            }
        }
    }

    fn apply(&mut self, scopes: &[&str], words: &[&str]) {
        match *words {
            ["#clear", name] => {
                let name = name.to_lowercase();
                self.values.retain(|known, _| *known != name && !known.starts_with(&format!("{name}::")));
            }
            ["#include", path] if self.includes < MAX_INCLUDES => {
                self.includes += 1;
                self.read_folder(Path::new(path));
                self.read_file(Path::new(path));
            }
            [name, value] if !name.starts_with('#') && !name.ends_with("::") => {
                let name = scopes.iter().chain([&name]).join("::").to_lowercase();
                self.values.insert(name, value.to_owned());
            }
            _ => {}
        }
    }
}

/// Words, quoted texts and punctuation, without the comments.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let kept =
            r##"(#include|#clear|"[^"\n]*"|[{};]|[^ \t\r\n{};"#/][^ \t\r\n{};"#]*|/[a-zA-Z][^ \t\r\n;]*)"##;
        Regex::new(&format!(r"/\*(?s:.*?)\*/|//[^\n]*|{kept}|#[^\n]*")).expect("it is valid")
    });
    TOKEN.captures_iter(text).filter_map(|token| Some(token.get(1)?.as_str()))
}
