//! Tests that the product's code has the shape that `docs/architecture.md` draws.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::Deserialize;

use crate::host::{self, checkout};
use crate::process::Run;

/// The folder of each of the product's crates, and those that it may depend on.
const PRODUCT: [(&str, &[&str]); 6] = [
    ("oci", &[]),
    ("proto", &["oci"]),
    ("model", &["oci"]),
    ("worker", &["model", "oci"]),
    ("frontend", &["proto", "model", "oci"]),
    ("cli", &["frontend", "worker", "model", "oci"]),
];
const TOOLS: [&str; 3] = ["fuzz", "tests", "tests/standins"];

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    path: Option<PathBuf>,
    kind: Option<String>,
}

fn folder_in_checkout(path: &Path) -> &str {
    path.strip_prefix(checkout()).unwrap().to_str().unwrap()
}

#[test]
fn crates_depend_on_each_other_only_as_drawn() {
    let metadata = host::cargo().args(["metadata", "--format-version=1", "--no-deps"]).read().unwrap();
    let workspace: Workspace = serde_json::from_str(&metadata).unwrap();
    assert_eq!(workspace.packages.len(), PRODUCT.len() + TOOLS.len(), "give each crate its place above");
    for (folder, allowed) in PRODUCT {
        let manifest = checkout().join(folder).join("Cargo.toml");
        let package = workspace.packages.iter().find(|package| package.manifest_path == manifest).unwrap();
        for dependency in &package.dependencies {
            let Some(other) = dependency.path.as_deref().map(folder_in_checkout) else { continue };
            let is_test_tool = dependency.kind.as_deref() == Some("dev") && TOOLS.contains(&other);
            assert!(allowed.contains(&other) || is_test_tool, "{folder} must not depend on {other}");
        }
    }
}

#[test]
fn no_crate_has_an_import_cycle() {
    for (folder, _) in PRODUCT {
        let root = if folder == "cli" { "src/main.rs" } else { "src/lib.rs" };
        let imports = Imports::of_crate(&checkout().join(folder).join(root));
        assert!(!imports.by_module.is_empty(), "no import was found in {folder}");
        if let Some(cycle) = imports.cycle() {
            panic!("modules of {folder} import each other in a circle: {}", cycle.join(" -> "));
        }
    }
}

/// What each top-level module of a crate takes from the crate's root, outside its tests.
#[derive(Default)]
struct Imports {
    by_module: BTreeMap<String, BTreeSet<String>>,
    /// The module that each name in a `use` at the root comes from.
    reexports: BTreeMap<String, String>,
}

impl Imports {
    fn of_crate(root: &Path) -> Self {
        let mut imports = Self::default();
        imports.scan(tokens_of(root), &[], root.parent().unwrap());
        imports
    }

    /// `module` is the path of the module that the tokens are in, and `folder` holds its children.
    fn scan(&mut self, tokens: TokenStream, module: &[&str], folder: &Path) {
        let trees: Vec<TokenTree> = tokens.into_iter().collect();
        let words: Vec<String> = trees.iter().map(word).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let up_to_root = ["super", ":", ":"].repeat(module.len());
        let mut at = 0;
        while at < words.len() {
            let rest = &words[at..];
            match rest {
                ["#", "[cfg(test)]", ..] => {
                    at += rest.iter().position(|word| matches!(*word, ";" | "{")).unwrap_or(rest.len());
                }
                ["mod", name, end @ (";" | "{"), ..] => {
                    let body = if *end == ";" { module_file(folder, name) } else { inside(&trees[at + 2]) };
                    self.scan(body, &[module, &[*name]].concat(), &folder.join(name));
                    at += 2;
                }
                ["use", ..] if module.is_empty() => {
                    let end = at + rest.iter().position(|word| *word == ";").unwrap();
                    self.add_reexports(&trees[at + 1..end]);
                    at = end;
                }
                _ if module.is_empty() => {}
                ["crate", ":", ":", ..] => self.add(module[0], &trees[at + 3]),
                _ if rest.starts_with(&up_to_root) => self.add(module[0], &trees[at + up_to_root.len()]),
                _ => self.scan(inside(&trees[at]), module, folder),
            }
            at += 1;
        }
    }

