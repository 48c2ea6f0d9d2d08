//! The real package managers judge our order. If they agree on all neighbours in a sorted list, they
//! agree on every pair in it.

use std::cmp::Ordering;
use std::process::Command;

use gpufile_model::package::{Family, PackageVersion};
use itertools::Itertools;
use proptest::strategy::{Strategy, ValueTree};

use super::seeded_runner;

/// Few different pieces, so that many versions differ late or not at all.
fn neighbours(family: Family, pattern: &str, count: usize) -> Vec<(PackageVersion, PackageVersion)> {
    let (mut runner, strategy) = (seeded_runner(0), proptest::string::string_regex(pattern).unwrap());
    let versions = (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).unique();
    let versions = versions.map(|text| PackageVersion::from(text.as_str()));
    versions.sorted_by(|left, right| family.compare(left, right)).tuple_windows().collect()
}

#[test]
fn debs_are_in_dpkgs_order() {
    let piece = "(0|00|1|01|9|10|18446744073709551616|a|Z|~|\\.|\\+|_)";
    let pattern = format!("((0|1|01|10):)?[01]{piece}{{0,3}}(-{piece}{{1,2}}){{0,2}}");
    for (left, right) in neighbours(Family::Deb, &pattern, 1500) {
        let relation = if Family::Deb.compare(&left, &right).is_eq() { "eq" } else { "lt" };
        let arguments = ["--compare-versions", left.as_str(), relation, right.as_str()];
        let output = Command::new("dpkg").args(arguments).output().expect("dpkg is installed");
        assert!(output.status.success(), "dpkg denies {left} {relation} {right}");
    }
}

#[test]
fn rpms_are_in_rpms_order() {
    let piece = "(0|00|1|01|9|10|18446744073709551616|a|Z|~|\\^|\\.|\\+|_)";
    let pattern = format!("((0|1|01|10):)?{piece}{{1,4}}-{piece}{{1,2}}");
    for pairs in neighbours(Family::Rpm, &pattern, 5000).chunks(500) {
        let lua = pairs
            .iter()
            .map(|(left, right)| format!("print(rpm.vercmp('{left}', '{right}') .. ' ')"))
            .join("\n");
        let output = Command::new("rpm")
            .args(["--eval", &format!("%{{lua: {lua}}}")])
            .output()
            .expect("rpm is installed");
        let answers = String::from_utf8(output.stdout).unwrap();
        for ((left, right), answer) in pairs.iter().zip_eq(answers.split_whitespace()) {
            let theirs: Ordering = answer.parse::<i8>().unwrap().cmp(&0);
            assert_eq!(Family::Rpm.compare(left, right), theirs, "{left} against {right}");
        }
    }
}
