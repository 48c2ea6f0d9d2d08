//! Which tags and platforms a line of the catalog applies to.

use super::tag::{Library, Tag};
use crate::arch::Arch;
use crate::flavor::Flavor;
use crate::package::Family;
use crate::version::Version;

/// A tag on a platform.
#[derive(Debug, Clone)]
pub struct Image {
    pub tag: Tag,
    pub arch: Arch,
}

/// Clauses between `|`, any one of which will do.
#[derive(Debug, Default)]
pub struct Condition(pub Vec<Clause>);

/// Words of one kind are alternatives, and every kind that appears must match.
#[derive(Debug, Default)]
pub struct Clause {
    releases: Vec<Releases>,
    pub libraries: Vec<Library>,
    pub flavors: Vec<Flavor>,
    pub arches: Vec<Arch>,
    pub distros: Vec<&'static str>,
    families: Vec<Family>,
    /// Values that must all be set, written `+NAME`.
    values: Vec<&'static str>,
}

/// `11.8.0`, `11.0..11.8.0`, `..11.8.0` or `11.0..`, ends included.
#[derive(Debug)]
struct Releases {
    first: Option<Version>,
    last: Option<Version>,
}

impl Condition {
    pub fn parse(text: &'static str) -> Result<Self, String> {
        text.split('|').map(Clause::parse).collect::<Result<_, _>>().map(Self)
    }

    pub fn holds(&self, image: &Image, is_set: &impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|clause| clause.holds(image) && clause.values.iter().all(|name| is_set(name)))
    }
}

impl Clause {
    pub fn parse(text: &'static str) -> Result<Self, String> {
        let mut clause = Self::default();
        for word in text.split_ascii_whitespace() {
            match word {
                "deb" => clause.families.push(Family::Deb),
                "rpm" => clause.families.push(Family::Rpm),
                "amd64" => clause.arches.push(Arch::Amd64),
                "arm64" => clause.arches.push(Arch::Arm64),
                "ppc64le" => clause.arches.push(Arch::Ppc64le),
                _ if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
                    clause.releases.push(Releases::parse(word)?);
                }
                _ => match (word.strip_prefix('+'), word.parse(), word.parse()) {
                    (Some(name), ..) => clause.values.push(name),
                    (_, Ok(library), _) => clause.libraries.push(library),
                    (.., Ok(flavor)) => clause.flavors.push(flavor),
                    _ => clause.distros.push(word),
                },
            }
        }
        Ok(clause)
    }

    /// Without regard to values.
    pub fn holds(&self, Image { tag, arch }: &Image) -> bool {
        fn allows<T: PartialEq>(listed: &[T], item: &T) -> bool {
            listed.is_empty() || listed.contains(item)
        }
        let any_distro = self.distros.is_empty() && self.families.is_empty();
        (self.releases.is_empty() || self.releases.iter().any(|range| range.contains(&tag.release)))
            && allows(&self.libraries, &tag.library)
            && allows(&self.flavors, &tag.flavor)
            && allows(&self.arches, arch)
            && (any_distro || self.distros.contains(&&*tag.distro) || self.families.contains(&tag.family()))
    }
}

impl Releases {
    fn parse(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let end = |text: &str| if text.is_empty() { Ok(None) } else { text.parse::<Version>().map(Some) };
        Ok(Self { first: end(first)?, last: end(last)? })
    }

    fn contains(&self, release: &Version) -> bool {
        self.first.as_ref().is_none_or(|first| first <= release)
            && self.last.as_ref().is_none_or(|last| release <= last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_must_all_match_and_words_of_a_kind_are_alternatives() {
        let image = Image { tag: "11.0.3-cudnn8-devel-ubi8".parse().unwrap(), arch: Arch::Arm64 };
        let holds = |text| Condition::parse(text).unwrap().holds(&image, &|name| name == "nccl");
        for text in ["", "11.0..11.1", "..11.0.3 rpm", "deb ubi8", "amd64 arm64 devel", "deb | +nccl cudnn8"]
        {
            assert!(holds(text), "{text}");
        }
        for text in ["11.0", "11.1..", "ubi8 amd64", "deb", "cudnn", "plain", "runtime", "+nccl +tensorrt"] {
            assert!(!holds(text), "{text}");
        }
    }
}
