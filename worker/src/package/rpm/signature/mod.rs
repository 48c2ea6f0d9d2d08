//! Checks an rpm's own signature, for a repository whose index has none.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpufile_model::package::PackageFile;
use rpm::{IndexSignatureTag, IndexTag, PackageMetadata};

use super::headers;
use crate::fetch::{PublicKey, Signature, checksum_of};

/// If the package names a key, fails unless that has signed all of the file, as this very package.
pub fn check(path: &Path, package: &PackageFile) -> Result<()> {
    let Some(armoured) = &package.signed_by else { return Ok(()) };
    let key = &PublicKey::parse_all(armoured.as_bytes())?[0];
    let mut payload = BufReader::with_capacity(1 << 17, File::open(path)?);
    let start = headers::read(&mut payload)?;
    let metadata = PackageMetadata::parse(&mut start.as_slice())?;
    let header_start = usize::try_from(metadata.get_package_segment_offsets().header)?;
    let header = start.get(header_start..).context("its headers are damaged")?;

    let signature = |tag| metadata.signature.get_entry_data_as_binary(tag).ok();
    let unsigned = || format!("it is not signed with the key {}", key.fingerprint);
    if let Some(of_both) = signature(IndexSignatureTag::RPMSIGTAG_PGP) {
        ensure!(signs(of_both, header.chain(payload), key)?, unsigned());
    } else {
        // From rpm 4.16, only the header is signed, and it has the payload's checksum.
        let of_header = signature(IndexSignatureTag::RPMSIGTAG_RSA).with_context(unsigned)?;
        ensure!(signs(of_header, header, key)?, unsigned());
        let stated = metadata.header.get_entry_data_as_string_array(IndexTag::RPMTAG_PAYLOADSHA256);
        let stated = stated.ok().and_then(|all| all.first()?.parse().ok());
        let found = checksum_of(payload)?;
        ensure!(stated == Some(found), "its payload is not what {} signed", key.fingerprint);
    }

    let epoch = metadata.get_epoch().unwrap_or_default().to_string();
    let (name, version) =
        (metadata.get_name()?, super::version(&epoch, metadata.get_version()?, metadata.get_release()?));
    ensure!(name == package.name && version == package.version, "it holds {name} {version}");
    Ok(())
}

fn signs(packet: &[u8], contents: impl Read, key: &PublicKey) -> Result<bool> {
    let signatures = Signature::parse_all(packet).context("cannot read its signature")?;
    Ok(signatures[0].signs_stream(contents, key)?)
}
