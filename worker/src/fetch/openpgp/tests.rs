//! The samples were made with gpg. The key signs its own name with SHA-1, as NVIDIA's do.

use proptest::prelude::*;

use super::*;

pub const FINGERPRINT: &str = "C5574E1ABAAB22F42D2DC995FB73CF0675AB5CD3";
pub const KEY: &str = include_str!("samples/key.asc");
pub const TEXT: &str = "Origin: sample  \n-dashed\nSHA256:\n abc\n";
/// Signatures of [`TEXT`] with SHA-1, SHA-256 and SHA-512.
pub const DETACHED: &str = include_str!("samples/text.asc");
const INLINE: &str = include_str!("samples/inline.asc");
/// A stranger's key, then [`KEY`] with a subkey and the stranger's certification.
const CROWDED: &str = include_str!("samples/crowded.asc");

fn keys(file: &str) -> Vec<PublicKey> {
    PublicKey::parse_all(file.as_bytes()).unwrap()
}

fn signed_text(file: &str) -> Option<String> {
    let (text, signatures) = split_cleartext(file.as_bytes()).ok()?;
    signatures[0].signs_document(&text, &keys(KEY)[0]).then(|| String::from_utf8(text).unwrap())
}

#[test]
fn a_key_is_written_as_gpg_does_and_without_what_came_with_it() {
    let key = &keys(CROWDED)[1];
    assert_eq!((key.fingerprint.to_string().as_str(), key.armoured().as_str()), (FINGERPRINT, KEY));
}

#[test]
fn a_detached_signature_fits_one_text_and_one_key() {
    let [stranger, key] = &keys(CROWDED)[..] else { panic!("the sample has two keys") };
    let signatures = Signature::parse_all(DETACHED.as_bytes()).unwrap();
    assert_eq!(signatures.len(), 3);
    for signature in signatures {
        assert!(signature.claims(&key.fingerprint) && signature.signs_document(TEXT.as_bytes(), key));
        assert!(
            !signature.claims(&stranger.fingerprint) && !signature.signs_document(TEXT.as_bytes(), stranger)
        );
        assert!(!signature.signs_document(TEXT.trim().as_bytes(), key));
    }
}

#[test]
fn only_the_signed_part_of_a_message_comes_out() {
    let text = Some("Origin: sample\n-dashed\nSHA256:\n abc".to_owned());
    assert_eq!(signed_text(INLINE), text);
    assert_eq!(signed_text(&INLINE.replace('\n', "\r\n")), text);
    assert_eq!(signed_text(&format!("{INLINE}\nSHA256:\n after")), text);
    assert_eq!(signed_text(&INLINE.replacen("Hash:", "SHA256: among the headers\nHash:", 1)), text);
    assert_eq!(signed_text(&format!("SHA256:\n before\n\n{INLINE}")), None);
    assert_eq!(signed_text(&INLINE.replace(" abc", " abd")), None);
    assert_eq!(signed_text("<html>"), None);
}

proptest! {
    #[test]
    fn a_damaged_key_never_passes_for_the_real_one(place: prop::sample::Index, change in 1..=255u8, cut: bool) {
        let real = &keys(KEY)[0];
        let (mut binary, place) = (real.packets.clone(), place.index(real.packets.len()));
        if cut { binary.truncate(place) } else { binary[place] ^= change }
        for key in PublicKey::parse_all(&binary).unwrap_or_default() {
            prop_assert_eq!((key.fingerprint, &key.rsa.n), (real.fingerprint, &real.rsa.n));
        }
    }
}
