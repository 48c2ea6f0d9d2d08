//! A base's source lists, in both of apt's formats.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::url::shown;
use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use crate::fetch::apt_conf::{Files, Settings};

/// What means something in a line, where apt undoes this encoding.
const SPECIAL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'[').add(b']');
/// A stanza's fields that are options under the same name.
const OPTIONS: [&str; 11] = [
    "by-hash",
    "check-date",
    "check-valid-until",
    "date-max-future",
    "exclude",
    "include",
    "signed-by",
    "snapshot",
    "trusted",
    "valid-until-max",
    "valid-until-min",
];
/// Those that are lists, and have another name.
const LIST_OPTIONS: [(&str, &str); 3] =
    [("architectures", "arch"), ("architectures-add", "arch+"), ("architectures-remove", "arch-")];

/// All entries with one `Release` file. They work or fail together.
#[derive(Debug, Clone, PartialEq)]
pub struct Repository {
    /// Without a login, or a slash at its end.
    pub uri: String,
    pub suite: String,
    /// The first that names it.
    pub file: PathBuf,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub options: BTreeMap<String, String>,
    pub components: Vec<String>,
}

impl Repository {
    /// For a list in the one-line format.
    pub fn lines(&self) -> String {
        let escaped = |word: &str| utf8_percent_encode(word, SPECIAL).to_string();
        let line = |Entry { options, components }: &Entry| {
            let options = options.iter().map(|(name, value)| escaped(&format!("{name}={value}"))).join(" ");
            let words = [format!("{}/", self.uri), self.suite.clone()].into_iter().chain(components.clone());
            format!("deb [ {options} ] {}\n", words.map(|word| escaped(&word)).join(" "))
        };
        self.entries.iter().map(line).collect()
    }

    pub fn scheme(&self) -> &str {
        self.uri.split(':').next().unwrap_or_default()
    }

