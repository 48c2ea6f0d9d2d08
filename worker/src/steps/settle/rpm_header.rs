//! The times in a package's header, as each kind of rpm database stores it.

use std::ops::RangeInclusive;

use gpufile_model::protocol::settle::FIXED_TIME;
use rpm::IndexTag;

/// No signature or digest covers these two.
const TIMES: [IndexTag; 2] = [IndexTag::RPMTAG_INSTALLTIME, IndexTag::RPMTAG_INSTALLTID];

/// Not every rpm takes both times from `SOURCE_DATE_EPOCH`. Returns whether any was replaced.
pub fn replace_times(header: &mut [u8], during: &RangeInclusive<i64>) -> bool {
    let is_stamped = |time: &&mut [u8; 4]| during.contains(&u32::from_be_bytes(**time).into());
    let mut is_changed = false;
    for tag in TIMES {
        if let Some(time) = value_of(header, tag).filter(is_stamped) {
            *time = FIXED_TIME.to_be_bytes();
            is_changed = true;
        }
    }
    is_changed
}

/// The package's key in the index `Installtid`. That has the target's byte order, and all targets are
/// little-endian.
pub fn transaction_key(header: &mut [u8]) -> Option<[u8; 4]> {
    value_of(header, IndexTag::RPMTAG_INSTALLTID).map(|id| u32::from_be_bytes(*id).to_le_bytes())
}

/// A header is a count and a size, that many entries of tag, type, offset and count, and the values.
fn value_of(header: &mut [u8], tag: IndexTag) -> Option<&mut [u8; 4]> {
    let words = header.as_chunks::<4>().0;
    let number = |word: &[u8; 4]| u32::from_be_bytes(*word) as usize;
    let entries = words.get(2..2 + 4 * number(words.first()?))?;
    let [_, _, offset, _] =
        entries.as_chunks::<4>().0.iter().find(|[found, ..]| number(found) == tag as usize)?;
    let start = 4 * (2 + entries.len()) + number(offset);
    header.get_mut(start..)?.first_chunk_mut()
}
