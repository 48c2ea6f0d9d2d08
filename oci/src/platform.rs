use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::ParseError;

/// What BuildKit takes for a system, and not a processor, when it stands alone.
const SYSTEMS: [&str; 18] = [
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "hurd",
    "illumos",
    "ios",
    "js",
    "linux",
    "macos",
    "nacl",
    "netbsd",
    "openbsd",
    "plan9",
    "solaris",
    "windows",
    "zos",
];

/// An operating system and processor, such as `linux/arm64`, in the spelling that BuildKit compares.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Platform {
    os: String,
    architecture: String,
    variant: String,
    /// As in `windows(VERSION+FEATURE)`.
    os_version: String,
    os_features: BTreeSet<String>,
}

impl Platform {
    /// Folds aliases: `x86_64` is `amd64`, and `aarch64` and `arm64/v8` are `arm64`.
    pub fn new(os: &str, architecture: &str, variant: &str) -> Self {
        let (architecture, variant) = (architecture.to_lowercase(), variant.to_lowercase());
        let (architecture, variant) = match (architecture.as_str(), variant.as_str()) {
            ("x86_64" | "x86-64", variant) => ("amd64", variant),
            ("aarch64", variant) => ("arm64", variant),
            ("ppc64el", variant) => ("ppc64le", variant),
            ("i386", _) => ("386", ""),
            ("armhf", _) => ("arm", "v7"),
            ("armel", _) => ("arm", "v6"),
            other => other,
        };
        let variant = match (architecture, variant) {
            ("amd64", "v1") | ("arm64", "8" | "v8" | "v8.0") => "",
            ("arm64", "9" | "9.0" | "v9.0") => "v9",
            ("arm", "" | "7") => "v7",
            ("arm", "5") => "v5",
            ("arm", "6") => "v6",
            ("arm", "8") => "v8",
            (_, other) => other,
        };
        Self {
            os: if os.eq_ignore_ascii_case("macos") { "darwin".to_owned() } else { os.to_lowercase() },
            architecture: architecture.to_owned(),
            variant: variant.to_owned(),
            os_version: String::new(),
            os_features: BTreeSet::new(),
        }
    }

    /// Linux on the processor that this program was compiled for.
    pub fn native() -> Self {
        let architecture = match std::env::consts::ARCH {
            "powerpc64" => "ppc64le",
            other => other,
        };
        Self::new("linux", architecture, "")
    }

    /// A processor alone means Linux. A system alone means the processor of `host`, and buildx's
    /// `local` means `host`.
    pub fn parse_on(text: &str, host: &Self) -> Result<Self, ParseError> {
        let parts: Vec<_> = text.trim().split('/').collect();
        let (first, details) =
            parts[0].strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((parts[0], ""));
        let is_made_of =
            |part: &str, signs: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c));
        let is_word = |part: &&str| !part.is_empty() && is_made_of(part, "_.-");
        let is_readable = is_word(&first) && parts[1..].iter().all(is_word) && is_made_of(details, "_.-%+");
        let is_system = SYSTEMS.iter().any(|system| system.eq_ignore_ascii_case(first));
        let mut platform = match (is_readable, &parts[1..]) {
            (true, []) if is_system => Self::new(first, &host.architecture, &host.variant),
            (true, []) if parts[0] == "local" => host.clone(),
            (true, []) if parts[0] == first => Self::new("linux", first, ""),
            (true, [architecture]) => Self::new(first, architecture, ""),
            (true, [architecture, variant]) => Self::new(first, architecture, variant),
            _ => return Err(ParseError::new(text, "a platform such as `linux/amd64`")),
        };
        let mut details = details.split('+').map(str::to_owned);
        platform.os_version = details.next().unwrap_or_default();
        platform.os_features = details.filter(|feature| !feature.is_empty()).collect();
        Ok(platform)
    }

    /// Empty except on Windows.
    pub fn os_features(&self) -> &BTreeSet<String> {
        &self.os_features
    }

    /// Just the system and the architecture, as `linux/amd64` is to `linux/amd64/v3`.
    #[must_use]
    pub fn baseline(&self) -> Self {
        Self::new(&self.os, &self.architecture, "")
    }

    /// What some release of BuildKit may call this platform, because it folds fewer aliases or
    /// leaves out the system's version.
    pub fn spellings(&self) -> Vec<String> {
        let aliases: &[_] = match (self.architecture(), self.variant()) {
            ("arm64", "") => &[("arm64", "v8.0")],
            ("arm64", "v9") => &[("arm64", "9"), ("arm64", "9.0"), ("arm64", "v9.0")],
            ("ppc64le", variant) => &[("ppc64el", variant)],
            _ => &[],
        };
        let processors = aliases.iter().copied().chain([(self.architecture(), self.variant())]);
        let systems = [self.clone(), Self::new(&self.os, "", "")];
        let spell = |(architecture, variant): (&str, &str)| {
            systems.clone().map(|system| {
                Self { architecture: architecture.to_owned(), variant: variant.to_owned(), ..system }
                    .to_string()
            })
        };
        processors.flat_map(spell).collect()
    }

    /// Such as `10.0.20348`; usually empty.
    pub fn os_version(&self) -> &str {
        &self.os_version
    }

    /// Such as `linux`.
    pub fn os(&self) -> &str {
        &self.os
    }

    /// Such as `amd64`.
    pub fn architecture(&self) -> &str {
        &self.architecture
    }

    /// Such as `v7`; empty for an architecture's baseline.
    pub fn variant(&self) -> &str {
        &self.variant
    }
}

