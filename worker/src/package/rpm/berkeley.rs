//! Berkeley DB's files, as rpm has them on our platforms: little-endian hash tables and B-trees, without
//! checksums, duplicates or subdatabases. Any other file, or a damaged one, gives `None`.

use std::collections::BTreeMap;
use std::ops::Range;

/// Under this, rpm's `Packages` has no header, but the last number that it gave to one.
pub const COUNTER_KEY: [u8; 4] = [0; 4];

const HASH_MAGIC: usize = 0x06_1561;
const BTREE_MAGIC: usize = 0x05_3162;
/// Those of Berkeley DB 4 and 5.
const VERSIONS: [usize; 2] = [8, 9];

/// The fields of the first page.
mod meta {
    use std::ops::Range;

    pub const MAGIC: Range<usize> = 12..16;
    pub const VERSION: Range<usize> = 16..20;
    pub const PAGE_SIZE: Range<usize> = 20..24;
    /// Encryption, checksums and partitions, and the features of the access method.
    pub const OPTIONS: [Range<usize>; 3] = [24..25, 26..27, 48..52];
    pub const FIRST_FREE_PAGE: Range<usize> = 28..32;
    pub const LAST_PAGE: Range<usize> = 32..36;
    pub const ID: Range<usize> = 52..72;
    pub const ROOT_PAGE: Range<usize> = 88..92;
    pub const WHOLE: Range<usize> = 0..512;
}

/// The fields that start any other page. The offsets of its items follow, or an overflow page's data.
mod header {
    use std::ops::Range;

    pub const LOG_OFFSET: Range<usize> = 4..8;
    pub const NUMBER: Range<usize> = 8..12;
    pub const PREVIOUS: Range<usize> = 12..16;
    pub const NEXT: Range<usize> = 16..20;
    /// In an overflow page, how many items refer to it.
    pub const ITEMS: Range<usize> = 20..22;
    /// In an overflow page, the length of its data.
    pub const LOWEST_ITEM: Range<usize> = 22..24;
    pub const LEVEL: Range<usize> = 24..25;
    pub const KIND: Range<usize> = 25..26;
    pub const SIZE: usize = 26;
}

/// The kinds of pages.
const FREE: usize = 0;
const UNSORTED_BUCKET: usize = 2;
const BRANCH: usize = 3;
const LEAF: usize = 5;
const OVERFLOW: usize = 7;
const HASH_META: usize = 8;
const BTREE_META: usize = 9;
const BUCKET: usize = 13;

/// The kinds of items.
const INLINE: usize = 1;
const OVERFLOWING: usize = 3;
/// An overflowing item has its kind and padding, and then these.
const FIRST_OVERFLOW_PAGE: Range<usize> = 4..8;
const TOTAL_LENGTH: Range<usize> = 8..12;
/// A B-tree's item starts with these. In a bucket, the kind comes first.
const ITEM_LENGTH: Range<usize> = 0..2;
const ITEM_KIND: Range<usize> = 2..3;
/// A branch's item goes on with this, a count that is not kept, and its key.
const CHILD_PAGE: Range<usize> = 4..8;
const BRANCH_KEY: usize = 12;

/// What stands for a position in the log where there is no log.
const NOT_LOGGED: usize = 1;

/// Where in the file the pieces of a key or value are.
pub struct Stored(Vec<Range<usize>>);

pub struct Database {
    bytes: Vec<u8>,
    page_size: usize,
}

impl Database {
    pub fn is_one(bytes: &[u8]) -> bool {
        matches!(number(bytes, meta::MAGIC), Some(HASH_MAGIC | BTREE_MAGIC))
    }

    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        let page_size = number(&bytes, meta::PAGE_SIZE)?;
        let is_usual = Self::is_one(&bytes)
            && VERSIONS.contains(&number(&bytes, meta::VERSION)?)
            && meta::OPTIONS.into_iter().all(|field| number(&bytes, field) == Some(0))
            && page_size >= meta::WHOLE.len()
            && bytes.len().is_multiple_of(page_size);
        is_usual.then_some(Self { bytes, page_size })
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn set_id(&mut self, id: &[u8; 20]) {
        self.bytes[meta::ID].copy_from_slice(id);
    }

