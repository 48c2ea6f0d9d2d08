//! A component's name stays in its own files, so that adding one needs no other. CUDA's is everywhere.

use std::fs;
use std::path::{Path, PathBuf};

use gpufile_model::component::Component;

const CRATES: [&str; 6] = ["oci", "proto", "model", "worker", "frontend", "cli"];
/// The grammar of NVIDIA's tags, and the list of the checks' modules for single components.
const EXEMPT: [&str; 2] = ["model/src/tags", "worker/src/verify/components/mod.rs"];
/// `ucx-module` is a check's name in reports.
const EXEMPT_WORD: &str = "UcxModule";

fn rust_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn folded(text: &str) -> String {
    text.to_lowercase().replace(['-', '_'], "")
}

/// The lines that name a component, other than in comments and tests.
fn mentions<'a>(source: &'a str, component: &str) -> Vec<&'a str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let names_it = |line: &&str| folded(&line.replace(EXEMPT_WORD, "")).contains(&folded(component));
    code.lines().filter(|line| !line.trim_start().starts_with("//")).filter(names_it).collect()
}

#[test]
fn a_name_is_found_in_any_spelling() {
    let source =
        "// rdma-core\nlet a = Kind::RdmaCore;\nrdma_core();\n#[cfg(test)]\nmod tests {\n\"rdma-core\"";
    assert_eq!(mentions(source, "rdma-core"), ["let a = Kind::RdmaCore;", "rdma_core();"]);
}

#[test]
fn no_code_names_a_component_outside_its_own_module() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut found = Vec::new();
    for file in CRATES.iter().flat_map(|name| rust_files(&root.join(name).join("src"))) {
        let path = file.strip_prefix(root).unwrap();
        let is_for_tests = ["tests", "fixtures"].iter().any(|word| path.to_string_lossy().contains(word));
        if is_for_tests || EXEMPT.iter().any(|exempt| path.starts_with(exempt)) {
            continue;
        }
        let (source, stem) =
            (fs::read_to_string(&file).unwrap(), file.file_stem().unwrap().to_string_lossy());
        for name in Component::names().filter(|name| *name != "cuda" && folded(name) != folded(&stem)) {
            found.extend(
                mentions(&source, name).iter().map(|line| format!("{}: {}", path.display(), line.trim())),
            );
        }
    }
    assert!(found.is_empty(), "move what these know into the definition:\n{}", found.join("\n"));
}
