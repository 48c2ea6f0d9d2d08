//! Tells the tokens in an address from the rest of it. The more a wrong guess costs, the surer it has to be.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::split_userinfo;
use crate::secret::NETRC;

/// Stands in an address for the `token` of its server's entry in the netrc secret.
pub const PLACEHOLDER: &str = "{token}";
const MASK: &str = "***";
/// The parameters by which mirror lists and forges choose a file.
const HARMLESS_PARAMETERS: [&str; 15] = [
    "arch", "at", "cc", "content", "country", "download", "format", "infra", "path", "protocol", "ref",
    "release", "repo", "sha", "version",
];
const IN_SECRET_NAMES: [&str; 10] =
    ["apikey", "authoriz", "authkey", "oauth", "credential", "jwt", "passw", "secret", "signature", "token"];
/// Too short to be looked for inside other words.
const SECRET_WORDS: [&str; 6] = ["auth", "key", "pass", "pat", "pwd", "sig"];

/// Whether a parameter, variable or argument of this name holds a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    IN_SECRET_NAMES.iter().any(|part| name.contains(part))
        || name.split(['_', '-', '.']).any(|word| SECRET_WORDS.contains(&word))
}

/// Why an address that the user gives cannot be recorded with the build. It does not quote the credential.
pub fn refusal(url: &str) -> Option<String> {
    if split_userinfo(url).is_some() {
        return Some(format!(
            "cannot hold a user or password, which would be recorded with the build; \
             give them as `--secret id={},src=FILE`",
            NETRC.id
        ));
    }
    match parameters(url).find(Parameter::is_secret) {
        Some(Parameter { name: "", .. }) => Some(token_refusal("its query")),
        Some(Parameter { name, .. }) => Some(token_refusal(&format!("the value of `{name}`"))),
        None => {
            segments(url).position(is_token).map(|at| token_refusal(&format!("part {} of its path", at + 1)))
        }
    }
}

pub fn token_refusal(place: &str) -> String {
    format!(
        "cannot hold a token, which would be recorded with the build; write `{PLACEHOLDER}` in place of {place}, \
         and give `machine HOST token TOKEN` as `--secret id={},src=FILE`",
        NETRC.id
    )
}

/// For print. `address` has no scheme.
pub(super) fn masked(address: &str) -> String {
    let (path, query) = address.split_once('?').map_or((address, None), |(path, query)| (path, Some(query)));
    let path = path.split('/').map(|segment| if is_token(segment) { MASK } else { segment }).join("/");
    let Some(query) = query else { return path };
    let mask = |text: &str| match Parameter::of(text) {
        parameter if parameter.may_be_secret() => format!("{}{MASK}", parameter.start()),
        _ => text.to_owned(),
    };
    format!("{path}?{}", query.split('&').map(mask).join("&"))
}

/// What could be a token in one of the base's addresses, each after the text that introduces it.
/// Hiding too much costs little there, since a step puts it back.
pub(super) fn suspects(url: &str) -> impl Iterator<Item = (String, &str)> {
    let in_path =
        segments(url).filter(|segment| may_be_token(segment)).map(|segment| (String::new(), segment));
    let in_query = parameters(url).filter(Parameter::may_be_secret);
    in_path.chain(in_query.map(|parameter| (parameter.start(), parameter.value)))
}

fn segments(url: &str) -> impl Iterator<Item = &str> {
    url.split('?').next().unwrap_or_default().split('/').skip(3)
}

fn parameters(url: &str) -> impl Iterator<Item = Parameter<'_>> {
    url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&').map(Parameter::of))
}

struct Parameter<'a> {
    /// Empty if there is only a value.
    name: &'a str,
    value: &'a str,
}

impl<'a> Parameter<'a> {
    fn of(text: &'a str) -> Self {
        let (name, value) = text.split_once('=').unwrap_or(("", text));
        Self { name, value }
    }

    /// What comes before the value.
    fn start(&self) -> String {
        if self.name.is_empty() { String::new() } else { format!("{}=", self.name) }
    }

