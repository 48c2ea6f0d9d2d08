//! Runs each target on its seeds, without libFuzzer.

use std::fs;
use std::path::Path;

/// In how many places each seed is damaged, at most.
const PLACES: usize = 16;

fn check(name: &str, property: fn(&[u8]) -> bool, seeds: &[String]) {
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("targets/{name}.rs"));
    assert!(fs::read_to_string(program).unwrap().contains(&format!("target!({name})")));
    assert!(!seeds.is_empty(), "there are no seeds");
    let mut refusals = 0;
    for seed in seeds {
        assert!(property(seed.as_bytes()), "this seed is not valid: {seed}");
        for place in (0..seed.len()).step_by(seed.len().div_ceil(PLACES)) {
            let (start, end) = seed.as_bytes().split_at(place);
            let damaged = [start, &[start, &end[1..]].concat()];
            refusals += damaged.into_iter().filter(|input| !property(input)).count();
        }
    }
    assert!(refusals > 0, "no damaged seed was refused");
}

macro_rules! tests {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), crate::properties::$name, &crate::seeds::$name());
        }
    )*};
}

tests!(dependency, dockerfile, image_name, lock, mirrors, platform, recipe, tag, template);
