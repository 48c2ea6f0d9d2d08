//! Opens a repository's list of packages.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::fetch::{Download, Fetcher};
use crate::tree::decompress;

/// Both as it is downloaded and as it is read.
const MAX_BYTES: u64 = 256 << 20;

pub fn open(index: &Download, fetcher: &Fetcher) -> Result<impl BufRead + use<>> {
    let unreadable = || format!("cannot read {}", index.url);
    within_limit(index.size.unwrap_or_default()).with_context(unreadable)?;
    let file = fetcher.get(index)?;
    // Measured first, because a parser would fill memory on its way to the limit.
    let measure = || within_limit(io::copy(&mut text(&file)?.take(MAX_BYTES + 1), &mut io::sink())?);
    measure().with_context(unreadable)?;
    Ok(BufReader::new(text(&file)?))
}

fn text(file: &Path) -> Result<Box<dyn Read>> {
    decompress(BufReader::new(File::open(file)?))
}

fn within_limit(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "it is larger than the limit of {} MiB for an index", MAX_BYTES >> 20);
    Ok(())
}
