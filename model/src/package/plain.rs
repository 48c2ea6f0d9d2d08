//! What a lock or an index may say. Its names and paths end up in command lines, in the package
//! managers' files and in addresses, where they must mean nothing but themselves.

use percent_encoding::percent_decode_str;

use super::metadata::{Dependency, PackageMetadata};
use crate::url::Address;

/// A package's name or version.
pub fn word(text: &str) -> Result<(), String> {
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || c == '/';
    let is_plain = !text.is_empty() && !text.starts_with('-') && !text.contains(is_odd);
    require(is_plain, text, "a package's name or version")
}

pub fn record(PackageMetadata { name, version, requires, provides }: &PackageMetadata) -> Result<(), String> {
    word(name)?;
    word(version.as_str())?;
    requires.iter().flat_map(|any| &any.0).chain(provides).try_for_each(relation)
}

/// rpm's dependencies can be paths and expressions, so they only have to stay on their line.
pub fn relation(Dependency { name, bound }: &Dependency) -> Result<(), String> {
    let version = bound.as_ref().map_or("", |bound| bound.version.as_str());
    [name, version]
        .into_iter()
        .try_for_each(|part| require(!part.contains(char::is_control), part, "part of a dependency"))
}

/// Any scheme will do: the base's package sources may have any that its package manager knows.
pub fn address(text: &str) -> Result<(), String> {
    let has_scheme = text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.contains(':');
    let is_url = has_scheme && !text.contains(char::is_control);
    is_url.ok_or_else(|| format!("`{}` is not a URL", Address::from(text).to_string().escape_debug()))
}

pub fn image_path(text: &str) -> Result<(), String> {
    require(text.starts_with('/') && only_descends(text), text, "an absolute path without `..`")
}

/// The address of a file that an index lists. `folder` ends in a slash.
pub fn address_in(folder: &str, file: &str) -> Result<String, String> {
    let is_inside = only_descends(&percent_decode_str(file).decode_utf8_lossy());
    require(is_inside, file, "inside the repository's folder")?;
    Ok(format!("{folder}{}", file.trim_start_matches("./")))
}

fn only_descends(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| part != "..")
}

fn require(holds: bool, text: &str, kind: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("`{}` is not {kind}", text.escape_debug())) }
}
