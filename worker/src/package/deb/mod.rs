//! Debian, Ubuntu and their kin.

pub mod apt;
pub mod archive;
mod control;
pub mod database;
pub mod index;
pub mod method;
pub mod overrides;
pub mod pack;
pub mod register;
pub mod unpack;

use std::str::FromStr;

use anyhow::{Context, Result};
use deb822_fast::Paragraph;
use gpufile_model::package::PackageMetadata;
use gpufile_oci::ParseError;
use itertools::Itertools;

fn field<'a>(stanza: &'a Paragraph, name: &str) -> Result<&'a str> {
    stanza
        .get(name)
        .with_context(|| format!("the entry for {} has no {name}", stanza.get("Package").unwrap_or("?")))
}

fn list<T: FromStr<Err = ParseError>>(stanza: &Paragraph, fields: &[&str]) -> Result<Vec<T>> {
    let items = fields.iter().filter_map(|name| stanza.get(name)).flat_map(|value| value.split(','));
    items.filter(|item| !item.trim().is_empty()).map(|item| Ok(item.parse()?)).collect()
}

fn read_record(stanza: &Paragraph) -> Result<PackageMetadata> {
    Ok(PackageMetadata {
        name: field(stanza, "Package")?.into(),
        version: field(stanza, "Version")?.into(),
        requires: list(stanza, &["Pre-Depends", "Depends"])?,
        provides: list(stanza, &["Provides"])?,
    })
}

/// One line of a stanza, or nothing for an empty list.
fn list_field(name: &str, items: &[impl std::fmt::Display]) -> String {
    if items.is_empty() { String::new() } else { format!("{name}: {}\n", items.iter().join(", ")) }
}
