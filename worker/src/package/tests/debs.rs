//! Debs that no packer would make.

use std::fs;
use std::io::Read;

use gpufile_model::package::Family::Deb;
use liblzma::stream::{LzmaOptions, Stream};
use tar::EntryType;
use tar::EntryType::{Block, Char, Directory, Fifo, GNULongName, Link, Regular, Symlink, XHeader};

use super::{assert_refused, survives_damage, unpack};
use crate::fs::MAX_ENTRIES;

fn header(kind: EntryType, name: &str, target: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o755);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn with_contents(kind: EntryType, name: &str, contents: &str) -> Vec<u8> {
    let mut entry = [header(kind, name, "", contents.len() as u64), contents.into()].concat();
    entry.resize(entry.len().next_multiple_of(512), 0);
    entry
}

fn file(name: &str) -> Vec<u8> {
    with_contents(Regular, name, "text")
}

fn long_named(name: &str) -> Vec<u8> {
    [with_contents(GNULongName, "././@LongLink", name), file("short")].concat()
}

fn ar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ar::Builder::new(Vec::new());
    for &(name, bytes) in members {
        archive.append(&ar::Header::new(name.into(), bytes.len() as u64), bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn deb(control: &[u8], data: &[u8]) -> Vec<u8> {
    ar(&[("debian-binary", b"2.0\n"), ("_extra", b"odd"), ("control.tar", control), ("data.tar", data)])
}

#[test]
fn entries_that_reach_beyond_their_package_are_refused() {
    let outside = tempfile::tempdir().unwrap();
    let folder = outside.path().to_str().unwrap();
    fs::write(outside.path().join("theirs"), "theirs").unwrap();
    let door = header(Symlink, "./door", folder, 0);
    for (entries, reason) in [
        (vec![file("./a/../../b")], "has `..` in it"),
        (vec![long_named("./a/../../b")], "has `..` in it"),
        (vec![with_contents(XHeader, "pax", "13 path=../b\n"), file("a")], "has `..` in it"),
        (vec![file(&format!("{folder}/new"))], "is an absolute path"),
        (vec![header(Link, "./a", &format!("{folder}/theirs"), 0)], "is an absolute path"),
        (vec![header(Link, "./a", "../package", 0)], "has `..` in it"),
        (vec![header(Link, "./a", "./b", 0)], "no earlier file"),
        (vec![door.clone(), file("./door/new")], "behind /door, a link that the same archive makes"),
        (vec![door.clone(), header(Directory, "./door/", "", 0)], "behind /door"),
        (vec![door.clone(), header(Link, "./a", "./door/theirs", 0)], "behind /door"),
        (vec![header(Symlink, "./up", "..", 0), file("./up/new")], "behind /up"),
        (vec![header(Char, "./a", "", 0)], "special file"),
        (vec![header(Block, "./a", "", 0)], "special file"),
        (vec![header(Fifo, "./a", "", 0)], "special file"),
        (vec![file("./etc/.wh.passwd")], "deletes other files"),
        (vec![file("./etc/.wh..wh..opq/a")], "deletes other files"),
    ] {
        assert_refused(Deb, &deb(&[], &entries.concat()), reason);
    }
    assert_refused(Deb, &deb(&file("../postinst"), &[]), "its control archive: ../postinst has `..` in it");
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
}

#[test]
fn what_is_over_a_limit_is_refused() {
    let conffiles = with_contents(Regular, "./conffiles", "/etc/a\n");
    let empty = header(Regular, "./a", "", 0);
    let folders = format!("{}/", "d".repeat(250)).repeat(15);
    let deep = (0..1200).flat_map(|number| long_named(&format!("{number}/{folders}a"))).collect();
    for (control, data, reason) in [
        (vec![], header(Regular, "./a", "", 3 << 30), "with ./a, it unpacks to more than the 2048 MiB"),
        (vec![], header(Regular, "./a", "", u64::MAX >> 1), "unpacks to more than"),
        (header(Regular, "./md5sums", "", 33 << 20), vec![], "control archive: with ./md5sums"),
        (conffiles, header(Regular, "./etc/a", "", 33 << 20), "its conffiles: with /etc/a"),
        (vec![], long_named(&"a".repeat(5000)), "a name of 5000 bytes"),
        (vec![], long_named(&"a".repeat(1 << 20)), "header is over the 64 KiB allowed"),
        (vec![], with_contents(XHeader, "pax", &"a".repeat(1 << 20)), "header is over the 64 KiB allowed"),
        (vec![], deep, "its names take more than the 32 MiB allowed"),
    ] {
        assert_refused(Deb, &deb(&control, &data), reason);
    }
    // Folders, because those are made only once.
    let many = zstd::encode_all(header(Directory, "./", "", 0).repeat(1000).as_slice(), 1).unwrap();
    let data = [many.repeat(MAX_ENTRIES / 1000), zstd::encode_all(empty.as_slice(), 1).unwrap()].concat();
    assert_refused(Deb, &deb(&[], &data), "more than the 250000 entries");
}

#[test]
fn a_damaged_container_is_refused() {
    let whole = deb(&[], &file("./a"));
    for (package, reason) in [
        (b"<html>".to_vec(), "it is not a deb"),
        (whole[..whole.len() - 600].to_vec(), "it ends in the middle of data.tar"),
        (deb(&[], &header(Regular, "./a", "", 10)), "it ends in the middle of ./a"),
        (ar(&[("debian-binary", b"3.0\n")]), "its format is not 2"),
        (ar(&[("debian-binary", b"2.0\n"), ("data.tar", b"")]), "it has data.tar where control.tar belongs"),
        (ar(&[("debian-binary", b"2.0\n"), ("control.tar", b"")]), "it has no data.tar"),
    ] {
        assert_refused(Deb, &package, reason);
    }
    let control = with_contents(Regular, "./control", "Package: a\nPre-Depends: b (>= 1)\n");
    survives_damage(Deb, &deb(&control, &[long_named("./a"), header(Link, "./b", "./a", 0)].concat()));
}

#[test]
fn every_compression_that_dpkg_reads_is_read() {
    // The folder is in the oldest format's spelling.
    let tar = [header(Regular, "./a/", "", 0), file("./a/b")].concat();
    let (first, second) = tar.split_at(700);
    let lzma = Stream::new_lzma_encoder(&LzmaOptions::new_preset(1).unwrap()).unwrap();
    let encoders: [Box<dyn Read>; 5] = [
        Box::new(flate2::read::GzEncoder::new(&tar[..], flate2::Compression::fast())),
        Box::new(bzip2::read::BzEncoder::new(&tar[..], bzip2::Compression::fast())),
        Box::new(zstd::stream::read::Encoder::new(&tar[..], 1).unwrap()),
        Box::new(liblzma::read::XzEncoder::new(first, 1).chain(liblzma::read::XzEncoder::new(second, 1))),
        Box::new(liblzma::read::XzEncoder::new_stream(&tar[..], lzma)),
    ];
    for mut encoder in encoders {
        let mut data = Vec::new();
        encoder.read_to_end(&mut data).unwrap();
        let folder = unpack(Deb, &deb(&[], &data)).unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("layer/a/b")).unwrap(), "text");
    }
}