    /// `tree` follows `crate::`, and is a name or a list of paths in braces.
    fn add(&mut self, module: &str, tree: &TokenTree) {
        let paths: Vec<String> = match tree {
            TokenTree::Group(list) => list.stream().into_iter().map(|tree| word(&tree)).collect(),
            name => vec![word(name)],
        };
        let first_names = paths.split(|word| word == ",").filter_map(<[String]>::first);
        self.by_module.entry(module.to_owned()).or_default().extend(first_names.cloned());
    }

    fn add_reexports(&mut self, path: &[TokenTree]) {
        let mut names = path.iter().flat_map(identifiers).filter(|name| name != "crate" && name != "self");
        let source = names.next().unwrap();
        self.reexports.extend(names.map(|name| (name, source.clone())));
    }

    /// Modules of which each imports the next. The last is the first again.
    fn cycle(&self) -> Option<Vec<&str>> {
        let mut cleared = BTreeSet::new();
        self.by_module.keys().find_map(|start| self.cycle_from(start, &[], &mut cleared))
    }

    fn cycle_from<'a>(
        &'a self,
        module: &'a str,
        importers: &[&'a str],
        cleared: &mut BTreeSet<&'a str>,
    ) -> Option<Vec<&'a str>> {
        let trail = [importers, &[module]].concat();
        if let Some(start) = importers.iter().position(|importer| *importer == module) {
            return Some(trail[start..].to_vec());
        }
        if cleared.contains(module) {
            return None;
        }
        let imported = self.by_module.get(module)?.iter().map(|name| self.owner(name));
        let mut others = imported.filter(|other| *other != module);
        let cycle = others.find_map(|other| self.cycle_from(other, &trail, cleared));
        cleared.insert(module);
        cycle
    }

    fn owner<'a>(&'a self, name: &'a str) -> &'a str {
        match self.reexports.get(name) {
            Some(source) if !self.by_module.contains_key(name) => source,
            _ => name,
        }
    }
}

fn tokens_of(file: &Path) -> TokenStream {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    text.parse().unwrap()
}

fn module_file(folder: &Path, name: &str) -> TokenStream {
    let file = folder.join(format!("{name}.rs"));
    tokens_of(&if file.exists() { file } else { folder.join(name).join("mod.rs") })
}

/// A block stands for its opening brace, and anything else for its text without spaces.
fn word(tree: &TokenTree) -> String {
    match tree {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{".to_owned(),
        _ => tree.to_string().replace(' ', ""),
    }
}

fn inside(tree: &TokenTree) -> TokenStream {
    match tree {
        TokenTree::Group(group) => group.stream(),
        _ => TokenStream::new(),
    }
}

fn identifiers(tree: &TokenTree) -> Vec<String> {
    match tree {
        TokenTree::Ident(name) => vec![name.to_string()],
        _ => inside(tree).into_iter().flat_map(|tree| identifiers(&tree)).collect(),
    }
}

/// The cycle in a crate where `a` imports `b`, `b` imports `c`, and `c/inner.rs` has this text.
fn made_up_cycle(inner: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("c")).unwrap();
    for (name, text) in [
        ("lib.rs", "mod a; mod b; mod c; pub use a::{Other, Thing};"),
        ("a.rs", "use crate::b::B;"),
        ("b.rs", "use super::c;"),
        ("c/mod.rs", "mod inner;"),
        ("c/inner.rs", inner),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    Imports::of_crate(&folder.path().join("lib.rs")).cycle().map(|cycle| cycle.join(" -> "))
}

#[test]
fn a_cycle_is_named_however_it_is_spelt() {
    for inner in [
        "use crate::a::Thing;",
        "use crate::{c::{X, Y}, a::Thing};",
        "use crate::Thing;",
        "use super::super::a;",
        "fn f() { assert!(crate::a::holds()); }",
        "mod deeper { use super::super::super::a; }",
        "#[cfg(test)] mod tests; use crate::a;",
    ] {
        assert_eq!(made_up_cycle(inner).as_deref(), Some("a -> b -> c -> a"), "{inner}");
    }
    assert_eq!(made_up_cycle("use crate::b;").as_deref(), Some("b -> c -> b"));
}

#[test]
fn tests_comments_and_namesakes_make_no_cycle() {
    for inner in [
        "#[cfg(test)] mod tests { use crate::a; }",
        "/// [`crate::a`]\nconst TEXT: &str = \"crate::a\";",
        "use super::a;",
        "use crate::{c::a, c::{b, Thing}};",
    ] {
        assert_eq!(made_up_cycle(inner), None, "{inner}");
    }
}
