//! `/etc/ld.so.cache`, as any glibc's `ldconfig` writes it on a little-endian machine.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::path::PathBuf;

pub const PATH: &str = "/etc/ld.so.cache";

/// A header with a count, then entries that begin with flags, a name and a path.
struct Format {
    magic: &'static [u8],
    count_at: usize,
    header_bytes: usize,
    entry_bytes: usize,
    /// Or else strings are counted from the header's start.
    strings_follow_entries: bool,
}

const FORMATS: [Format; 2] = [
    // Before glibc 2.32 this comes first, and the other follows with the same libraries.
    Format {
        magic: b"ld.so-1.7.0",
        count_at: 12,
        header_bytes: 16,
        entry_bytes: 12,
        strings_follow_entries: true,
    },
    Format {
        magic: b"glibc-ld.so.cache1.1",
        count_at: 20,
        header_bytes: 48,
        entry_bytes: 24,
        strings_follow_entries: false,
    },
];

/// The paths for each soname, best first and of every architecture. A damaged cache has none.
pub fn parse(bytes: &[u8]) -> BTreeMap<String, Vec<PathBuf>> {
    let mut cache = BTreeMap::<_, Vec<_>>::new();
    for (name, path) in entries(bytes).unwrap_or_default() {
        cache.entry(name.to_owned()).or_default().push(path.into());
    }
    cache
}

fn entries(bytes: &[u8]) -> Option<Vec<(&str, &str)>> {
    let format = FORMATS.iter().find(|format| bytes.starts_with(format.magic))?;
    let number =
        |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let end = format.header_bytes + number(bytes, format.count_at)? * format.entry_bytes;
    let strings = bytes.get(if format.strings_follow_entries { end } else { 0 }..)?;
    let string =
        |entry, at| CStr::from_bytes_until_nul(strings.get(number(entry, at)?..)?).ok()?.to_str().ok();
    let entries = bytes.get(format.header_bytes..end)?.chunks(format.entry_bytes);
    Some(entries.filter_map(|entry| string(entry, 4).zip(string(entry, 8))).collect())
}
