//! OpenPGP's ASCII armour (RFC 4880, section 6).

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;

/// The contents of every armoured block in a text.
pub fn unarmour(file: &[u8]) -> Result<Vec<u8>> {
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
