//! The framing of rpm's headers, which the rpm library takes on trust.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use rpm::IndexTag;

use crate::fs::{MAX_METADATA_BYTES, check_entry_count};

const LEAD_BYTES: usize = 96;
const LEAD_MAGIC: [u8; 4] = [0xed, 0xab, 0xee, 0xdb];
/// For the start of a header, and for each entry of its index.
const ROW_BYTES: usize = 16;
const BINARY: usize = 7;

/// The lead, the signature header and the main header.
pub fn read(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ensure!(
        take(input, LEAD_BYTES, &mut bytes).is_ok_and(|lead| lead.starts_with(&LEAD_MAGIC)),
        "it is not an rpm"
    );
    take_header(input, &mut bytes)?;
    take(input, bytes.len().next_multiple_of(8) - bytes.len(), &mut bytes)?;
    take_header(input, &mut bytes)?;
    Ok(bytes)
}

fn take<'a>(input: &mut impl Read, count: usize, bytes: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let (start, mebibytes) = (bytes.len(), MAX_METADATA_BYTES >> 20);
    ensure!((start + count) as u64 <= MAX_METADATA_BYTES, "its headers are over the {mebibytes} MiB allowed");
    ensure!(input.take(count as u64).read_to_end(bytes)? == count, "it ends in the middle of its headers");
    Ok(&bytes[start..])
}

fn take_header(input: &mut impl Read, bytes: &mut Vec<u8>) -> Result<()> {
    let [_, _, rows, size] = numbers(take(input, ROW_BYTES, bytes)?);
    let (index, values) = take(input, rows * ROW_BYTES + size, bytes)?.split_at(rows * ROW_BYTES);
    // Values that overlap could each cost as much memory as the whole header.
    let mut unclaimed = size;
    for [tag, kind, offset, count] in index.chunks(ROW_BYTES).map(numbers) {
        if kind != BINARY {
            check_entry_count(count)?;
        }
        let length = values.get(offset..).and_then(|rest| value_length(kind, count, rest));
        let left = length.and_then(|length| unclaimed.checked_sub(length));
        unclaimed = left.with_context(|| format!("its header is damaged at tag {tag}"))?;
    }
    Ok(())
}

/// A 32-bit value in a header as a database stores it, which starts at the count of rows and the size.
pub fn stored_number(header: &mut [u8], tag: IndexTag) -> Option<&mut [u8; 4]> {
    let rows = u32::from_be_bytes(*header.first_chunk()?) as usize;
    let (index, values) = header.get_mut(8..)?.split_at_mut_checked(rows * ROW_BYTES)?;
    let [_, _, offset, _] =
        index.chunks(ROW_BYTES).map(numbers).find(|[found, ..]| *found == tag as usize)?;
    values.get_mut(offset..)?.first_chunk_mut()
}

fn numbers(row: &[u8]) -> [usize; 4] {
    std::array::from_fn(|place| u32::from_be_bytes(row.as_chunks().0[place]) as usize)
}

fn value_length(kind: usize, count: usize, rest: &[u8]) -> Option<usize> {
    let strings = |count: usize| {
        let mut ends = rest.iter().enumerate().filter(|(_, byte)| **byte == 0);
        count.checked_sub(1).map_or(Some(0), |last| ends.nth(last).map(|(end, _)| end + 1))
    };
    let length = match kind {
        1 | 2 | BINARY => count,
        3 => 2 * count,
        4 => 4 * count,
        5 => 8 * count,
        6 => strings(1)?,
        8 | 9 => strings(count)?,
        _ => return None,
    };
    (length <= rest.len()).then_some(length)
}
