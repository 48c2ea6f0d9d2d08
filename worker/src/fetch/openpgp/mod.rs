//! As much OpenPGP as NVIDIA's repositories use: version 3 and 4 signatures by an RSA primary key.
//!
//! The cryptography is AWS-LC's, which TLS already brings; a whole OpenPGP library would add a second
//! set of ciphers to compile and ship. Trust comes from pinned fingerprints alone, so expiry and
//! revocation are not read.

mod encoding;
#[cfg(test)]
pub mod tests;

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{self as hashes, SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::signature::{self as rsa, RsaParameters, RsaPublicKeyComponents};
use gpufile_model::armour::armour_key;
use gpufile_model::fingerprint::Fingerprint;
use itertools::Itertools;

use self::encoding::{Bytes, Packet};

const SIGNATURE: u8 = 2;
const PUBLIC_KEY: u8 = 6;
const USER_ID: u8 = 13;

/// A primary key and the names that it has signed itself. Whatever else its file held is dropped.
#[derive(Clone)]
pub struct PublicKey {
    pub fingerprint: Fingerprint,
    rsa: RsaPublicKeyComponents<Vec<u8>>,
    /// The key as a binary file holds it.
    pub packets: Vec<u8>,
}

impl PublicKey {
    /// The usable keys of a file; an error if it has none.
    pub fn parse_all(file: &[u8]) -> Result<Vec<Self>> {
        usable(encoding::packets(file)?.chunk_by(|_, next| next.tag != PUBLIC_KEY).map(Self::parse))
    }

    fn parse(packets: &[Packet]) -> Result<Self> {
        let primary =
            packets.first().filter(|first| first.tag == PUBLIC_KEY).context("it is not a public key")?;
        let mut body = Bytes(&primary.body);
        ensure!(matches!(body.take(6)?, [4, .., 1 | 3]), "it is not a version 4 RSA key");
        let rsa =
            RsaPublicKeyComponents { n: body.large_integer()?.to_vec(), e: body.large_integer()?.to_vec() };
        let framed = primary.framed()?;
        let fingerprint = Fingerprint(digest(&SHA1_FOR_LEGACY_USE_ONLY, &framed).as_ref().try_into()?);
        let mut key = Self { fingerprint, rsa, packets: framed.clone() };
        for signed in
            packets.chunk_by(|_, next| next.tag == SIGNATURE).filter(|signed| signed[0].tag == USER_ID)
        {
            let name = &signed[0].body;
            let certified = [&framed[..], &[0xb4], &u32::try_from(name.len())?.to_be_bytes(), name].concat();
            let is_own = |packet: &&Packet| {
                Signature::parse(packet)
                    .is_ok_and(|it| matches!(it.kind, 0x10..=0x13) && it.signs(&certified, &key))
            };
            if let Some(own) = signed[1..].iter().rfind(is_own) {
                key.packets.extend([signed[0].framed()?, own.framed()?].concat());
            }
        }
        ensure!(key.packets != framed, "the key {fingerprint} has not signed its own name");
        Ok(key)
    }

    pub fn armoured(&self) -> String {
        armour_key(&self.packets)
    }
}

pub struct Signature {
    kind: u8,
    hash: Hash,
    /// What is hashed after the signed data.
    trailer: Vec<u8>,
    /// A fingerprint or its last eight bytes. It only says which key to try.
    issuer: Vec<u8>,
    value: Vec<u8>,
}

struct Hash(&'static hashes::Algorithm, &'static RsaParameters);

impl Hash {
    fn numbered(number: u8) -> Result<Self> {
        Ok(match number {
            // NVIDIA's keys sign their own names with it, and the oldest repositories may too.
            2 => Self(&SHA1_FOR_LEGACY_USE_ONLY, &rsa::RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY),
            8 => Self(&hashes::SHA256, &rsa::RSA_PKCS1_2048_8192_SHA256),
            9 => Self(&hashes::SHA384, &rsa::RSA_PKCS1_2048_8192_SHA384),
            10 => Self(&hashes::SHA512, &rsa::RSA_PKCS1_2048_8192_SHA512),
            _ => bail!("its hash is none of SHA-1, SHA-256, SHA-384 and SHA-512"),
        })
    }
}

impl Signature {
    /// Those that can be checked: a file may also be signed in a newer way.
    pub fn parse_all(file: &[u8]) -> Result<Vec<Self>> {
        usable(encoding::packets(file)?.iter().map(Self::parse))
    }

    fn parse(packet: &Packet) -> Result<Self> {
        ensure!(packet.tag == SIGNATURE, "it is not a signature");
        if packet.body.starts_with(&[3]) {
            Self::parse_v3(&packet.body)
        } else {
            Self::parse_v4(&packet.body)
        }
    }

    /// NVIDIA's older rpms have these.
    fn parse_v3(packet: &[u8]) -> Result<Self> {
        let mut body = Bytes(&packet[1..]);
        let (trailer, issuer) = (body.counted(1)?.to_vec(), body.take(8)?.to_vec());
        let [kind, _, _, _, _] = trailer[..] else { bail!("it is a malformed version 3 signature") };
        let &[1 | 3, hash, _, _] = body.take(4)? else { bail!("it is not an RSA signature") };
        Ok(Self { kind, hash: Hash::numbered(hash)?, trailer, issuer, value: body.large_integer()?.to_vec() })
    }

    fn parse_v4(packet: &[u8]) -> Result<Self> {
        let mut body = Bytes(packet);
        let &[4, kind, 1 | 3, hash] = body.take(4)? else { bail!("it is not a version 4 RSA signature") };
        let hash = Hash::numbered(hash)?;
        let (hashed, unhashed) = (body.counted(2)?, body.counted(2)?);
        let mut issuers = Vec::new();
        for mut subpackets in [Bytes(hashed), Bytes(unhashed)] {
            while !subpackets.0.is_empty() {
                if let [33, 4, issuer @ ..] | [16, issuer @ ..] = subpackets.variably_counted()? {
                    issuers.push(issuer);
                }
            }
        }
        let issuer =
            issuers.into_iter().find(|issuer| issuer.len() >= 8).context("it names no key")?.to_vec();
        let _start_of_digest = body.take(2)?;
        let signed = &packet[..6 + hashed.len()];
        let trailer = [signed, &[4, 0xff], &u32::try_from(signed.len())?.to_be_bytes()].concat();
        Ok(Self { kind, hash, trailer, issuer, value: body.large_integer()?.to_vec() })
    }

    pub fn issuer(&self) -> String {
        hex::encode_upper(&self.issuer)
    }

    pub fn claims(&self, key: &Fingerprint) -> bool {
        key.0.ends_with(&self.issuer)
    }

    pub fn signs_document(&self, contents: &[u8], key: &PublicKey) -> bool {
        let with_crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
        match self.kind {
            0 => self.signs(contents, key),
            1 => str::from_utf8(contents).is_ok_and(|text| self.signs(with_crlf(text).as_bytes(), key)),
            _ => false,
        }
    }

    /// As [`Signature::signs_document`], for binary data of any size.
    pub fn signs_stream(&self, contents: impl Read, key: &PublicKey) -> io::Result<bool> {
        let (mut contents, mut hasher) = (BufReader::with_capacity(1 << 17, contents), self.hasher());
        while let chunk @ [_, ..] = contents.fill_buf()? {
            let length = chunk.len();
            hasher.update(chunk);
            contents.consume(length);
        }
        Ok(self.kind == 0 && self.signs_hashed(hasher, key))
    }

    fn signs(&self, data: &[u8], key: &PublicKey) -> bool {
        let mut hasher = self.hasher();
        hasher.update(data);
        self.signs_hashed(hasher, key)
    }

    fn hasher(&self) -> hashes::Context {
        hashes::Context::new(self.hash.0)
    }

    fn signs_hashed(&self, mut hasher: hashes::Context, key: &PublicKey) -> bool {
        hasher.update(&self.trailer);
        // OpenPGP drops leading zeros, which RSA wants back.
        let zeros = vec![0; key.rsa.n.len().saturating_sub(self.value.len())];
        let value = [&zeros[..], &self.value].concat();
        let key = key.rsa.to_parsed_public_key(self.hash.1);
        key.is_ok_and(|key| key.verify_digest_sig(&hasher.finish(), &value).is_ok())
    }
}

/// What could be parsed or, if nothing could, the first reason.
fn usable<T>(parsed: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (usable, errors): (Vec<_>, Vec<_>) = parsed.partition_result();
    errors.into_iter().next().filter(|_| usable.is_empty()).map_or(Ok(usable), Err)
}

/// The text that a clear-signed file's signatures cover, and nothing around it.
pub fn split_cleartext(file: &[u8]) -> Result<(Vec<u8>, Vec<Signature>)> {
    let file = str::from_utf8(file)?;
    ensure!(file.starts_with("-----BEGIN PGP SIGNED MESSAGE-----"), "it is not a signed message");
    let (message, armour) =
        file.split_at(file.find("\n-----BEGIN PGP SIGNATURE-----").context("it has no signature")?);
    let lines = message.split('\n').skip_while(|header| !header.trim().is_empty()).skip(1);
    let mut lines =
        lines.map(|line| line.strip_prefix("- ").unwrap_or(line).trim_end_matches([' ', '\t', '\r']));
    Ok((lines.join("\n").into_bytes(), Signature::parse_all(armour.as_bytes())?))
}