    /// Gaps and padding hold whatever was in the library's memory.
    pub fn wipe_unused_bytes(&mut self) -> Option<()> {
        for page in self.bytes.chunks_mut(self.page_size) {
            let mut wiped = vec![0; page.len()];
            for used in used_parts(page)? {
                wiped.get_mut(used.clone())?.copy_from_slice(&page[used]);
            }
            page.copy_from_slice(&wiped);
        }
        Some(())
    }

    /// A hash table's keys and values.
    pub fn hashed_records(&self) -> Option<Vec<(Stored, Stored)>> {
        (number(&self.bytes, meta::MAGIC)? == HASH_MAGIC).then_some(())?;
        let mut records = Vec::new();
        for (page, start) in self.bytes.chunks(self.page_size).zip((0..).step_by(self.page_size)) {
            if matches!(number(page, header::KIND)?, BUCKET | UNSORTED_BUCKET) {
                for [key, value] in bucket_items(page)?.as_chunks().0 {
                    records.push((self.locate(shifted(key, start))?, self.locate(shifted(value, start))?));
                }
            }
        }
        Some(records)
    }

    /// The contents of a bucket's item.
    fn locate(&self, place: Range<usize>) -> Option<Stored> {
        let item = self.bytes.get(place.clone())?;
        let mut pieces = Vec::new();
        if usize::from(*item.first()?) == INLINE {
            pieces.push(place.start + 1..place.end);
            return Some(Stored(pieces));
        }
        let (mut next, mut left) = (number(item, FIRST_OVERFLOW_PAGE)?, number(item, TOTAL_LENGTH)?);
        (left <= self.bytes.len()).then_some(())?;
        while left > 0 {
            let page = self.bytes.chunks(self.page_size).nth(next)?;
            let data = overflow_data(page).filter(|data| !data.is_empty())?;
            left = left.checked_sub(data.len())?;
            pieces.push(shifted(&data, next * self.page_size));
            next = number(page, header::NEXT)?;
        }
        Some(Stored(pieces))
    }

    pub fn read(&self, stored: &Stored) -> Vec<u8> {
        stored.0.iter().map(|piece| &self.bytes[piece.clone()]).collect::<Vec<_>>().concat()
    }

    /// `contents` is as long as what it replaces.
    pub fn overwrite(&mut self, stored: &Stored, mut contents: &[u8]) {
        for piece in &stored.0 {
            let (part, rest) = contents.split_at(piece.len());
            self.bytes[piece.clone()].copy_from_slice(part);
            contents = rest;
        }
    }

    /// Makes a B-tree hold just these, in one leaf. With the usual page size, 169 fit.
    pub fn replace_records(&mut self, records: &BTreeMap<[u8; 4], Vec<u8>>) -> Option<()> {
        (number(&self.bytes, meta::MAGIC)? == BTREE_MAGIC).then_some(())?;
        self.bytes.truncate(self.page_size);
        let root = self.add_page(LEAF);
        let mut items = Vec::new();
        for (key, value) in records {
            let mut key_item = [&[0; ITEM_KIND.end][..], key, &[0]].concat();
            put(&mut key_item, ITEM_LENGTH, key.len());
            put(&mut key_item, ITEM_KIND, INLINE);
            let mut value_item = vec![0; TOTAL_LENGTH.end];
            put(&mut value_item, ITEM_KIND, OVERFLOWING);
            put(&mut value_item, FIRST_OVERFLOW_PAGE, self.add_overflow_pages(value));
            put(&mut value_item, TOTAL_LENGTH, value.len());
            items.extend([key_item, value_item]);
        }
        fill_leaf(self.page(root), &items)?;
        let last = self.page_count() - 1;
        put(&mut self.bytes, meta::ROOT_PAGE, root);
        put(&mut self.bytes, meta::FIRST_FREE_PAGE, 0);
        put(&mut self.bytes, meta::LAST_PAGE, last);
        Some(())
    }

