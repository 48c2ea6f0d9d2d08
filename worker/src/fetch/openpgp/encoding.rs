//! OpenPGP's armour and packet framing (RFC 4880, sections 4 and 6).

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;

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

fn unarmour(file: &[u8]) -> Result<Vec<u8>> {
    let mut binary = Vec::new();
    for block in String::from_utf8_lossy(file).split("-----BEGIN PGP ").skip(1) {
        let lines = block.lines().skip(1).map(str::trim).filter(|line| !line.contains(':'));
        let body: String = lines.take_while(|line| !line.starts_with(['=', '-'])).collect();
        binary.extend(STANDARD.decode(body).context("its armour is damaged")?);
    }
    Ok(binary)
}

pub fn armour_key(binary: &[u8]) -> String {
    let lines = binary.chunks(48).map(|chunk| STANDARD.encode(chunk)).join("\n");
    let checksum = STANDARD.encode(&crc24(binary).to_be_bytes()[1..]);
    format!(
        "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{lines}\n={checksum}\n-----END PGP PUBLIC KEY BLOCK-----\n"
    )
}

/// Older rpm refuses a key without it.
fn crc24(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| if crc & 0x80_0000 == 0 { crc << 1 } else { crc << 1 ^ 0x186_4cfb };
    bytes.iter().fold(0xb7_04ce, |crc, &byte| (0..8).fold(crc ^ u32::from(byte) << 16, shift))
}
