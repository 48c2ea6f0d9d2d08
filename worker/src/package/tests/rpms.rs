//! Rpms that no packer would make.

use gpufile_model::package::Family::Rpm;
use rpm::{BuildConfig, CompressionType, FileOptions, IndexTag, PackageBuilder, PackageMetadata};

use super::{assert_refused, survives_damage};

const SIZE: u32 = 0x123;

/// Uncompressed, so that tests can change it in place.
fn sample() -> Vec<u8> {
    let mut builder = PackageBuilder::new("a", "1", "MIT", "noarch", "A test");
    builder.using_config(BuildConfig::v4().source_date(0u32).compression(CompressionType::None));
    builder.with_symlink(FileOptions::symlink("/opt/door", "..")).unwrap();
    builder
        .with_file_contents(vec![b'x'; SIZE as usize], FileOptions::new("/opt/wall/file").permissions(0o644))
        .unwrap();
    let mut bytes = Vec::new();
    builder.build().unwrap().write(&mut bytes).unwrap();
    bytes
}

fn replaced(package: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut changed = package.to_vec();
    for (start, _) in package.windows(old.len()).enumerate().filter(|(_, found)| *found == old) {
        changed[start..start + old.len()].copy_from_slice(new);
    }
    assert_ne!(changed, package);
    changed
}

#[test]
fn entries_that_reach_beyond_their_package_are_refused() {
    let package = sample();
    assert_refused(Rpm, &replaced(&package, b"/opt/wall/", b"/../../ww/"), "has `..` in it");
    assert_refused(Rpm, &replaced(&package, b"/wall/", b"/door/"), "behind /opt/door");
    assert_refused(Rpm, &replaced(&package, b"file\0", b".wh.\0"), "deletes other files");
    let [regular, device] = [0o100644u16, 0o020644].map(u16::to_be_bytes);
    assert_refused(Rpm, &replaced(&package, &regular, &device), "special file");
}

#[test]
fn headers_and_payload_must_agree_and_stay_within_the_limits() {
    let package = sample();
    let offsets = PackageMetadata::parse(&mut package.as_slice()).unwrap().get_package_segment_offsets();
    let (header, payload) = (offsets.header as usize, offsets.payload as usize);
    let with_number = |place: usize, number: u32| {
        [&package[..place], &number.to_be_bytes(), &package[place + 4..]].concat()
    };
    let tag = (IndexTag::RPMTAG_BASENAMES as u32).to_be_bytes();
    let names = header + 16 * package[header..].chunks(16).position(|row| row.starts_with(&tag)).unwrap();
    let trailer = package.windows(6).rposition(|found| found == b"070701").unwrap();
    let larger = replaced(&package, b"00000123", b"f0000123");
    for (package, reason) in [
        (b"<html>".to_vec(), "it is not an rpm"),
        (with_number(header + 12, u32::MAX), "headers are over the 32 MiB allowed"),
        (with_number(names + 8, 1 << 20), "its header is damaged at tag 1117"),
        (with_number(names + 12, 1 << 20), "more than the 250000 entries"),
        (package[..payload - 1].to_vec(), "it ends in the middle of its headers"),
        (package[..trailer - 20].to_vec(), "damaged or cut short"),
        ([&package[..payload], &package[trailer..]].concat(), "its payload lacks /opt/door"),
        ([&package[..trailer], &package[payload..]].concat(), "more often than its header"),
        (replaced(&larger, &SIZE.to_be_bytes(), &0xf000_0123u32.to_be_bytes()), "unpacks to more than"),
        (larger, "differ on the size of ./opt/wall/file"),
    ] {
        assert_refused(Rpm, &package, reason);
    }
    survives_damage(Rpm, &package);
}
