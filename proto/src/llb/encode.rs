//! Encodes an operation to the same bytes as Go's deterministic encoder.
//!
//! From v0.18 the daemon re-encodes each operation and files source locations and warnings under
//! the digest of its own bytes. prost differs from it in two ways: it writes a `oneof` in number
//! order rather than last, and it leaves out empty map values.

use prost::Message;
use prost::encoding::{bytes, string};

use crate::pb;

const OP_SOURCE: u32 = 3;
const SOURCE_IDENTIFIER: u32 = 1;
const SOURCE_ATTRS: u32 = 2;
const MAP_KEY: u32 = 1;
const MAP_VALUE: u32 = 2;

pub(super) fn encode(mut op: pb::Op) -> Vec<u8> {
    let operation = op.op.take();
    let mut encoded = op.encode_to_vec();
    match operation {
        Some(pb::op::Op::Source(source)) => bytes::encode(OP_SOURCE, &encode_source(&source), &mut encoded),
        Some(other) => other.encode(&mut encoded),
        None => {}
    }
    encoded
}

fn encode_source(source: &pb::SourceOp) -> Vec<u8> {
    let mut encoded = Vec::new();
    string::encode(SOURCE_IDENTIFIER, &source.identifier, &mut encoded);
    for (key, value) in &source.attrs {
        let mut entry = Vec::new();
        string::encode(MAP_KEY, key, &mut entry);
        string::encode(MAP_VALUE, value, &mut entry);
        bytes::encode(SOURCE_ATTRS, &entry, &mut encoded);
    }
    encoded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn source_op(attrs: impl IntoIterator<Item = (String, String)>) -> pb::Op {
        let source = pb::SourceOp { identifier: "i".into(), attrs: attrs.into_iter().collect() };
        pb::Op {
            platform: Some(pb::Platform { architecture: "a".into(), ..Default::default() }),
            constraints: Some(Default::default()),
            op: Some(pb::op::Op::Source(source)),
            ..Default::default()
        }
    }

    #[test]
    fn the_operation_comes_last_and_keeps_empty_values() {
        let (platform, constraints) = (b"\x52\x03\x0a\x01a".as_slice(), b"\x5a\x00".as_slice());
        let source = b"\x1a\x0a\x0a\x01i\x12\x05\x0a\x01k\x12\x00".as_slice();
        assert_eq!(
            encode(source_op([("k".into(), String::new())])),
            [platform, constraints, source].concat()
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_source_decodes_to_itself(attrs in prop::collection::btree_map(".{0,200}", ".{0,200}", 0..5)) {
            let op = source_op(attrs);
            prop_assert_eq!(pb::Op::decode(encode(op.clone()).as_slice()).unwrap(), op);
        }
    }
}
