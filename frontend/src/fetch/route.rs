//! Where a request goes, and as whom.

use std::fmt;

use super::logins::Login;
use super::{Cause, FetchError};

pub struct Route<'a> {
    pub upstream: String,
    pub mirror: Option<String>,
    pub login: Option<&'a Login>,
}

impl Route<'_> {
    pub fn url(&self) -> &str {
        self.mirror.as_ref().unwrap_or(&self.upstream)
    }

    /// For a program that makes the request itself. It must not be printed.
    pub fn url_with_login(&self) -> String {
        let userinfo = self.login.map(|login| login.userinfo() + "@").unwrap_or_default();
        self.url().replacen("://", &format!("://{userinfo}"), 1)
    }

    /// As apt asks for it: a server backed by S3 takes a `+` in a file's name for a space.
    pub(super) fn escaped_url(&self) -> String {
        let (path, query) = self.url().split_at(self.url().find('?').unwrap_or(self.url().len()));
        let (folder, name) = path.split_at(path.rfind('/').unwrap_or_default());
        [folder, &name.replace('+', "%2b"), query].concat().replace(' ', "%20")
    }

    pub fn failure(&self, cause: Cause) -> FetchError {
        FetchError { url: self.upstream.clone(), mirror: self.mirror.clone(), cause }
    }
}

impl fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.upstream)?;
        self.mirror.iter().try_for_each(|mirror| write!(f, " (from {mirror})"))
    }
}