    fn may_be_secret(&self) -> bool {
        let is_given = !matches!(self.value, "" | PLACEHOLDER) && !self.value.starts_with('$');
        is_given && !HARMLESS_PARAMETERS.contains(&self.name)
    }

    fn is_secret(&self) -> bool {
        let is_commit_or_checksum = !self.name.is_empty()
            && matches!(self.value.len(), 40 | 64)
            && self.value.chars().all(|c| c.is_ascii_hexdigit());
        self.may_be_secret()
            && (names_a_secret(self.name) || may_be_token(self.value) && !is_commit_or_checksum)
    }
}

/// Without both cases, it is more likely a commit or a checksum.
fn is_token(word: &str) -> bool {
    let has_both_cases = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
    is_json_web_token(word)
        || (has_both_cases && word.len() >= 16 && disorder(word) >= 6 && !is_made_of_words(word))
}

fn may_be_token(word: &str) -> bool {
    is_json_web_token(word) || (word.len() >= 12 && disorder(word) >= 4 && !is_made_of_words(word))
}

/// As `RockyLinux9-AppStream` is, or a project's path with its slashes escaped.
fn is_made_of_words(text: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^([A-Za-z][a-z]{2,}[0-9]{0,4}|[-_]|%2F)+$").expect("the pattern is valid")
    });
    WORDS.is_match(text)
}

/// It starts with `{"` in base64.
fn is_json_web_token(word: &str) -> bool {
    word.starts_with("eyJ") && word.matches('.').count() >= 2
}

/// How often digits, capitals and small letters alternate. Names of files, which have dots, count as orderly.
fn disorder(word: &str) -> usize {
    if word.contains(['.', '$']) {
        return 0;
    }
    let kind = |c: char| c.is_ascii_alphanumeric().then_some((c.is_ascii_digit(), c.is_ascii_uppercase()));
    let neighbours = word.chars().map(kind).tuple_windows();
    neighbours.filter(|(left, right)| left.is_some() && right.is_some() && left != right).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_where_the_token_is_and_not_what() {
        for (url, place) in [
            ("https://me:hunter2/x@a/b", "a user or password"),
            ("https://hunter2@a/b", "a user or password"),
            ("https://a/b?ref=v1&private_token=hunter2", "the value of `private_token`"),
            ("https://a/b?sv=2024-01-01&sig=hunter2", "the value of `sig`"),
            ("https://a/b?X-Amz-Signature=hunter2", "the value of `X-Amz-Signature`"),
            ("https://a/b?t=hunter2a7c41f09e3", "the value of `t`"),
            ("https://a/b?hunter2a7c41f09e3", "its query"),
            ("https://a/org/hunter2Kq7LmZ9pWb/b.tgz", "part 2 of its path"),
            ("https://a/eyJhunter2.b.c/b.tgz", "part 1 of its path"),
        ] {
            let refusal = refusal(url).unwrap_or_else(|| panic!("{url} is taken"));
            assert!(refusal.contains(place) && refusal.contains("--secret id=gpufile-netrc"), "{refusal}");
            assert!(!refusal.contains("hunter2"), "{refusal}");
        }
    }

    #[test]
    fn commits_versions_and_the_placeholder_are_no_tokens() {
        for url in [
            "https://a/api/v4/projects/7/repository/archive.tar.gz?sha=3f2c1a9d8e7b6c5d4e3f2a1b0c9d8e7f",
            "https://a/ci/ucx-3f2c1a9d8e7b6c5d4e3f2a1b0c9d8e7f/ucx.tar.gz",
            "https://a/OpenUCXRelease2024/ucx-1.18.1.tar.gz?inline=false&raw",
            "https://a/{token}/b.tgz?private_token={token}",
            "https://a:8443/b@v1.tgz",
            "https://a/api/v4/projects/myorg%2Fhpc%2Fthird-party%2Fucx/archive.tgz",
            "https://a/RedHatEnterpriseLinux/RockyLinux9-AppStream/ucx.tgz",
            "https://a/snapshot?id=3f2c1a9d8e7b6c5d4e3f2a1b0c9d8e7f6a5b4c3d&author=me",
        ] {
            assert_eq!(refusal(url), None, "{url}");
        }
    }
}
