mod debs;
mod rpms;
mod scripts;
#[path = "../../../../tests/shared/shellcheck.rs"]
mod shellcheck;
mod version_order;

use std::fs;

use anyhow::Result;
use gpufile_model::layout::Layout;
use gpufile_model::package::Family;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use tempfile::TempDir;

use crate::fs::Tree;

/// Unpacks into the folder `layer` of the result, and checks that nothing appeared beside that.
fn unpack(family: Family, package: &[u8]) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let [file, layer] = ["package", "layer"].map(|name| folder.path().join(name));
    fs::write(&file, package)?;
    fs::create_dir(&layer)?;
    let mut tree = Tree::new(&layer, &Layout::default())?;
    let outcome = super::unpack(family, &file, &mut tree).and_then(|_| tree.finish());
    assert_eq!(fs::read_dir(&folder)?.count(), 2);
    outcome.map(|()| folder)
}

#[track_caller]
fn assert_refused(family: Family, package: &[u8], reason: &str) {
    let message = format!("{:#}", unpack(family, package).expect_err(reason));
    assert!(message.contains(reason), "no {reason:?} in {message:?}");
}

fn seeded_runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(1);
    TestRunner::new(ProptestConfig {
        rng_seed,
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

/// No damage may cause a panic, or a write outside the layer.
fn survives_damage(family: Family, package: &[u8]) {
    unpack(family, package).unwrap();
    let damage = prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(0xff)]), 1..4);
    let outcome = seeded_runner(1000).run(&damage, |changes| {
        let mut damaged = package.to_vec();
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut damaged) = byte);
        drop(unpack(family, &damaged));
        Ok(())
    });
    outcome.unwrap();
}