    /// Returns the first one's number.
    fn add_overflow_pages(&mut self, value: &[u8]) -> usize {
        let first = self.page_count();
        for piece in value.chunks(self.page_size - header::SIZE) {
            let added = self.add_page(OVERFLOW);
            let page = self.page(added);
            put(page, header::ITEMS, 1);
            put(page, header::LOWEST_ITEM, piece.len());
            page[header::SIZE..][..piece.len()].copy_from_slice(piece);
            if added > first {
                put(page, header::PREVIOUS, added - 1);
                put(self.page(added - 1), header::NEXT, added);
            }
        }
        first
    }

    fn add_page(&mut self, kind: usize) -> usize {
        let added = self.page_count();
        self.bytes.resize(self.bytes.len() + self.page_size, 0);
        let page = self.page(added);
        put(page, header::LOG_OFFSET, NOT_LOGGED);
        put(page, header::NUMBER, added);
        put(page, header::KIND, kind);
        added
    }

    fn page(&mut self, number: usize) -> &mut [u8] {
        &mut self.bytes[number * self.page_size..][..self.page_size]
    }

    fn page_count(&self) -> usize {
        self.bytes.len() / self.page_size
    }
}

/// Items fill a page from its end.
fn fill_leaf(page: &mut [u8], items: &[Vec<u8>]) -> Option<()> {
    let mut lowest = page.len();
    for (index, item) in items.iter().enumerate() {
        let slot = offset_slot(index);
        lowest = lowest.checked_sub(item.len()).filter(|&start| start >= slot.end)?;
        page[lowest..][..item.len()].copy_from_slice(item);
        put(page, slot, lowest);
    }
    put(page, header::ITEMS, items.len());
    put(page, header::LOWEST_ITEM, lowest);
    put(page, header::LEVEL, 1);
    Some(())
}

fn used_parts(page: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut used = Vec::new();
    used.push(0..header::SIZE);
    match number(page, header::KIND)? {
        FREE => return Some(used),
        HASH_META | BTREE_META => return Some([meta::WHOLE].into()),
        OVERFLOW => return Some([0..header::SIZE, overflow_data(page)?].into()),
        BUCKET | UNSORTED_BUCKET => {
            for item in bucket_items(page)? {
                match usize::from(*page.get(item.start)?) {
                    INLINE => used.push(item),
                    OVERFLOWING => used.extend(overflowing_parts(item.start, 0..1)),
                    _ => return None,
                }
            }
        }
        kind @ (LEAF | BRANCH) => {
            for start in item_offsets(page)? {
                used.extend(tree_item_parts(page, start, kind)?);
            }
        }
        _ => return None,
    }
    used.push(header::SIZE..offset_slot(number(page, header::ITEMS)?).start);
    Some(used)
}

fn tree_item_parts(page: &[u8], start: usize, page_kind: usize) -> Option<Vec<Range<usize>>> {
    let item = page.get(start..)?;
    let length = number(item, ITEM_LENGTH)?;
    let mut parts = Vec::new();
    match (page_kind, number(item, ITEM_KIND)?) {
        (LEAF, INLINE) => parts.push(0..ITEM_KIND.end + length),
        (LEAF, OVERFLOWING) => parts.extend(overflowing_parts(0, ITEM_KIND)),
        (BRANCH, INLINE) => parts.extend([0..ITEM_KIND.end, CHILD_PAGE, BRANCH_KEY..BRANCH_KEY + length]),
        (BRANCH, OVERFLOWING) => {
            parts.extend([0..ITEM_KIND.end, CHILD_PAGE]);
            parts.extend(overflowing_parts(BRANCH_KEY, ITEM_KIND));
        }
        _ => return None,
    }
    Some(parts.iter().map(|part| shifted(part, start)).collect())
}

