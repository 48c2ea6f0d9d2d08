//! Valid inputs to start from, drawn from the examples and the frozen lock.

use std::fs;
use std::path::Path;

use serde_json::Value;

const FUZZ_FOLDER: &str = env!("CARGO_MANIFEST_DIR");

/// `cargo fuzz` gives libFuzzer this folder, which it reads once the program has started.
pub fn add_to_corpus(target: &str, seeds: &[String]) {
    let corpus = Path::new(FUZZ_FOLDER).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

pub fn recipe() -> Vec<String> {
    examples("gpufile.yaml")
}

pub fn dockerfile() -> Vec<String> {
    examples("Dockerfile")
}

pub fn lock() -> Vec<String> {
    vec![fs::read_to_string(Path::new(FUZZ_FOLDER).join("../model/src/lock/format-1.lock")).unwrap()]
}

pub fn image_name() -> Vec<String> {
    words(|word| word.starts_with("docker.io/") || word.starts_with("nvidia/"))
}

pub fn platform() -> Vec<String> {
    words(|word| word.starts_with("linux/"))
}

pub fn mirrors() -> Vec<String> {
    let urls = words(|word| word.starts_with("https://"));
    urls.array_windows().map(|[one, other]| format!("{one}={other},{other}/..={one}/")).collect()
}

pub fn template() -> Vec<String> {
    recipe().concat().lines().filter(|line| line.contains('$')).map(str::to_owned).collect()
}

pub fn dependency() -> Vec<String> {
    dependencies_on_packages(&serde_json::from_str(&lock()[0]).unwrap())
}

pub fn tag() -> Vec<String> {
    image_name().iter().filter_map(|name| name.strip_prefix("nvidia/cuda:")).map(str::to_owned).collect()
}

/// The file of this name in each example that has one.
fn examples(name: &str) -> Vec<String> {
    let examples = fs::read_dir(Path::new(FUZZ_FOLDER).join("../examples")).unwrap();
    let mut files: Vec<_> = examples.map(|example| example.unwrap().path().join(name)).collect();
    files.retain(|file| file.exists());
    files.sort();
    files.iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

/// The wanted words of the recipes and the lock, less those with a variable.
fn words(is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let text = [recipe(), lock()].concat().concat();
    let words = text.split([' ', '\n', '"', ',', '[', ']']);
    let mut words: Vec<_> = words.filter(|word| is_wanted(word) && !word.contains('$')).collect();
    words.sort_unstable();
    words.dedup();
    words.into_iter().map(str::to_owned).collect()
}

fn dependencies_on_packages(part: &Value) -> Vec<String> {
    if let (Some(name), Some(version)) = (part["name"].as_str(), part["version"].as_str()) {
        return vec![format!("{name} (>= {version}) | {name}:any")];
    }
    match part {
        Value::Array(items) => items.iter().flat_map(dependencies_on_packages).collect(),
        Value::Object(members) => members.values().flat_map(dependencies_on_packages).collect(),
        _ => Vec::new(),
    }
}
