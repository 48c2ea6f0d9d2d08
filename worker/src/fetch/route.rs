//! Where a request goes, and as whom.

use std::fmt;

use gpufile_model::url::credentials::PLACEHOLDER;
use gpufile_model::url::{Address, resolved, split_query};

use super::error::{Cause, FetchError};
use super::logins::Login;

pub struct Route<'a> {
    pub upstream: Address,
    pub mirror: Option<Address>,
    pub login: Option<&'a Login>,
}

impl Route<'_> {
    pub fn url(&self) -> String {
        resolved(self.mirror.as_ref().unwrap_or(&self.upstream))
    }

    /// For a program that makes the request itself. It must not be printed.
    pub fn url_with_login(&self) -> String {
        let userinfo = self.login.and_then(Login::userinfo).map(|login| login + "@").unwrap_or_default();
        self.with_token(self.url()).replacen("://", &format!("://{userinfo}"), 1)
    }

    /// The value of an `Authorization` header, for a token that has no place in the address.
    pub fn bearer(&self) -> Option<String> {
        self.token().filter(|_| !self.url().contains(PLACEHOLDER)).map(|token| format!("Bearer {token}"))
    }

    pub(super) fn authorization(&self) -> Option<String> {
        self.bearer().or_else(|| self.login?.basic())
    }

    /// Without its token, the server's answer would look like the file's own fault.
    pub fn check_token(&self) -> Result<(), FetchError> {
        let lacks_token = self.url().contains(PLACEHOLDER) && self.token().is_none();
        if lacks_token { Err(self.failure(Cause::NoToken)) } else { Ok(()) }
    }

    fn token(&self) -> Option<&str> {
        self.login?.token.as_deref()
    }

    fn with_token(&self, url: String) -> String {
        self.token().map(|token| url.replace(PLACEHOLDER, token)).unwrap_or(url)
    }

    /// As apt asks for it: a server backed by S3 takes a `+` in a file's name for a space.
    pub(super) fn escaped_url(&self) -> String {
        let url = self.url();
        let (path, query) = split_query(&url);
        let (folder, name) = path.split_at(path.rfind('/').unwrap_or_default());
        self.with_token([folder, &name.replace('+', "%2b"), query].concat().replace(' ', "%20"))
    }

    pub fn failure(&self, cause: Cause) -> FetchError {
        FetchError { url: self.upstream.clone(), mirror: self.mirror.clone(), cause }
    }
}

impl fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.mirror {
            Some(mirror) => write!(f, "{} (from {mirror})", self.upstream),
            None => write!(f, "{}", self.upstream),
        }
    }
}
