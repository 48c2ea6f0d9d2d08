//! OpenPGP's packet framing (RFC 4880, section 4).

use anyhow::{Context, Result, bail, ensure};
use gpufile_model::armour::unarmour;

/// What is left to read.
pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context("it ends too early")
    }

    /// A big-endian number.
    pub fn number(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// As many bytes as the number before them says.
    pub fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.number(width)?;
        self.take(count)
    }

    /// The same, where the number has as many bytes as it needs.
    pub fn variably_counted(&mut self) -> Result<&'a [u8]> {
        let count = match self.number(1)? {
            short @ ..192 => short,
            255 => self.number(4)?,
            high => ((high - 192) << 8) + self.number(1)? + 192,
        };
        self.take(count)
    }

    pub fn large_integer(&mut self) -> Result<&'a [u8]> {
        let bits = self.number(2)?;
        self.take(bits.div_ceil(8))
    }
}

#[derive(Clone)]
pub struct Packet {
    pub tag: u8,
    pub body: Vec<u8>,
}

impl Packet {
    /// In the old framing, as gpg writes it. For a key of a usable size, that is also how it is hashed.
    pub fn framed(&self) -> Result<Vec<u8>> {
        let header = match u16::try_from(self.body.len()).context("a packet is too long")?.to_be_bytes() {
            [0, length] => vec![0x80 | self.tag << 2, length],
            [high, low] => vec![0x81 | self.tag << 2, high, low],
        };
        Ok([&header[..], &self.body].concat())
    }
}

/// The packets of a binary file, or of every armoured block in a text.
pub fn packets(file: &[u8]) -> Result<Vec<Packet>> {
    let binary =
        if file.first().is_some_and(|byte| byte & 0x80 != 0) { file.to_vec() } else { unarmour(file)? };
    let (mut bytes, mut packets) = (Bytes(&binary), Vec::new());
    while let Ok(&[header]) = bytes.take(1) {
        let (tag, body) = match (header >> 6, header & 3) {
            (3, _) => (header & 0x3f, bytes.variably_counted()?),
            (2, width @ ..3) => (header >> 2 & 0xf, bytes.counted(1 << width)?),
            _ => bail!("it has a malformed packet"),
        };
        packets.push(Packet { tag, body: body.to_vec() });
    }
    ensure!(!packets.is_empty(), "it is not OpenPGP data");
    Ok(packets)
}
