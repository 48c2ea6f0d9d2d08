//! Reads the files in `data/tags/`. `docs/tags.md` describes their format.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use gpufile_oci::Digest;
use itertools::Itertools;

use super::condition::{Clause, Condition, Image};
use crate::version::Version;

const FILES: [(&str, &str); 6] = [
    ("names.txt", include_str!("../../../data/tags/names.txt")),
    ("distros.txt", include_str!("../../../data/tags/distros.txt")),
    ("releases.txt", include_str!("../../../data/tags/releases.txt")),
    ("rules-deb.txt", include_str!("../../../data/tags/rules-deb.txt")),
    ("rules-rpm.txt", include_str!("../../../data/tags/rules-rpm.txt")),
    ("checksums.txt", include_str!("../../../data/tags/checksums.txt")),
];

pub static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::parse(&FILES).expect("the built-in catalog of tags is valid"));

type Text = &'static str;

#[derive(Default)]
pub struct Catalog {
    /// The tags that NVIDIA's recipes built.
    pub listings: BTreeMap<Version, Vec<Clause>>,
    pub aliases: BTreeMap<Text, Text>,
    /// Why a tag cannot be rebuilt.
    pub refusals: Vec<Guarded<Text>>,
    /// The distro whose packages serve a tag on a platform that it never had.
    pub lenders: Vec<Guarded<Text>>,
    pub values: Vec<Guarded<(Text, Text)>>,
    pub rules: Vec<Guarded<Rule>>,
    pub checksums: BTreeMap<Text, Digest>,
}

/// One addition to an image. Its texts can hold `{values}`.
pub enum Rule {
    From(Text),
    Env(Text, Text),
    Label(Text, Text),
    Repository { path: Text, key: Text, file: Text },
    Package { name: Text, version: Option<Text> },
    Download(Text),
    Unpack { path: Text, to: Text, strip: usize, members: Vec<Text> },
    Loader { file: Text, folders: Vec<Text> },
    Link { link: Text, target: Text },
    Entrypoint,
}

pub struct Guarded<T> {
    pub guard: Guard,
    pub item: T,
}

pub struct Guard {
    pub section: Arc<Condition>,
    pub only_if: Condition,
    pub unless: Condition,
}

impl Guard {
    pub fn admits(&self, image: &Image, is_set: &impl Fn(&str) -> bool) -> bool {
        self.section.holds(image, is_set)
            && self.only_if.holds(image, is_set)
            && !self.unless.holds(image, is_set)
    }
}

/// The items whose lines apply. Only rules can ask whether a value is set.
pub fn applying<'a, T>(lines: &'a [Guarded<T>], image: &Image) -> impl Iterator<Item = &'a T> {
    lines.iter().filter(|line| line.guard.admits(image, &|_| false)).map(|line| &line.item)
}

/// The `[heading]` above a line.
struct Section {
    text: Text,
    condition: Arc<Condition>,
}

impl Section {
    fn parse(text: Text) -> Result<Self, String> {
        Ok(Self { text, condition: Arc::new(Condition::parse(text)?) })
    }
}

impl Catalog {
    fn parse(files: &[(&str, Text)]) -> Result<Self, String> {
        let mut catalog = Self::default();
        for (file, text) in files {
            let mut section = Section::parse("")?;
            for (line, number) in text.lines().map(str::trim).zip(1..) {
                let read = match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                    Some(heading) => Section::parse(heading).map(|next| section = next),
                    None if line.is_empty() || line.starts_with('#') => Ok(()),
                    None => catalog.add(line, &section),
                };
                read.map_err(|error| format!("{file}:{number}: {error}"))?;
            }
        }
        Ok(catalog)
    }

    fn add(&mut self, line: Text, section: &Section) -> Result<(), String> {
        let (line, unless) = match line.split_once(" unless ") {
            Some((line, unless)) => (line, Condition::parse(unless)?),
            None => (line, Condition::default()),
        };
        let (line, only_if) = line.split_once(" if ").unwrap_or((line, ""));
        let guard = Guard { section: section.condition.clone(), only_if: Condition::parse(only_if)?, unless };
        let (keyword, rest) = line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let pair = || rest.split_once(' ').ok_or_else(|| format!("`{keyword}` takes two words"));
        if let Some(value) = rest.strip_prefix("= ") {
            self.values.push(Guarded { guard, item: (keyword, value) });
            return Ok(());
        }
        match keyword {
            "tags" => self.listings.entry(section.text.parse()?).or_default().push(Clause::parse(rest)?),
            "alias" => self.aliases.extend([pair()?]),
            "refuse" => self.refusals.push(Guarded { guard, item: rest }),
            "borrow" => self.lenders.push(Guarded { guard, item: rest }),
            "sha256" => {
                let (sum, path) = pair()?;
                self.checksums.insert(path, sum.parse::<Digest>()?);
            }
            _ => {
                let rule = Rule::parse(keyword, rest).ok_or_else(|| format!("`{line}` is not a rule"))?;
                self.rules.push(Guarded { guard, item: rule });
            }
        }
        Ok(())
    }
}

impl Rule {
    fn parse(keyword: &str, rest: Text) -> Option<Self> {
        let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value)));
        Some(match (keyword, &rest.split_ascii_whitespace().collect_vec()[..]) {
            ("from", &[image]) => Self::From(image),
            ("env", _) => Self::Env(name, value?),
            ("label", _) => Self::Label(name, value?),
            ("repository", &[path, key, file]) => Self::Repository { path, key, file },
            ("package", [_]) => Self::Package { name, version: value },
            ("download", &[path]) => Self::Download(path),
            ("unpack", &[path, to, strip, ref members @ ..]) => {
                Self::Unpack { path, to, strip: strip.parse().ok()?, members: members.to_vec() }
            }
            ("loader", &[file, ref folders @ ..]) => Self::Loader { file, folders: folders.to_vec() },
            ("link", &[link, target]) => Self::Link { link, target },
            ("entrypoint", []) => Self::Entrypoint,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = |text| Catalog::parse(&[("new.txt", text)]).err().unwrap();
        assert_eq!(error("# note\n\nlink /a"), "new.txt:3: `link /a` is not a rule");
        assert_eq!(error("[11.x]"), "new.txt:1: `11.x` is not a version");
        assert_eq!(error("[deb]\ntags plain"), "new.txt:2: `deb` is not a version");
    }

    /// Any other word is read as a distro, so this is what catches a mistyped one.
    #[test]
    fn rules_and_values_name_only_distros_that_have_tags() {
        let known = CATALOG.listings.values().flatten().flat_map(|listing| &listing.distros).collect_vec();
        let guards = CATALOG.rules.iter().map(|line| &line.guard);
        let guards = guards.chain(CATALOG.values.iter().map(|line| &line.guard));
        for guard in guards.chain(CATALOG.lenders.iter().map(|line| &line.guard)) {
            let clauses = [&guard.section, &guard.only_if, &guard.unless].into_iter().flat_map(|c| &c.0);
            for distro in clauses.flat_map(|clause| &clause.distros) {
                assert!(known.contains(&distro), "{distro}");
            }
        }
    }
}
