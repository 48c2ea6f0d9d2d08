//! Opens a repository's list of packages.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpufile_model::download::Download;

use crate::fetch::Fetcher;
use crate::fs::decompress;

/// Both as it is downloaded and as it is read.
const MAX_BYTES: u64 = 256 << 20;
/// An index of up to this size stays in memory once it is measured. A larger one is decompressed again.
const KEPT_BYTES: u64 = 32 << 20;

pub fn open(index: &Download, fetcher: &Fetcher) -> Result<Box<dyn BufRead>> {
    let unreadable = || format!("cannot read {}", index.url);
    within_limit(index.size.unwrap_or_default()).with_context(unreadable)?;
    measured(&fetcher.get(index)?, KEPT_BYTES).with_context(unreadable)
}

/// Measured first, because a parser would fill memory on its way to the limit.
fn measured(file: &Path, kept_bytes: u64) -> Result<Box<dyn BufRead>> {
    let (mut all, mut start) = (text(file)?.take(MAX_BYTES + 1), Vec::new());
    all.by_ref().take(kept_bytes).read_to_end(&mut start)?;
    let rest = io::copy(&mut all, &mut io::sink())?;
    within_limit(start.len() as u64 + rest)?;
    Ok(if rest == 0 { Box::new(Cursor::new(start)) } else { Box::new(BufReader::new(text(file)?)) })
}

fn text(file: &Path) -> Result<Box<dyn Read>> {
    decompress(BufReader::new(File::open(file)?))
}

fn within_limit(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "it is larger than the limit of {} MiB for an index", MAX_BYTES >> 20);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_is_read_whole_however_much_of_it_is_kept() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, liblzma::encode_all("packages".as_bytes(), 1).unwrap()).unwrap();
        for kept_bytes in [7, 8, 9] {
            assert_eq!(io::read_to_string(measured(file.path(), kept_bytes).unwrap()).unwrap(), "packages");
        }
    }
}
