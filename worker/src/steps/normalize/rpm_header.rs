//! The times in a package's header, as each kind of rpm database stores it.

use std::ops::RangeInclusive;

use gpufile_model::protocol::normalize::FIXED_TIME;
use rpm::IndexTag;

use crate::package::rpm::headers::stored_number;

/// No signature or digest covers these two.
const TIMES: [IndexTag; 2] = [IndexTag::RPMTAG_INSTALLTIME, IndexTag::RPMTAG_INSTALLTID];

/// Not every rpm takes both times from `SOURCE_DATE_EPOCH`. Returns whether any was replaced.
pub fn replace_times(header: &mut [u8], during: &RangeInclusive<i64>) -> bool {
    let is_stamped = |time: &&mut [u8; 4]| during.contains(&u32::from_be_bytes(**time).into());
    let mut is_changed = false;
    for tag in TIMES {
        if let Some(time) = stored_number(header, tag).filter(is_stamped) {
            *time = FIXED_TIME.to_be_bytes();
            is_changed = true;
        }
    }
    is_changed
}

/// The package's key in the index `Installtid`. That has the target's byte order, and all targets are
/// little-endian.
pub fn transaction_key(header: &mut [u8]) -> Option<[u8; 4]> {
    stored_number(header, IndexTag::RPMTAG_INSTALLTID).map(|id| u32::from_be_bytes(*id).to_le_bytes())
}
