//! The tokens that a step knows. Those in the base's own addresses are recorded under stand-ins, which
//! any step that mounts that base can turn back.

use std::cmp::Reverse;
use std::sync::OnceLock;

use itertools::Itertools;

use super::credentials::{PLACEHOLDER, suspects};
use super::{redact, without_userinfo};

pub(super) const END_OF_STAND_IN: &str = "-of-base";

/// One for the process, because printing an address must need no context.
static OF_STEP: OnceLock<Tokens> = OnceLock::new();
static NONE: Tokens = Tokens(Vec::new());

/// The longest first, since one may be part of another.
pub struct Tokens(Vec<Token>);

struct Token {
    /// The only one to which the stand-in takes it. None for a token of the netrc secret.
    server: Option<String>,
    text: String,
    stand_in: String,
}

impl Tokens {
    /// `secret_values` are those of the base's variables, and `given` the netrc secret's tokens.
    /// Locks have the stand-ins, so a base must keep getting the same numbers.
    pub fn new(addresses: &[String], secret_values: &[String], given: &[&str]) -> Self {
        let mut found = Vec::new();
        for address in addresses.iter().map(|address| without_userinfo(address)) {
            let (server, rest) = split_server(&address);
            let values = secret_values.iter().filter(|value| !value.is_empty() && rest.contains(*value));
            let words = suspects(&address).chain(values.map(|value| (String::new(), value.as_str())));
            found.extend(words.map(|(start, word)| (server.to_owned(), start, word.to_owned())));
        }
        let of_base = found.into_iter().unique().zip(1..).map(|((server, start, word), number)| Token {
            server: Some(server),
            text: format!("{start}{word}"),
            stand_in: format!("{start}hidden-{number}{END_OF_STAND_IN}"),
        });
        let given =
            given.iter().map(|&text| Token { server: None, text: text.into(), stand_in: PLACEHOLDER.into() });
        Self(of_base.chain(given).sorted_by_key(|token| Reverse(token.text.len())).collect())
    }

    pub fn adopt(self) {
        OF_STEP.get_or_init(|| self);
    }

    /// Outside a step there are none.
    pub fn of_step() -> &'static Self {
        OF_STEP.get().unwrap_or(&NONE)
    }

    pub fn hidden(&self, url: &str) -> String {
        self.rewritten(&self.revealed(url), |rest, token| rest.replace(&token.text, &token.stand_in))
    }

    pub fn revealed(&self, url: &str) -> String {
        self.rewritten(url, |rest, token| rest.replace(&token.stand_in, &token.text))
    }

    /// For print: whatever the server, and inside an address or not.
    pub fn scrubbed(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, token| text.replace(&token.text, &token.stand_in))
    }

    fn rewritten(&self, url: &str, change: impl Fn(String, &Token) -> String) -> String {
        let (server, rest) = split_server(url);
        let own = self.0.iter().filter(|token| token.server.as_deref() == Some(server));
        format!("{}{}", &url[..url.len() - rest.len()], own.fold(rest.to_owned(), change))
    }
}

/// The host and port, and all that follows them.
fn split_server(url: &str) -> (&str, &str) {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()))
}

/// Whether a list of apt's or dnf's sources is unfit to be recorded.
pub fn may_hold_credentials(text: &str) -> bool {
    let mut addresses = text.split_whitespace().filter(|word| word.contains("://"));
    text.contains("password")
        || redact(text) != text
        || addresses.any(|address| suspects(address).next().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens() -> Tokens {
        let addresses = [
            "https://me:pw@apt.test/3f2c1a9d8e7b6c5d/ubuntu",
            "https://apt.test/x7Kq2LmZ9pWb4RtY/ubuntu",
            "https://dnf.test/el8/x86_64?arch=x86_64&t=hush",
            "https://dnf.test/by-variable/el$releasever",
            "http://snapshot.debian.org/archive/debian-security/20260831T000000Z",
        ];
        Tokens::new(&addresses.map(String::from), &["by-variable".into(), String::new()], &["given"])
    }

    #[test]
    fn a_bases_token_is_recorded_under_a_stand_in_that_leads_back() {
        for (url, recorded) in [
            (
                "https://apt.test/3f2c1a9d8e7b6c5d/ubuntu/a.deb",
                "https://apt.test/hidden-1-of-base/ubuntu/a.deb",
            ),
            ("https://apt.test/x7Kq2LmZ9pWb4RtY", "https://apt.test/hidden-2-of-base"),
            (
                "https://dnf.test/a.rpm?arch=x86_64&t=hush",
                "https://dnf.test/a.rpm?arch=x86_64&t=hidden-3-of-base",
            ),
            ("https://dnf.test/by-variable/el8/a.rpm", "https://dnf.test/hidden-4-of-base/el8/a.rpm"),
        ] {
            assert_eq!([tokens().hidden(url), tokens().hidden(recorded)], [recorded, recorded]);
            assert_eq!(tokens().revealed(recorded), url);
        }
        let public = "http://snapshot.debian.org/archive/debian-security/20260831T000000Z/a.deb";
        assert_eq!(tokens().hidden(public), public);
    }

    #[test]
    fn a_stand_in_takes_a_token_to_no_other_server() {
        for url in ["https://dnf.test/hidden-1-of-base/a", "https://apt.test.other/hidden-1-of-base/{token}"]
        {
            assert_eq!(tokens().revealed(url), url);
        }
    }

    #[test]
    fn a_known_token_is_printed_nowhere() {
        let printed = tokens().scrubbed("404 for https://cdn.test/3f2c1a9d8e7b6c5d/given?t=hush");
        assert_eq!(printed, "404 for https://cdn.test/hidden-1-of-base/{token}?t=hidden-3-of-base");
    }

    #[test]
    fn a_source_list_with_any_credential_is_told_from_a_stock_one() {
        for line in [
            "deb https://apt.test/priv/3f2c1a9d8e7b6c5d/ubuntu focal main",
            "baseurl=https://dnf.test/os?t=hush",
            "proxy=http://me:a/b@proxy:1",
        ] {
            assert!(may_hold_credentials(line), "{line}");
        }
        let stock = "#mirrorlist=http://mirrorlist.centos.org/?release=$releasever&repo=os&infra=$infra\n\
            baseurl=https://vault.centos.org/7.9.2009/os/$basearch/\n\
            gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-CentOS-7";
        assert!(!may_hold_credentials(stock));
    }
}
