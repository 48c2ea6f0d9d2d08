//! Addresses, and how they are printed.

pub mod credentials;
mod dot_segments;
mod mirrors;
mod tokens;

use std::convert::Infallible;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::credentials::{PLACEHOLDER, masked};
pub use self::dot_segments::{resolved, split_query};
pub use self::mirrors::Mirrors;
use self::tokens::END_OF_STAND_IN;
pub use self::tokens::{Tokens, may_hold_credentials};

/// A URL that prints without its credentials. Its text, which it dereferences and serialises to, is whole.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Address(String);

impl Address {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its text, if that is fit to be published and complete as it stands.
    pub fn public(&self) -> Option<&str> {
        let printed = self.to_string();
        let is_public = printed == self.0 && !self.contains(PLACEHOLDER) && !self.contains(END_OF_STAND_IN);
        is_public.then_some(&self.0)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redact(&without_userinfo(self)))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

impl Deref for Address {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Address {
    fn from(url: T) -> Self {
        Self(url.into())
    }
}

impl FromStr for Address {
    type Err = Infallible;

    fn from_str(url: &str) -> Result<Self, Infallible> {
        Ok(url.into())
    }
}

impl PartialEq<String> for Address {
    fn eq(&self, other: &String) -> bool {
        self.0 == *other
    }
}

/// The scheme, the user and password, and the rest.
pub fn split_userinfo(url: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let at = end_of_userinfo(rest)?;
    Some((scheme, &rest[..at], &rest[at + 1..]))
}

/// A colon that starts no port starts a password, which then has a slash that nobody escaped.
fn end_of_userinfo(after_scheme: &str) -> Option<usize> {
    let authority = after_scheme.split('/').next()?;
    let has_password = !authority.starts_with('[')
        && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    authority.rfind('@').or_else(|| after_scheme.rfind('@').filter(|_| has_password))
}

pub fn without_userinfo(url: &str) -> String {
    split_userinfo(url).map_or_else(|| url.to_owned(), |(scheme, _, rest)| format!("{scheme}://{rest}"))
}

/// An address without the login and the tokens that the base's own sources have in it. It may be
/// recorded, and still leads to the file: a step that has the base puts them back.
pub fn shown(url: &str) -> String {
    Tokens::of_step().hidden(&without_userinfo(url))
}

/// Text for people to read, without the credentials of any address in it.
pub fn redact(text: &str) -> String {
    let text = Tokens::of_step().scrubbed(text);
    let mut pieces = text.split("://");
    let start = pieces.next().unwrap_or_default().to_owned();
    [start].into_iter().chain(pieces.map(with_first_word_masked)).join("://")
}

fn with_first_word_masked(after_scheme: &str) -> String {
    let word = after_scheme.split(char::is_whitespace).next().unwrap_or_default();
    let start = end_of_userinfo(word).map_or(0, |at| at + 1);
    let address = word[start..].split(['"', '\'', '`', '<', '>']).next().unwrap_or_default();
    let address = address.trim_end_matches(['.', ',', ':', ';', ')', ']']);
    masked(address) + &after_scheme[start + address.len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_prints_without_credentials_and_keeps_its_text() {
        for (text, printed) in [
            ("https://me:se@cret@host/a@b", "https://host/a@b"),
            ("https://me:se/cr et@host/a", "https://host/a"),
            ("https://host/a.tgz?private_token=hush&ref=v1", "https://host/a.tgz?private_token=***&ref=v1"),
            ("https://host/a.tgz?hush", "https://host/a.tgz?***"),
            ("https://host/x7Kq2LmZ9pWb4RtY/repo/a.deb", "https://host/***/repo/a.deb"),
        ] {
            let address = Address::from(text);
            assert_eq!(format!("{address} {address:?}"), format!("{printed} \"{printed}\""));
            assert_eq!((address.as_str(), address.public()), (text, None));
            assert_eq!(serde_json::to_value(&address).unwrap(), text);
        }
    }

    #[test]
    fn an_ordinary_address_prints_as_it_is() {
        for text in [
            "https://host:8443/a@b",
            "https://[::1]/a@b",
            "https://host/ucx/archive/3f2c1a9d8e7b6c5d4e3f2a1b0c9d8e7f6a5b4c3d.tar.gz",
            "https://host/blobstore/3f2c1a9d8e7b6c5d4e3f2a1b0c9d8e7f/libX11-1.7.2-3.x86_64.rpm",
            "http://snapshot.debian.org/archive/debian-security/20260831T000000Z/pool/a.deb",
            "http://mirrorlist.centos.org/?release=7&arch=x86_64&repo=os&infra=$infra",
            "file:/opt/a b/c.deb",
        ] {
            let address = Address::from(text);
            assert_eq!((address.to_string().as_str(), address.public()), (text, Some(text)));
        }
    }

    #[test]
    fn every_address_in_a_text_loses_its_credentials() {
        for (text, printed) in [
            ("at http://a:b@c/d@e, ftp://f@g", "at http://c/d@e, ftp://g"),
            ("bad proxy 'http://me:a/b'c@proxy:1' (5)", "bad proxy 'http://proxy:1' (5)"),
            (
                "for https://a/b?sig=c%3D: 403 (https://d?e=f)",
                "for https://a/b?sig=***: 403 (https://d?e=***)",
            ),
        ] {
            assert_eq!([redact(text), redact(printed)], [printed, printed]);
        }
    }
}
