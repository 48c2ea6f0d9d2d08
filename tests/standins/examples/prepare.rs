//! Builds the stand-ins without the rest of the lab: `prepare FOLDER [--full | --bench]`.

use std::env;
use std::path::Path;

use anyhow::{Result, bail};
use standins::Tier;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (folder, tier) = match &arguments[..] {
        [folder] => (folder, Tier::Quick),
        [folder, flag] if flag == "--full" => (folder, Tier::Full),
        [folder, flag] if flag == "--bench" => (folder, Tier::Bench),
        _ => bail!("usage: prepare FOLDER [--full | --bench]"),
    };
    println!("{:#?}", standins::prepare(Path::new(folder), tier)?);
    Ok(())
}
