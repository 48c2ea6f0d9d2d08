use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use gpufile_model::layout::Layout;
use gpufile_model::layout::PathFilter::{Exclude, Include};

use super::entry::{Attributes, Kind};
use super::links::under;
use super::writer::Tree;
use super::*;

fn file(tree: &mut Tree, name: &str) -> Result<()> {
    tree.add(Path::new(name), Kind::File(&mut name.as_bytes()), Attributes::root(0o644))
}

fn link(tree: &mut Tree, name: &str, target: &Path) {
    tree.add(Path::new(name), Kind::Symlink(target), Attributes::root(0o777)).unwrap();
}

fn usr_merged() -> Layout {
    Layout { links: [("/lib".into(), "/usr/lib".into())].into(), filters: Vec::new() }
}

#[test]
fn the_bases_links_are_followed_and_not_replaced() {
    let root = tempfile::tempdir().unwrap();
    let mut tree = Tree::new(root.path(), &usr_merged()).unwrap();
    tree.add(Path::new("./lib/"), Kind::Directory, Attributes::root(0o700)).unwrap();
    file(&mut tree, "./lib/a").unwrap();
    tree.finish().unwrap();
    assert!(root.path().join("usr/lib/a").is_file() && !root.path().join("lib").exists());
}

#[test]
fn nothing_lands_outside() {
    let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(outside.path().join("theirs"), "theirs").unwrap();
    let mut tree = Tree::new(root.path(), &Layout::default()).unwrap();
    assert!(file(&mut tree, "a/../../b").is_err());
    link(&mut tree, "door", outside.path());
    link(&mut tree, "alias", &outside.path().join("theirs"));
    assert!(file(&mut tree, "door/through").is_err());
    // A later package may use the link, as it may the base's.
    tree.take_listing();
    file(&mut tree, "door/through").unwrap();
    for original in ["door/theirs", "alias"] {
        assert!(
            tree.add(Path::new("h"), Kind::HardLink(Path::new(original)), Attributes::root(0o777)).is_err()
        );
    }
    file(&mut tree, "alias").unwrap();
    assert!(under(root.path(), &outside.path().join("through")).is_file());
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(outside.path().join("theirs")).unwrap(), "theirs");
}

#[test]
fn the_last_matching_filter_decides() {
    let root = tempfile::tempdir().unwrap();
    let filters = vec![Exclude("/doc/*".into()), Include("/doc/*/copyright".into())];
    let mut tree = Tree::new(root.path(), &Layout { filters, ..Layout::default() }).unwrap();
    ["doc/a/README", "doc/a/copyright"].into_iter().try_for_each(|name| file(&mut tree, name)).unwrap();
    let written: Vec<_> = tree.take_listing().into_iter().map(|entry| entry.path).collect();
    assert_eq!(written, ["/doc", "/doc/a", "/doc/a/copyright"]);
}

#[test]
fn a_self_contained_tree_can_be_read_from_outside() {
    let root = tempfile::tempdir().unwrap();
    let mut tree = Tree::self_contained(root.path(), &usr_merged()).unwrap();
    file(&mut tree, "lib/libm.so.6").unwrap();
    link(&mut tree, "lib/sub/libm.so", Path::new("/lib/libm.so.6"));
    assert_eq!(fs::read_to_string(root.path().join("lib/sub/libm.so")).unwrap(), "lib/libm.so.6");
}

#[test]
fn a_package_may_repeat_the_bases_link_and_write_through_it() {
    let root = tempfile::tempdir().unwrap();
    let mut tree = Tree::new(root.path(), &usr_merged()).unwrap();
    link(&mut tree, "lib", Path::new("usr/lib"));
    file(&mut tree, "lib/a").unwrap();
    link(&mut tree, "lib", Path::new("opt"));
    assert!(file(&mut tree, "lib/b").is_err());
}

#[test]
fn patterns_are_read_as_fnmatch_reads_them() {
    for (pattern, matched, other) in
        [("/doc**", "/doc/a/b", "/do"), ("/[^a]*", "/b/c", "/a/c"), (r"/a\*\[b", "/a*[b", "/ax[b")]
    {
        let patterns = filters::Patterns::new(&[Exclude(pattern.into())]).unwrap();
        assert_eq!([matched, other].map(|path| patterns.keep(Path::new(path), false)), [false, true]);
    }
}

#[test]
fn the_largest_file_with_one_name_moves_with_its_folders() {
    let (root, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut tree = Tree::new(root.path(), &usr_merged()).unwrap();
    let dated = Attributes { modified: 7, ..Attributes::root(0o750) };
    tree.add(Path::new("usr/lib"), Kind::Directory, dated.clone()).unwrap();
    for name in ["lib/small", "lib/the-largest", "opt/larger-still-but-linked"] {
        file(&mut tree, name).unwrap();
    }
    let linked = Kind::HardLink(Path::new("opt/larger-still-but-linked"));
    tree.add(Path::new("opt/again"), linked, Attributes::root(0o644)).unwrap();
    let listing = tree.take_listing();
    tree.move_largest_file(&listing, other.path()).unwrap();
    tree.finish().unwrap();

    let moved = other.path().join("usr/lib/the-largest");
    assert_eq!(fs::read_to_string(&moved).unwrap(), "lib/the-largest");
    assert_eq!(Attributes::of(&moved.metadata().unwrap()), Attributes::root(0o644));
    assert!(!other.path().join("opt").exists() && !root.path().join("usr/lib/the-largest").exists());
    for root in [&root, &other] {
        assert_eq!(Attributes::of(&root.path().join("usr/lib").metadata().unwrap()), dated);
    }
}

#[test]
fn a_name_that_no_script_could_give_away_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let mut tree = Tree::new(root.path(), &Layout::default()).unwrap();
    let mut add = |user| {
        let attributes = Attributes::root(0o644).owned_by(user, "");
        tree.add(Path::new(OsStr::from_bytes(b"caf\xe9")), Kind::File(&mut &b""[..]), attributes)
    };
    add("root").unwrap();
    assert!(format!("{:#}", add("daemon").unwrap_err()).contains("not UTF-8"));
}
