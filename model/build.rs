//! Builds in every file of `components/`, so that a new one needs no list.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../components");
    let mut files = Vec::new();
    for entry in fs::read_dir("../components")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".sh")) {
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/../components/", {name:?})"#);
            files.push(format!("({name:?}, include_str!({path}))"));
        }
    }
    files.sort();
    let out = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&out).join("components.rs"), format!("&[{}]", files.join(",")))
}
