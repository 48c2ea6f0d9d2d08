//! `rpm --checksig` accepts both signed samples. `v3.rpm` is signed as NVIDIA's old rpms are: version 3,
//! SHA-512, over header and payload. `v4.rpm` has only its header signed.

use gpufile_model::download::Download;
use gpufile_oci::Digest;

use super::*;

const SIGNED: [&[u8]; 2] = [include_bytes!("samples/v3.rpm"), include_bytes!("samples/v4.rpm")];
const KEY: &str = include_str!("samples/key.asc");
const OTHER_KEY: &str = include_str!("../../../fetch/openpgp/samples/key.asc");

fn verdict(rpm: &[u8], key: &str, version: &str) -> Result<(), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, rpm).unwrap();
    let download = Download::new("", Digest::of(rpm), None);
    let package =
        PackageFile { name: "sample".into(), version: version.into(), download, signed_by: Some(key.into()) };
    check(file.path(), &package).map_err(|error| error.to_string())
}

#[test]
fn a_signature_fits_one_key_and_one_package() {
    for rpm in SIGNED {
        assert_eq!(verdict(rpm, KEY, "1.0-1"), Ok(()));
        assert!(verdict(rpm, OTHER_KEY, "1.0-1").unwrap_err().starts_with("it is not signed with the key"));
        assert_eq!(verdict(rpm, KEY, "2.0-1").unwrap_err(), "it holds sample 1.0-1");
    }
    let unsigned = verdict(include_bytes!("samples/unsigned.rpm"), KEY, "1.0-1");
    assert!(unsigned.unwrap_err().starts_with("it is not signed with the key"));
}

#[test]
fn a_changed_header_or_payload_is_refused() {
    for rpm in SIGNED {
        let summary = rpm.windows(8).position(|bytes| bytes == b"A sample").unwrap();
        for place in [summary, rpm.len() - 1] {
            let mut changed = rpm.to_vec();
            changed[place] ^= 1;
            assert!(verdict(&changed, KEY, "1.0-1").unwrap_err().contains("signed"), "at {place}");
        }
        assert!(verdict(&[rpm, b"more"].concat(), KEY, "1.0-1").unwrap_err().contains("signed"));
    }
}
