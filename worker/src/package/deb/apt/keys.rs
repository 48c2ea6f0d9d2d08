//! Copies a base's keys to where the toolchain's apt can read them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpufile_oci::Digest;
use itertools::Itertools;

use super::fault::{Fault, REMOVE};
use super::source_list::Repository;
use crate::fetch::apt_conf::{Files, Settings};
use crate::fs::Root;

/// Those for every source without `signed-by`.
pub const TRUSTED: &str = "/tmp/apt/trusted";
const NAMED: &str = "/tmp/apt/keys";
const ARMOUR: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const SIGNED_BY: &str = "signed-by";

pub fn adopt_trusted(settings: &Settings) -> Result<()> {
    fs::create_dir_all(TRUSTED)?;
    let files = settings.files(Files::Keys).into_iter().filter_map(|file| settings.base.find(file));
    for file in files {
        keep(&fs::read(file)?, TRUSTED)?;
    }
    Ok(())
}

/// Points each `signed-by` at copies of its keys.
pub fn adopt_named(repository: &mut Repository, base: Root) -> Result<()> {
    for value in repository.entries.iter_mut().filter_map(|entry| entry.options.get_mut(SIGNED_BY)) {
        *value = if value.contains(ARMOUR) {
            keep(value.as_bytes(), NAMED)?.display().to_string()
        } else {
            let words = value.split([',', ' ', '\t', '\n']).filter(|word| !word.is_empty());
            words.map(|word| adopt_word(word, base)).collect::<Result<Vec<_>>>()?.join(",")
        };
    }
    Ok(())
}

/// A word is a fingerprint or a file. To apt, a missing file is one without keys.
fn adopt_word(word: &str, base: Root) -> Result<String> {
    if !word.starts_with('/') {
        let is_fingerprint = word.trim_end_matches('!').chars().all(|c| c.is_ascii_hexdigit());
        let fault = || Fault::lasting("its `signed-by` is neither a path nor a fingerprint", REMOVE);
        return if is_fingerprint { Ok(word.to_owned()) } else { Err(fault().into()) };
    }
    let file = base.find(word).filter(|file| file.is_file());
    let key = file.map(fs::read).transpose()?.unwrap_or_default();
    Ok(keep(&key, NAMED)?.display().to_string())
}

/// Debian 12's apt goes by the extension, and wants armour without spaces or carriage returns.
fn keep(key: &[u8], folder: &str) -> Result<PathBuf> {
    let text = String::from_utf8_lossy(key);
    let tidied = text.contains(ARMOUR).then(|| text.lines().map(str::trim).join("\n") + "\n");
    let (contents, extension) = tidied.as_ref().map_or((key, "gpg"), |text| (text.as_bytes(), "asc"));
    let path = Path::new(folder).join(Digest::of(contents).hex()).with_extension(extension);
    // Another repository's apt may be reading the same key.
    fs::create_dir_all(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&file, contents)?;
    file.persist(&path)?;
    Ok(path)
}
