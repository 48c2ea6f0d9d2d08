//! MD5 sums, which `dpkg --verify` checks files against, and which tell changed files from others.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use md5::{Digest, Md5};

pub fn of_file(path: &Path) -> io::Result<String> {
    let mut contents = Hashing::new(File::open(path)?, true);
    io::copy(&mut contents, &mut io::sink())?;
    Ok(contents.finish().unwrap_or_default())
}

/// Passes bytes through, and sums them if asked to.
pub struct Hashing<R> {
    inner: R,
    hasher: Option<Md5>,
}

impl<R> Hashing<R> {
    pub fn new(inner: R, wanted: bool) -> Self {
        Self { inner, hasher: wanted.then(Md5::new) }
    }

    pub fn finish(self) -> Option<String> {
        self.hasher.map(|hasher| hex::encode(hasher.finalize()))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..count]);
        }
        Ok(count)
    }
}
