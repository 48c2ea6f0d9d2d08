//! The loader's rules.

use std::fs::{self, File};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::tree::{S390X, Tree};
use crate::elf::Binary;

#[test]
fn a_missing_library_is_named_with_the_file_that_needs_it() {
    let tree = Tree::new();
    tree.program("/usr/bin/tool").needs("liba.so.1").link();
    tree.library("/usr/lib/liba.so.1").needs("libb.so.2").link();
    tree.assert_finds(&["error library /usr/lib/liba.so.1 needs libb.so.2 … install the package"]);
    tree.library("/opt/b/libb.so.2").link();
    tree.assert_finds(&["error library /usr/lib/liba.so.1 needs libb.so.2 … it is in /opt/b: add that"]);
    tree.symlink("/usr/lib/libb.so.2", "/opt/b/libb.so.2");
    tree.assert_finds(&[]);
}

#[test]
fn an_rpath_is_inherited_and_a_runpath_is_not() {
    let tree = Tree::new();
    tree.library("/opt/app/lib/liba.so").needs("libb.so").link();
    tree.library("/opt/app/lib/libb.so").link();
    tree.symlink("/usr/bin/app", "/opt/app/bin/app");
    let app = || tree.program("/opt/app/bin/app").needs("liba.so");
    app().rpath("/nowhere:$ORIGIN/../lib").link();
    tree.assert_finds(&[]);
    app().runpath("${ORIGIN}/../lib").link();
    tree.assert_finds(&["error library /opt/app/lib/liba.so needs libb.so"]);
    // What is loaded already is not looked for.
    app().needs("libb.so").runpath("$ORIGIN/../lib").link();
    tree.assert_finds(&[]);

    app().rpath("$ORIGIN/../lib").link();
    tree.library("/opt/app/lib/liba.so").needs("libb.so").runpath("/nowhere").link();
    tree.assert_finds(&["error library /opt/app/lib/liba.so needs libb.so"]);
}

#[test]
fn the_variable_beats_a_runpath_and_not_an_rpath() {
    let mut tree = Tree::new();
    tree.library("/opt/new/liba.so").defines("A_2").link();
    tree.library("/opt/old/liba.so").defines("A_1").link();
    tree.settings.library_path = ":relative:/opt/old".into();
    let tool = || tree.program("/usr/bin/tool").needs_version("liba.so", "A_2");
    tool().rpath("/opt/new").link();
    tree.assert_finds(&[]);
    tool().runpath("/opt/new").link();
    tree.assert_finds(&["error symbol-version /usr/bin/tool needs A_2, which /opt/old/liba.so lacks"]);
    tree.library("/opt/old/liba.so").link();
    tree.assert_finds(&[]);
}

#[test]
fn a_configured_folder_counts_only_through_the_cache() {
    let tree = Tree::new();
    tree.program("/usr/bin/tool").needs("liba.so.1").link();
    tree.library("/opt/a/liba.so.1").link();
    tree.write("/etc/ld.so.conf", "/opt/a\n");
    for format in ["compat", "new"] {
        tree.write("/etc/ld.so.cache", "glibc-ld.so.cache1.1 damaged");
        tree.assert_finds(&["error library /usr/bin/tool … run ldconfig"]);
        tree.ldconfig(format);
        tree.assert_finds(&[]);
    }
    tree.remove("/opt/a/liba.so.1");
    tree.assert_finds(&["error library /usr/bin/tool"]);
}

#[test]
fn the_default_folders_are_those_of_the_images_own_loader() {
    let tree = Tree::new();
    tree.program("/usr/bin/tool").needs("liba.so.1").link();
    tree.library("/usr/lib64/liba.so.1").link();
    tree.assert_finds(&["error library /usr/bin/tool"]);
    tree.library("/usr/lib/liba.so.1").link();
    tree.assert_finds(&[]);
    tree.program("/usr/bin/tool").needs("liba.so.1").flag("-Wl,-z,nodefaultlib").link();
    tree.assert_finds(&["error library /usr/bin/tool"]);
}

#[test]
fn a_program_needs_its_interpreter() {
    let tree = Tree::new();
    tree.program("/app/server").needs("libc.so").flag("-Wl,--dynamic-linker=/own/ld.so").link();
    tree.assert_finds(&["error library /app/server needs /own/ld.so"]);
    tree.library("/own/ld.so").link();
    tree.assert_finds(&[]);
}

#[test]
fn a_library_for_another_processor_is_a_fault_and_serves_nothing() {
    let tree = Tree::new();
    tree.program("/usr/bin/tool").needs("liba.so.1").link();
    for path in ["/usr/lib/liba.so.1", "/opt/app/libb.so"] {
        tree.library(path).link();
        tree.set_machine(path, S390X);
    }
    tree.assert_finds(&[
        "error architecture /opt/app/libb.so is built for s390x",
        "error architecture /usr/lib/liba.so.1 is built for s390x",
        "error library /usr/bin/tool",
    ]);
}

#[test]
fn huge_files_pipes_and_loops_of_links_do_no_harm() {
    let tree = Tree::new();
    tree.library("/usr/lib/libhuge.so").needs("libloop.so").needs("libpipe.so").link();
    File::options().write(true).open(tree.place("/usr/lib/libhuge.so")).unwrap().set_len(1 << 36).unwrap();
    tree.symlink("/usr/lib/libloop.so", "libloop.so");
    for pipe in ["/usr/lib/libpipe.so", "/etc/ld.so.cache"] {
        rustix::fs::mkfifoat(rustix::fs::CWD, tree.place(pipe), 0o755.into()).unwrap();
    }
    tree.assert_finds(&["error library /usr/lib/libhuge.so needs libloop", "error library … needs libpipe"]);
}

#[test]
fn damage_to_a_file_is_no_reason_to_panic() {
    let tree = Tree::new();
    tree.library("/liba.so").needs("libb.so").defines("A_1").runpath("/opt").link();
    let (path, whole) = (tree.place("/damaged.so"), fs::read(tree.place("/liba.so")).unwrap());
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Binary::read(&File::open(&path).unwrap())
    };
    assert_eq!(read(&whole).unwrap().needed, ["libb.so"]);
    assert!(read(&whole[..whole.len() / 8]).is_none());

    let in_use: Vec<_> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
    let damage = prop::collection::vec((prop::sample::select(in_use), 0..8usize, any::<u8>()), 1..8);
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() });
    let survives = |damage: Vec<(usize, usize, u8)>| {
        let mut bytes = whole.clone();
        damage.into_iter().for_each(|(at, after, byte)| bytes[(at + after) % whole.len()] = byte);
        read(&bytes);
        Ok(())
    };
    runner.run(&damage, survives).unwrap();
}
