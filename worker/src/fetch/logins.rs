//! Users, passwords and tokens for servers. They exist only inside a step: nothing here is serialised or printed.

use std::sync::LazyLock;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gpufile_model::secret::{NETRC, Secret};
use gpufile_model::url::{resolved, split_userinfo, without_userinfo};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

/// Empty if the user gave none.
pub fn read_secret(secret: &Secret) -> Result<String> {
    match fs::read_to_string(secret.path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read the secret `{}`", secret.id)),
    }
}

pub struct Login {
    /// The start of the addresses that it is for.
    scope: String,
    user: String,
    password: String,
    /// Takes the place of `{token}` in an address, or else is sent as a bearer token.
    pub token: Option<String>,
}

#[derive(Default)]
pub struct Logins {
    pub given: Vec<Login>,
    pub of_base: Vec<Login>,
}

impl Login {
    pub fn new(scope: &str, user: &str, password: &str) -> Self {
        let scope = resolved(&decoded(scope));
        let scope = scope.trim_end_matches('/').to_owned();
        Self { scope, user: user.into(), password: password.into(), token: None }
    }

    /// The login inside an address, for all below `scope`.
    pub fn in_url(url: &str, scope: &str) -> Option<Self> {
        let userinfo = split_userinfo(url)?.1;
        let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
        Some(Self::new(&without_userinfo(scope), &decoded(user), &decoded(password)))
    }

    /// The value of an `Authorization` header.
    pub fn basic(&self) -> Option<String> {
        let pair = format!("{}:{}", self.user, self.password);
        self.has_password().then(|| format!("Basic {}", STANDARD.encode(pair)))
    }

    pub fn userinfo(&self) -> Option<String> {
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        self.has_password().then(|| format!("{}:{}", encoded(&self.user), encoded(&self.password)))
    }

    fn has_password(&self) -> bool {
        !self.user.is_empty() || !self.password.is_empty()
    }

    /// A scope that is a bare host covers all its ports.
    fn covers(&self, url: &str) -> bool {
        let is_host = self.scope.matches('/').count() == 2;
        let rest = url.strip_prefix(&self.scope);
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(['/', '?']) || is_host && rest.starts_with(':')
        })
    }
}

impl Logins {
    /// Those of the secret alone.
    pub fn given() -> Result<Self> {
        let netrc = read_secret(&NETRC)?;
        let given = parse_netrc(&netrc);
        ensure!(
            netrc.trim().is_empty() || !given.is_empty(),
            "the secret `{}` has no `machine HOST login USER password PASSWORD` or `machine HOST token TOKEN`",
            NETRC.id
        );
        Ok(Self { given, of_base: Vec::new() })
    }

    /// `url` has no login of its own.
    pub fn find(&self, url: &str) -> Option<&Login> {
        narrowest(&self.given, &resolved(&decoded(url))).or_else(|| self.of_base_for(url))
    }

    pub fn base_has(&self, url: &str) -> bool {
        self.of_base_for(url).is_some()
    }

    /// dnf also sends a repository's login for a package that its index places outside its folder.
    fn of_base_for(&self, url: &str) -> Option<&Login> {
        let url = decoded(url);
        narrowest(&self.of_base, &resolved(&url)).or_else(|| narrowest(&self.of_base, &url))
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty() && self.of_base.is_empty()
    }
}

fn narrowest<'a>(logins: &'a [Login], url: &str) -> Option<&'a Login> {
    logins.iter().rev().filter(|login| login.covers(url)).max_by_key(|login| login.scope.len())
}

/// As apt reads it: a machine may have a port and a path, and one without a scheme means HTTPS.
pub fn parse_netrc(text: &str) -> Vec<Login> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("\"[^\"]*\"|[^ \t]+").expect("it is valid"));
    let lines =
        text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(|line| WORD.find_iter(line)).map(|word| word.as_str().trim_matches('"'));
    let mut logins = Vec::new();
    while let Some(keyword) = words.next() {
        // It would send a password to every server, and it always comes last.
        if keyword == "default" {
            break;
        }
        let value = words.next().unwrap_or_default();
        match (keyword, logins.last_mut()) {
            ("machine", _) if value.contains("://") => logins.push(Login::new(value, "", "")),
            ("machine", _) => logins.push(Login::new(&format!("https://{value}"), "", "")),
            ("login", Some(login)) => login.user = value.into(),
            ("password", Some(login)) => login.password = value.into(),
            ("token", Some(login)) if !value.is_empty() => login.token = Some(value.into()),
            _ => {}
        }
    }
    logins
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[derive(Default)]
pub struct BaseLogins {
    pub logins: Vec<Login>,
    /// Those of its sources, keys and mirror lists, any of which may hold a token.
    pub addresses: Vec<String>,
    /// The values of dnf's variables that are named like credentials.
    pub secret_values: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_where_its_machine_says() {
        let netrc = "# a comment\r\nmachine a.test login one password \"p w\"\r\n\
            machine a.test/deep\n  login two\n  password 2\n\
            machine http://b.test:81 login three password 3\ndefault login all password 4";
        let logins = Logins { given: parse_netrc(netrc), of_base: Vec::new() };
        let userinfo = |url| logins.find(url).and_then(Login::userinfo);
        assert_eq!(userinfo("https://a.test:8443/deeper").unwrap(), "one:p%20w");
        assert_eq!(userinfo("https://a.test/deep/file").unwrap(), "two:2");
        assert_eq!(userinfo("https://a.test/deep/../file").unwrap(), "one:p%20w");
        assert_eq!(userinfo("https://a.test/x/../deep/file").unwrap(), "two:2");
        assert_eq!(userinfo("http://b.test:81/file").unwrap(), "three:3");
        for elsewhere in ["http://a.test/file", "https://a.test.other/file", "http://b.test:811/file"] {
            assert_eq!(userinfo(elsewhere), None, "{elsewhere}");
        }
    }
}
