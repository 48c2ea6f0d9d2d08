//! Names of container images.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{Digest, ParseError};

const DOCKER_HUB: &str = "docker.io";
const OLD_DOCKER_HUB: &str = "index.docker.io";
/// Where Docker Hub keeps its official images.
const LIBRARY: &str = "library/";
const DEFAULT_TAG: &str = "latest";

/// An image reference, which prints as the user wrote it.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct ImageName {
    written: String,
    registry: String,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
}

impl ImageName {
    /// As [`ImageName::qualified`], for text that is the daemon's to accept or refuse.
    pub fn qualify(text: &str) -> String {
        Self::unchecked(text).qualified()
    }

    /// The short form of any text: without Docker Hub's host, `library/` or `:latest`.
    pub fn familiar(text: &str) -> &str {
        let name = match text.split_once('/') {
            Some((DOCKER_HUB | OLD_DOCKER_HUB, path)) => path,
            _ => text,
        };
        let name = name.strip_prefix(LIBRARY).filter(|rest| !rest.contains('/')).unwrap_or(name);
        match name.rsplit_once(':') {
            Some((untagged, DEFAULT_TAG)) => untagged,
            _ => name,
        }
    }

    /// Splits the text, and fills in Docker's defaults.
    fn unchecked(text: &str) -> Self {
        let (name, digest) = match text.split_once('@') {
            Some((name, digest)) => (name, Some(digest.to_owned())),
            None => (text, None),
        };
        let (name, tag) = match name.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag.to_owned())),
            _ if digest.is_some() => (name, None),
            _ => (name, Some(DEFAULT_TAG.to_owned())),
        };
        let (registry, path) = match name.split_once('/') {
            Some((OLD_DOCKER_HUB, path)) => (DOCKER_HUB, path),
            Some((host, path)) if looks_like_host(host) => (host, path),
            _ => (DOCKER_HUB, name),
        };
        let library = if registry == DOCKER_HUB && !path.contains('/') { LIBRARY } else { "" };
        let repository = format!("{library}{path}");
        Self { written: text.to_owned(), registry: registry.to_owned(), repository, tag, digest }
    }

    /// With the registry and tag spelt out, as the daemon wants it.
    pub fn qualified(&self) -> String {
        let tag = self.tag.as_ref().map(|tag| format!(":{tag}")).unwrap_or_default();
        let digest = self.digest.as_ref().map(|digest| format!("@{digest}")).unwrap_or_default();
        format!("{}/{}{tag}{digest}", self.registry, self.repository)
    }

    /// The same name, printing as [`ImageName::qualified`] does.
    pub fn spelt_out(&self) -> Self {
        Self { written: self.qualified(), ..self.clone() }
    }

    /// The last part of the repository and the tag, such as `centos:7`.
    pub fn short_name(&self) -> String {
        let name = self.repository.rsplit('/').next().unwrap_or_default();
        format!("{name}:{}", self.tag.as_deref().unwrap_or_default())
    }

    pub fn registry(&self) -> &str {
        &self.registry
    }

    pub fn is_on_docker_hub(&self) -> bool {
        self.registry == DOCKER_HUB
    }

    pub fn repository(&self) -> &str {
        &self.repository
    }

    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    /// The same name with this digest, in place of any that it has.
    pub fn with_digest(&self, digest: Digest) -> Self {
        Self { digest: Some(digest.to_string()), ..self.clone() }.spelt_out()
    }

    pub fn has_digest(&self) -> bool {
        self.digest.is_some()
    }
}

/// Docker's grammar, without its regular expression: compiling that takes longer than a whole `show`.
impl FromStr for ImageName {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let name = Self::unchecked(text);
        let fault = if !is_registry(&name.registry) {
            "its registry is not `HOST` or `HOST:PORT`"
        } else if name.repository.len() > 255 || !name.repository.split('/').all(is_path_part) {
            "its repository can have up to 255 lower-case letters and digits, with `/`, `.`, `_` or `-` between them"
        } else if !name.tag().is_none_or(is_tag) {
            "its tag can have up to 128 letters, digits and `_`, with `.` or `-` after the first"
        } else if !name.digest.as_deref().is_none_or(is_digest) {
            "its digest is not `sha256:` and 64 hexadecimal digits"
        } else {
            return Ok(name);
        };
        Err(ParseError::new(text, format!("an image name: {fault}")))
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// A registry or a folder of one, with all that is below it.
#[derive(Debug, DeserializeFromStr)]
pub struct RegistryFolder(String);

#[derive(Debug, thiserror::Error)]
#[error("it is not `HOST[:PORT][/FOLDER]`, which has neither a scheme nor a tag")]
pub struct RegistryFolderError;

impl RegistryFolder {
    pub fn holds(&self, image: &ImageName) -> bool {
        format!("{}/{}/", image.registry.to_lowercase(), image.repository)
            .starts_with(&format!("{}/", self.0))
    }
}

impl FromStr for RegistryFolder {
    type Err = RegistryFolderError;

    fn from_str(text: &str) -> Result<Self, RegistryFolderError> {
        let text = text.trim_end_matches('/').to_lowercase();
        let mut parts = text.split('/');
        let has_host = parts.next().is_some_and(|host| looks_like_host(host) && is_registry(host));
        if has_host && parts.all(is_path_part) { Ok(Self(text)) } else { Err(RegistryFolderError) }
    }
}

/// Any other first part of a name is an account on Docker Hub.
fn looks_like_host(text: &str) -> bool {
    text.contains(['.', ':']) || text == "localhost"
}

fn is_registry(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "0"));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    host.split('.').all(is_label) && !port.is_empty() && port.chars().all(|c| c.is_ascii_digit())
}

fn is_path_part(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |gap: &str| matches!(gap, "." | "_" | "__") || gap.chars().all(|c| c == '-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}

fn is_tag(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.len() <= 128 && text.starts_with(is_word) && text.chars().all(|c| is_word(c) || ".-".contains(c))
}

fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, digits)| {
        matches!((algorithm, digits.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && digits.chars().all(|c| c.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_qualified_as_docker_does() {
        for (written, qualified) in [
            ("ubuntu", "docker.io/library/ubuntu:latest"),
            ("nvidia/cuda:11.8.0-base-ubi8", "docker.io/nvidia/cuda:11.8.0-base-ubi8"),
            ("localhost:5000/a/b:1", "localhost:5000/a/b:1"),
        ] {
            assert_eq!(written.parse::<ImageName>().unwrap().qualified(), qualified);
            assert_eq!(ImageName::qualify(ImageName::familiar(qualified)), qualified);
        }
    }

    #[test]
    fn names_read_as_the_reference_grammar_reads_them() {
        let digest = format!("@{}", Digest::of(""));
        let hosts =
            ["", "localhost/", "a.b:5000/", "A.b/", "index.docker.io/", "a.b:/", "-a.b/", "a..b/", "/"];
        let paths = ["a", "a/b", "a__b/c--d.e", "a___b", "a._b", "aB", "a-", "a//b", "a b", ""];
        let ends = ["", ":1.0-A_b", ":", ":-a", ":a:b", &digest, &format!(":1{digest}"), "@sha256:00", "@"];
        for (host, path, end) in itertools::iproduct!(hosts, paths, ends) {
            let text = [host, path, end].concat();
            let expected = text.parse::<oci_spec::distribution::Reference>().ok().map(|name| name.whole());
            assert_eq!(text.parse::<ImageName>().ok().map(|name| name.qualified()), expected, "{text}");
        }
    }
}
