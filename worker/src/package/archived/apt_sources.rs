//! Rewrites the entries of apt's source lists whose suites have moved, and leaves all other text as it is.

use std::sync::LazyLock;

use anyhow::Result;
use gpufile_model::catalog::DistroArchive;
use itertools::Itertools;
use regex::{Captures, Regex};

/// Also one that is commented out, as `deb-src` entries are until someone needs them.
static ONE_LINE_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let start = r"[ \t]*(?<comment>#[ \t]*)?deb(-src)?[ \t]+";
    let options = r"(\[[^\]\n]*\][ \t]*)?";
    Regex::new(&format!(
        r"(?m)^(?<start>{start})(?<options>{options})(?<uri>[^ \t\r\n]+)(?<end>[ \t]+(?<suite>[^ \t\r\n]+))"
    ))
    .expect("the pattern is valid")
});
static STANZA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(^[^\r\n].*\n?)+").expect("the pattern is valid"));
static URIS: LazyLock<Field> = LazyLock::new(|| Field::named("URIs"));
static SUITES: LazyLock<Field> = LazyLock::new(|| Field::named("Suites"));
static CHECK_VALID_UNTIL: LazyLock<Field> = LazyLock::new(|| Field::named("Check-Valid-Until"));

pub struct Moves<'a> {
    moves: Vec<Move<'a>>,
    /// The entries whose end date apt is told to ignore, moved or not.
    expired: Option<Regex>,
}

struct Move<'a> {
    from: Regex,
    suites: Regex,
    to: Option<&'a str>,
}

impl<'a> Moves<'a> {
    pub fn of(archive: &'a DistroArchive) -> Result<Self> {
        let whole = |pattern: &str| Regex::new(&format!("^({pattern})$"));
        let mut moves = Vec::new();
        for rule in &archive.moves {
            moves.push(Move {
                from: whole(&rule.from)?,
                suites: whole(&rule.suites)?,
                to: rule.to.as_deref(),
            });
        }
        Ok(Self { moves, expired: archive.expired.as_deref().map(whole).transpose()? })
    }

    /// These moves, with every entry's checks left as they are.
    pub fn alone(self) -> Self {
        Self { expired: None, ..self }
    }

    /// For a `.list` file.
    pub fn in_lines(&self, text: &str) -> String {
        let rewrite = |entry: &Captures| match self.destination(&entry["uri"], &entry["suite"]) {
            Some(uri) => {
                let options = &entry["options"];
                // The base's own word counts.
                let is_relaxed =
                    self.has_expired(&uri, &entry["suite"]) && !options.contains("check-valid-until=");
                let (options, uri) = match is_relaxed {
                    true => (without_end_date(options), spelt_apart(&uri)),
                    false => (options.to_owned(), uri),
                };
                format!("{}{options}{uri}{}", &entry["start"], &entry["end"])
            }
            None if entry.name("comment").is_some() => entry[0].to_owned(),
            None => format!("# {}", &entry[0]),
        };
        ONE_LINE_ENTRY.replace_all(text, rewrite).into_owned()
    }

    /// For a `.sources` file.
    pub fn in_stanzas(&self, text: &str) -> String {
        STANZA.replace_all(text, |stanza: &Captures| self.in_stanza(&stanza[0])).into_owned()
    }

    /// A stanza names each of its suites at each of its addresses, so one that changes becomes one for
    /// each address, and another for the suites that have expired there.
    fn in_stanza(&self, stanza: &str) -> String {
        let entries = URIS.words(stanza).into_iter().cartesian_product(SUITES.words(stanza)).collect_vec();
        let is_undecided = CHECK_VALID_UNTIL.words(stanza).is_empty();
        let place = |uri: &str, suite: &str| {
            let uri = self.destination(uri, suite)?;
            let is_relaxed = is_undecided && self.has_expired(&uri, suite);
            Some((if is_relaxed { spelt_apart(&uri) } else { uri }, is_relaxed))
        };
        if entries.iter().all(|&(uri, suite)| place(uri, suite) == Some((uri.to_owned(), false))) {
            return stanza.to_owned();
        }
        let moved = entries.iter().filter_map(|&(uri, suite)| Some((place(uri, suite)?, suite)));
        let moved = moved.unique().collect_vec();
        if moved.is_empty() {
            return stanza.lines().map(|line| format!("# {line}\n")).collect();
        }
        let stanza_for = |place @ (uri, is_relaxed): &(String, bool)| {
            let suites = moved.iter().filter(|(at, _)| at == place).map(|(_, suite)| suite).join(" ");
            let stanza = SUITES.replace(&URIS.replace(stanza, uri), &suites);
            format!("{}\n{}", stanza.trim_end(), if *is_relaxed { "Check-Valid-Until: no\n" } else { "" })
        };
        moved.iter().map(|(place, _)| place).unique().map(stanza_for).join("\n")
    }

    fn has_expired(&self, uri: &str, suite: &str) -> bool {
        let address = uri.split_once("://").map_or(uri, |(_, address)| address).to_ascii_lowercase();
        self.expired.as_ref().is_some_and(|expired| expired.is_match(&format!("{address} {suite}")))
    }

    /// Where the suite is now, which may be where it was. The scheme stays, since a base may lack certificates.
    fn destination(&self, uri: &str, suite: &str) -> Option<String> {
        let Some((scheme @ ("http" | "https"), address)) = uri.split_once("://") else {
            return Some(uri.to_owned());
        };
        let address = address.trim_end_matches('/').to_ascii_lowercase();
        match self.moves.iter().find(|rule| rule.from.is_match(&address) && rule.suites.is_match(suite)) {
            Some(rule) => rule.to.map(|to| format!("{scheme}://{to}")),
            None => Some(uri.to_owned()),
        }
    }
}

/// `options` are an entry's brackets and the space after them, or nothing.
fn without_end_date(options: &str) -> String {
    match options.strip_prefix('[') {
        Some(others) => format!("[check-valid-until=no {}", others.trim_start()),
        None => "[check-valid-until=no] ".to_owned(),
    }
}

/// Dockerfiles often add the archive's suites themselves, and apt would refuse ours and theirs for differing
/// in that option. It takes another spelling of the address for another repository.
fn spelt_apart(uri: &str) -> String {
    if uri.contains("://archive.debian.org/") {
        format!("{}/.", uri.trim_end_matches('/'))
    } else {
        uri.to_owned()
    }
}

/// A field of a stanza. Its value goes on in indented lines, between which there can be comments.
struct Field(Regex);

impl Field {
    fn named(name: &str) -> Self {
        let pattern = format!(r"(?m)^(?<name>(?i-u){name}):(?<value>.*((\n#.*)*\n[ \t].*)*)");
        Self(Regex::new(&pattern).expect("the pattern is valid"))
    }

    fn words<'a>(&self, stanza: &'a str) -> Vec<&'a str> {
        let value = self.0.captures(stanza).and_then(|field| field.name("value"));
        let lines = value.into_iter().flat_map(|value| value.as_str().lines());
        lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
    }

    fn replace(&self, stanza: &str, value: &str) -> String {
        self.0.replace(stanza, |field: &Captures| format!("{}: {value}", &field["name"])).into_owned()
    }
}