fn overflowing_parts(start: usize, kind: Range<usize>) -> [Range<usize>; 3] {
    [kind, FIRST_OVERFLOW_PAGE, TOTAL_LENGTH].map(|part| shifted(&part, start))
}

fn overflow_data(page: &[u8]) -> Option<Range<usize>> {
    let data = header::SIZE..header::SIZE + number(page, header::LOWEST_ITEM)?;
    (number(page, header::KIND)? == OVERFLOW && data.end <= page.len()).then_some(data)
}

/// Each ends where the one before it starts.
fn bucket_items(page: &[u8]) -> Option<Vec<Range<usize>>> {
    let base_states = item_offsets(page)?;
    let ends = [page.len()].into_iter().chain(base_states.iter().copied());
    Some(base_states.iter().zip(ends).map(|(&start, end)| start..end).collect())
}

fn item_offsets(page: &[u8]) -> Option<Vec<usize>> {
    (0..number(page, header::ITEMS)?).map(|index| number(page, offset_slot(index))).collect()
}

fn offset_slot(index: usize) -> Range<usize> {
    shifted(&(0..2), header::SIZE + 2 * index)
}

fn shifted(range: &Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

fn number(bytes: &[u8], field: Range<usize>) -> Option<usize> {
    Some(bytes.get(field)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
}

fn put(bytes: &mut [u8], field: Range<usize>, number: usize) {
    let width = field.len();
    bytes[field].copy_from_slice(&number.to_le_bytes()[..width]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PAGE_SIZE: usize = 512;

    /// A B-tree whose values each take two pages.
    fn tree(keys: u32) -> Option<Vec<u8>> {
        let mut bytes = vec![0; PAGE_SIZE];
        put(&mut bytes, meta::MAGIC, BTREE_MAGIC);
        put(&mut bytes, meta::VERSION, 9);
        put(&mut bytes, meta::PAGE_SIZE, PAGE_SIZE);
        put(&mut bytes, header::KIND, BTREE_META);
        let mut database = Database::parse(bytes)?;
        database.replace_records(&(0..keys).map(|key| (key.to_le_bytes(), vec![7; PAGE_SIZE])).collect())?;
        Some(database.into_bytes())
    }

    #[test]
    fn only_gaps_are_wiped() {
        let clean = tree(1).unwrap();
        let mut dirty = clean.clone();
        // The leaf's middle, the padding of its key, and the end of the value's last page.
        for place in [PAGE_SIZE + 100, 2 * PAGE_SIZE - 1, 4 * PAGE_SIZE - 1] {
            dirty[place] = 0xff;
        }
        let mut database = Database::parse(dirty).unwrap();
        database.wipe_unused_bytes().unwrap();
        assert!(database.into_bytes() == clean);
    }

    #[test]
    fn what_would_be_harmed_is_declined() {
        assert!(tree(20).is_some() && tree(21).is_none());
        let mut with_checksums = tree(1).unwrap();
        with_checksums[26] = 1;
        assert!(Database::parse(with_checksums).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2048, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_file_is_declined_or_keeps_its_size(
            kind in prop::sample::select(&[LEAF, BRANCH, BUCKET][..]),
            damage in prop::collection::vec((PAGE_SIZE + 16..PAGE_SIZE + 36, any::<u8>()), 0..3),
        ) {
            let mut bytes = tree(2).unwrap();
            let size = bytes.len();
            put(&mut bytes, meta::MAGIC, HASH_MAGIC);
            put(&mut bytes[PAGE_SIZE..], header::KIND, kind);
            damage.into_iter().for_each(|(place, byte)| bytes[place] = byte);
            let mut database = Database::parse(bytes).unwrap();
            if database.wipe_unused_bytes().is_some() {
                for (_, value) in database.hashed_records().unwrap_or_default() {
                    database.overwrite(&value, &database.read(&value));
                }
                prop_assert_eq!(database.into_bytes().len(), size);
            }
        }
    }
}
