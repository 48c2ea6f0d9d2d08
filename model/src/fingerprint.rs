//! What names an OpenPGP key.

use std::fmt;
use std::str::FromStr;

use gpufile_oci::ParseError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde_with::DeserializeFromStr)]
pub struct Fingerprint(pub [u8; 20]);

impl Fingerprint {
    pub fn short_id(&self) -> String {
        hex::encode_upper(&self.0[16..])
    }
}

/// Also as gpg prints it, in groups.
impl FromStr for Fingerprint {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut bytes = [0; 20];
        hex::decode_to_slice(text.replace(' ', ""), &mut bytes)
            .map_err(|_| ParseError::new(text, "a key's fingerprint of 40 hexadecimal digits"))?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode_upper(self.0))
    }
}