impl FromStr for Platform {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse_on(text, &Self::native())
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.os)?;
        if !self.os_version.is_empty() || !self.os_features.is_empty() {
            let features: String = self.os_features.iter().flat_map(|feature| ["+", feature]).collect();
            write!(f, "({}{features})", self.os_version)?;
        }
        write!(f, "/{}", self.architecture)?;
        if self.variant.is_empty() { Ok(()) } else { write!(f, "/{}", self.variant) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_fold_to_one_spelling() {
        for (typed, meant) in [
            ("x86_64", "linux/amd64"),
            ("Linux/AARCH64", "linux/arm64"),
            ("linux/arm64/v8", "linux/arm64"),
            ("linux/ppc64el", "linux/ppc64le"),
            ("linux/i386", "linux/386"),
            ("linux/arm", "linux/arm/v7"),
            ("linux/armhf", "linux/arm/v7"),
            ("linux/arm/6", "linux/arm/v6"),
            ("linux/amd64/v3", "linux/amd64/v3"),
            ("linux/x86-64/V1", "linux/amd64"),
            ("linux/arm64/9.0", "linux/arm64/v9"),
            ("linux/arm64/v8.2", "linux/arm64/v8.2"),
            ("macOS/aarch64", "darwin/arm64"),
            ("linux()/amd64", "linux/amd64"),
            ("Windows(10.0.20348)/x86_64", "windows(10.0.20348)/amd64"),
            ("linux(+b+a+b)/arm64/8", "linux(+a+b)/arm64"),
        ] {
            assert_eq!(typed.parse::<Platform>().unwrap().to_string(), meant);
        }
        for typed in ["", "linux/", "a/b/c/d", "linux/amd64,linux/arm64", "linux(/amd64", "amd64(1)", "*"] {
            assert!(typed.parse::<Platform>().is_err(), "{typed}");
        }
    }

    #[test]
    fn a_system_alone_is_on_the_hosts_processor() {
        let host = Platform::new("linux", "ppc64le", "");
        let meant = ["linux", "LINUX", "local", "windows(10)", "arm64"]
            .map(|typed| Platform::parse_on(typed, &host).unwrap().to_string());
        assert_eq!(
            meant,
            ["linux/ppc64le", "linux/ppc64le", "linux/ppc64le", "windows(10)/ppc64le", "linux/arm64"]
        );
    }

    #[test]
    fn what_an_older_daemon_leaves_unfolded_is_among_the_spellings() {
        for typed in
            ["linux/ppc64el", "linux/arm64/v8.0", "linux/arm64/9", "linux/arm64/v9.0", "linux(1)/ppc64el"]
        {
            assert!(typed.parse::<Platform>().unwrap().spellings().contains(&typed.to_owned()), "{typed}");
        }
    }
}
