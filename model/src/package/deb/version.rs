//! The order of versions, as in dpkg. The `debversion` crate takes `1.a` for older than `1.a0`, and
//! refuses characters that dpkg only warns of.

use std::cmp::Ordering;

use crate::package::metadata::PackageVersion;

pub fn compare(left: &PackageVersion, right: &PackageVersion) -> Ordering {
    let orders = parts(left).into_iter().zip(parts(right)).map(|(left, right)| compare_part(left, right));
    orders.fold(Ordering::Equal, Ordering::then)
}

/// The epoch, the upstream version and the revision.
fn parts(version: &PackageVersion) -> [&[u8]; 3] {
    let (epoch, rest) = version.as_str().split_once(':').unwrap_or(("", version.as_str()));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision].map(str::as_bytes)
}

fn compare_part(mut left: &[u8], mut right: &[u8]) -> Ordering {
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        order = take_run(&mut left).cmp(&take_run(&mut right));
    }
    order
}

/// The weights of the text at the start, and the length and digits of the number after that.
fn take_run<'a>(part: &mut &'a [u8]) -> (Vec<i32>, usize, &'a [u8]) {
    let mut take = |belongs: fn(&u8) -> bool| {
        let (run, rest) = part.split_at(part.iter().take_while(|byte| belongs(byte)).count());
        *part = rest;
        run
    };
    let weight = |&byte: &u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    // Only a tilde comes before the text's end.
    let text = take(|byte| !byte.is_ascii_digit()).iter().map(weight).chain([0]).collect();
    take(|byte| *byte == b'0');
    let number = take(u8::is_ascii_digit);
    (text, number.len(), number)
}
