//! Gets all of a URL's bytes into a file, through passing faults.

use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::logins::Login;
use super::{Cause, FetchError, PRIVATE_CA, proxy, trust, without_logins};
use crate::site::Site;

/// Attempts in a row that may fail without getting further.
const ATTEMPTS: u32 = 5;
pub const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 500 });
const PATIENCE: Duration = Duration::from_secs(30);

/// Where a request goes, and as whom.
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

pub struct Client {
    plain: ureq::Agent,
    /// Follows no redirect away from HTTPS.
    secure: ureq::Agent,
    pub patience: Duration,
}

impl Client {
    /// `variable` reads the environment, for proxies.
    pub fn new(site: &Site, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let roots = trust::certificates(site)?;
        let roots = roots.iter().map(|pem| Certificate::from_der(pem.contents()).to_owned()).collect();
        let tls = TlsConfig::builder().root_certs(RootCerts::Specific(Arc::new(roots))).build();
        let agent = |scheme: &str| {
            let config = ureq::Agent::config_builder()
                .tls_config(tls.clone())
                .https_only(scheme == "https")
                .proxy(proxy::for_scheme(scheme, &variable)?)
                .redirect_auth_headers(RedirectAuthHeaders::SameHost)
                .http_status_as_error(false)
                .user_agent("gpufile")
                .timeout_connect(Some(PATIENCE))
                .timeout_send_request(Some(PATIENCE));
            anyhow::Ok(config.build().into())
        };
        Ok(Self { plain: agent("http")?, secure: agent("https")?, patience: PATIENCE })
    }

    /// Continues after what `file`, opened for appending, already holds.
    pub fn download(&self, route: &Route, file: &mut File, max_bytes: u64) -> Result<()> {
        let (mut failures, mut furthest) = (0, file.metadata()?.len());
        // The client can only limit a whole transfer, not a stall. A transfer that is merely slow
        // resumes, with twice the time.
        let mut allowance = 2 * self.patience;
        loop {
            let Err(cause) = self.attempt(route, file, max_bytes, allowance)? else { return Ok(()) };
            let length = file.metadata()?.len();
            if length > furthest {
                (failures, furthest, allowance) = (0, length, (2 * allowance).min(60 * PATIENCE));
            }
            failures += 1;
            let may_pass = matches!(cause, Cause::Transfer(_) | Cause::Status(408 | 416 | 429 | 500..));
            if !may_pass || failures == ATTEMPTS {
                return Err(route.failure(cause).into());
            }
            eprintln!("{route}: {cause}; trying again");
            std::thread::sleep(FIRST_PAUSE * (1 << (failures - 1)));
        }
    }

    /// The outer error is this machine's, such as a full disk; the inner one is the transfer's.
    fn attempt(
        &self,
        route: &Route,
        file: &mut File,
        max_bytes: u64,
        allowance: Duration,
    ) -> Result<Result<(), Cause>> {
        let mut length = file.metadata()?.len();
        let agent = if route.url().starts_with("https:") { &self.secure } else { &self.plain };
        let request = agent.get(route.url()).config();
        let mut request =
            request.timeout_recv_response(Some(allowance)).timeout_recv_body(Some(allowance)).build();
        if let Some(login) = route.login {
            request = request.header("Authorization", login.header());
        }
        if length > 0 {
            request = request.header("Range", format!("bytes={length}-"));
        }
        let response = match request.call() {
            Ok(response) => response,
            Err(error) => return Ok(Err(cause_of(&error))),
        };
        match response.status().as_u16() {
            206 if length > 0 => {}
            status @ (200 | 416) => {
                file.set_len(0)?;
                length = 0;
                if status == 416 {
                    return Ok(Err(Cause::Status(status)));
                }
            }
            status => return Ok(Err(Cause::Status(status))),
        }
        let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 17]);
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Ok(Ok(())),
                Ok(count) if length + count as u64 > max_bytes => return Ok(Err(Cause::TooLarge(max_bytes))),
                Ok(count) => {
                    file.write_all(&buffer[..count])?;
                    length += count as u64;
                }
                Err(error) => return Ok(Err(Cause::Transfer(error.to_string()))),
            }
        }
    }
}

fn cause_of(error: &ureq::Error) -> Cause {
    let text = without_logins(&error.to_string());
    match error {
        ureq::Error::RequireHttpsOnly(target) => {
            Cause::Refused(format!("it redirects to {}, away from HTTPS", without_logins(target)))
        }
        ureq::Error::Http(_) | ureq::Error::BadUri(_) | ureq::Error::TooManyRedirects => Cause::Refused(text),
        // rustls reports through an I/O error, whose text is all there is to go by.
        _ if text.contains("UnknownIssuer") => Cause::Refused(format!(
            "its certificate is from an unknown authority; give that as `--secret id={},src=FILE`, \
             or as `ca-certificates` in the site settings",
            PRIVATE_CA.id
        )),
        _ => Cause::Transfer(text),
    }
}
