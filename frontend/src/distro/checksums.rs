//! The MD5 sums that `dpkg --verify` checks files against.

use std::io::{self, Read};

use md5::{Digest, Md5};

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
