//! The framing of an rpm's payload. The rpm library's reader takes time in the square of the number of
//! files, refuses names that are not UTF-8, and does not notice files that are missing.

use std::ffi::OsString;
use std::io::{self, Read, Take};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::fs::MAX_NAME_BYTES;

const DAMAGED: &str = "its payload is damaged or cut short";
const ALIGNMENT: u64 = 4;

pub enum Record {
    Named {
        name: PathBuf,
        size: u64,
    },
    /// In a package with a file over 4 GiB, all is left to the file's entry in the header.
    Numbered(usize),
}

pub struct Payload<R>(pub R);

impl<R: Read> Payload<R> {
    /// None at the end. Each record must be followed by [`Payload::contents`].
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        match self.bytes(6)?.as_slice() {
            b"07070X" => {
                let [number] = self.numbers()?;
                self.pad(6 + 8)?;
                Ok(Some(Record::Numbered(number as usize)))
            }
            b"070701" | b"070702" => {
                let [_, _, _, _, _, _, size, _, _, _, _, name_size, _] = self.numbers()?;
                ensure!(name_size <= MAX_NAME_BYTES as u64, DAMAGED);
                let mut name = self.bytes(name_size)?;
                self.pad(6 + 13 * 8 + name_size)?;
                ensure!(name.pop() == Some(0), DAMAGED);
                Ok((name != b"TRAILER!!!")
                    .then(|| Record::Named { name: OsString::from_vec(name).into(), size }))
            }
            _ => bail!(DAMAGED),
        }
    }

    /// What `read` leaves unread is passed over.
    pub fn contents(&mut self, size: u64, read: impl FnOnce(&mut Take<&mut R>) -> Result<()>) -> Result<()> {
        let mut contents = self.0.by_ref().take(size);
        read(&mut contents)?;
        io::copy(&mut contents, &mut io::sink())?;
        ensure!(contents.limit() == 0, DAMAGED);
        self.pad(size)
    }

    fn numbers<const COUNT: usize>(&mut self) -> Result<[u64; COUNT]> {
        let mut numbers = [0; COUNT];
        for (number, digits) in numbers.iter_mut().zip(self.bytes(8 * COUNT as u64)?.chunks(8)) {
            *number = u64::from_str_radix(&String::from_utf8_lossy(digits), 16).ok().context(DAMAGED)?;
        }
        Ok(numbers)
    }

    fn pad(&mut self, read: u64) -> Result<()> {
        self.bytes(read.next_multiple_of(ALIGNMENT) - read).map(drop)
    }

    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count as usize];
        self.0.read_exact(&mut bytes).context(DAMAGED)?;
        Ok(bytes)
    }
}