    pub fn components(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(|entry| &entry.components).map(String::as_str)
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.entries.iter().find_map(|entry| entry.options.get(name)).map(String::as_str)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{} {}` in {}", self.uri, self.suite, self.file.display())
    }
}

/// The repositories of binary packages, in apt's order.
pub fn read(settings: &Settings, arch: Arch) -> Result<Vec<Repository>> {
    let mut repositories: IndexMap<_, Repository> = IndexMap::new();
    for file in settings.files(Files::Sources) {
        for mut found in parse(&settings.base.read(&file)?, &file)? {
            found.uri = found.uri.replace("$(ARCH)", arch.deb());
            found.suite = found.suite.replace("$(ARCH)", arch.deb());
            // apt's name for a repository has no scheme.
            let place = found.uri[found.scheme().len()..].trim_start_matches([':', '/']).to_owned();
            let entries = std::mem::take(&mut found.entries);
            repositories.entry((place, found.suite.clone())).or_insert(found).entries.extend(entries);
        }
    }
    Ok(repositories.into_values().collect())
}

/// An error does not quote the entry, which may hold a login.
fn parse(text: &str, file: &Path) -> Result<Vec<Repository>> {
    let malformed =
        |place: String| format!("{place} of the base's {} is malformed; mend or remove it", file.display());
    let mut found = Vec::new();
    if file.extension() == Some("sources".as_ref()) {
        for (stanza, number) in stanzas(text).iter().zip(1..) {
            found.extend(of_stanza(stanza, file).with_context(|| malformed(format!("entry {number}")))?);
        }
    } else {
        for (line, number) in text.lines().zip(1..) {
            found.extend(of_line(line, file).with_context(|| malformed(format!("line {number}")))?);
        }
    }
    Ok(found)
}

fn of_line(line: &str, file: &Path) -> Result<Option<Repository>> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^deb[ \t]+(?:\[([^\]]*)\])?((?:\[[^\]]*\]|[^#])*)").expect("it is valid")
    });
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') || line.starts_with("deb-src") {
        return Ok(None);
    }
    let parts = ENTRY.captures(line).context("it starts with neither `deb` nor `deb-src`")?;
    let decoded = |word: &str| percent_decode_str(word).decode_utf8_lossy().into_owned();
    let option = |word: String| word.split_once('=').map(|(name, value)| (name.to_owned(), decoded(value)));
    let options = words(parts.get(1).map_or("", |options| options.as_str())).map(option);
    let options = options.collect::<Option<_>>().context("an option is not NAME=VALUE")?;
    let mut words = words(&parts[2]);
    let (uri, suite) = words.next_tuple().context("it needs an address and a suite")?;
    let entry = Entry { options, components: words.map(|word| decoded(&word)).collect() };
    repository(&decoded(&without_login(&uri)), &decoded(&suite), entry, file).map(Some)
}

/// Quotes and brackets keep a word together.
fn words(text: &str) -> impl Iterator<Item = String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|\[[^\]]*\]|[^ \t])+"#).expect("it is valid"));
    WORD.find_iter(text).map(|word| word.as_str().replace('"', ""))
}

/// By the fields' names in lower case. Unlike dpkg's files, these can have a comment inside a value.
fn stanzas(text: &str) -> Vec<IndexMap<String, String>> {
    let mut stanzas = vec![IndexMap::<String, String>::new()];
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let stanza = stanzas.last_mut().expect("there is one from the start");
        if line.is_empty() {
            stanzas.push(IndexMap::new());
        } else if !line.starts_with([' ', '\t']) {
            let (name, value) = line.split_once(':').unwrap_or((line, ""));
            stanza.insert(name.trim().to_lowercase(), value.trim().to_owned());
        } else if let Some((_, value)) = stanza.last_mut() {
            value.push('\n');
            value.push_str(if line.trim() == "." { "" } else { line.trim() });
        }
    }
    stanzas.retain(|stanza| !stanza.is_empty());
    stanzas
}

fn of_stanza(stanza: &IndexMap<String, String>, file: &Path) -> Result<Vec<Repository>> {
    let list = |name: &str| stanza.get(name).map_or("", String::as_str).split_whitespace().collect_vec();
    ensure!(stanza.contains_key("types"), "it has no `Types`");
    let is_disabled = stanza.get("enabled").is_some_and(|value| boolean(value) == Some(false));
    if is_disabled || !list("types").contains(&"deb") {
        return Ok(Vec::new());
    }
    let (uris, suites) = (list("uris"), list("suites"));
    ensure!(!uris.is_empty() && !suites.is_empty(), "it needs `URIs` and `Suites`");
    let plain =
        OPTIONS.iter().filter_map(|&name| Some((name.to_owned(), stanza.get(name)?.trim().to_owned())));
    let lists = LIST_OPTIONS.iter().map(|&(field, name)| (name.to_owned(), list(field).join(",")));
    let entry = Entry {
        options: plain.chain(lists).filter(|(_, value)| !value.is_empty()).collect(),
        components: list("components").into_iter().map(Into::into).collect(),
    };
    iproduct!(uris, suites)
        .map(|(uri, suite)| repository(&without_login(uri), suite, entry.clone(), file))
        .collect()
}

fn repository(uri: &str, suite: &str, entry: Entry, file: &Path) -> Result<Repository> {
    ensure!(uri.contains(':'), "its address has no scheme");
    ensure!(
        suite.ends_with('/') == entry.components.is_empty(),
        "its suite must either end in `/` or have components"
    );
    let uri = uri.trim_end_matches('/').to_owned();
    Ok(Repository { uri, suite: suite.to_owned(), file: file.to_owned(), entries: vec![entry] })
}

/// The downloader finds the logins itself. Other transports allow a slash in theirs.
pub fn without_login(uri: &str) -> String {
    match (uri.split_once("://"), uri.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) if !scheme.contains("http") && !scheme.contains("file") => {
            format!("{scheme}://{rest}")
        }
        _ => shown(uri),
    }
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "yes" | "true" | "with" | "on" | "enable" | "1" => Some(true),
        "no" | "false" | "without" | "off" | "disable" | "0" => Some(false),
        _ => None,
    }
}
