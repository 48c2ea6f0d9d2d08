//! Gets all of a URL's bytes into a file, through passing faults.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use gpufile_model::site::Site;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::error::{Cause, cannot_keep};
use super::route::Route;
use super::{proxy, retry, trust};

/// Attempts in a row that may fail without getting further.
const ATTEMPTS: u32 = 5;
/// How long a server may stay silent. A caching mirror may take in a whole file before it answers.
pub const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// For a file that has a checksum but no stated size.
const MAX_PINNED_BYTES: u64 = 8 << 30;

/// What is known of a file before it is asked for.
#[derive(Clone, Copy)]
pub enum Expected {
    /// A checksum will judge it, so a proxy's copy will do, and any two parts may be joined.
    Pinned { size: Option<u64> },
    /// It must be the server's present file, all of one version.
    Current { max_bytes: u64 },
}

impl Expected {
    pub fn max_bytes(self) -> u64 {
        match self {
            Self::Pinned { size } => size.unwrap_or(MAX_PINNED_BYTES),
            Self::Current { max_bytes } => max_bytes,
        }
    }
}

pub struct Client {
    plain: Agent,
    /// Follows no redirect away from HTTPS.
    secure: Agent,
}

impl Client {
    /// `variable` reads the environment, for proxies.
    pub fn new(
        site: &Site,
        read_timeout: Duration,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let roots = trust::certificates(site)?;
        let roots = roots.iter().map(|pem| Certificate::from_der(pem.contents()).to_owned()).collect();
        let tls = TlsConfig::builder().root_certs(RootCerts::Specific(Arc::new(roots))).build();
        let agent = |scheme: &str| {
            let config = Agent::config_builder()
                .tls_config(tls.clone())
                .https_only(scheme == "https")
                .proxy(proxy::for_scheme(scheme, &variable)?)
                .redirect_auth_headers(RedirectAuthHeaders::SameHost)
                .http_status_as_error(false)
                .user_agent("gpufile")
                .timeout_connect(Some(read_timeout / 2))
                .timeout_per_write(Some(read_timeout))
                .timeout_per_read(Some(read_timeout));
            anyhow::Ok(config.build().into())
        };
        Ok(Self { plain: agent("http")?, secure: agent("https")? })
    }

    /// Continues after what `file`, opened for reading and appending, already holds.
    pub fn download(&self, route: &Route, file: &File, expected: Expected) -> Result<()> {
        route.check_token()?;
        let agent = if route.url().starts_with("https:") { &self.secure } else { &self.plain };
        let mut transfer = Transfer { agent, route, file, expected, version: None, asked_pause: None };
        let (mut failures, mut furthest) = (0, file.metadata()?.len());
        loop {
            let attempt = transfer.attempt().with_context(|| cannot_keep(&route.upstream))?;
            let Err(cause) = attempt else { return Ok(()) };
            let length = file.metadata()?.len();
            if length > furthest {
                (failures, furthest) = (0, length);
            }
            failures += 1;
            // GitHub answers 403 to a client that it wants to slow down.
            let asked_pause = transfer.asked_pause.take();
            if !(cause.is_transient() || asked_pause.is_some()) || failures == ATTEMPTS {
                return Err(route.failure(cause).into());
            }
            eprintln!("{route}: {cause}; trying again");
            std::thread::sleep(retry::pause(failures, asked_pause));
        }
    }
}

/// One file's attempts.
struct Transfer<'a> {
    agent: &'a Agent,
    route: &'a Route<'a>,
    file: &'a File,
    expected: Expected,
    /// The server's name for the version of the file that has been started on.
    version: Option<String>,
    asked_pause: Option<Duration>,
}

impl Transfer<'_> {
    /// The outer error is this machine's, such as a full disk; the inner one is the transfer's.
    fn attempt(&mut self) -> io::Result<Result<(), Cause>> {
        if matches!(self.expected, Expected::Current { .. }) && self.version.is_none() {
            self.file.set_len(0)?;
        }
        let start = self.file.metadata()?.len();
        let response = match self.request(start) {
            Ok(response) => response,
            Err(error) => return Ok(Err(self.cause_of(&error))),
        };
        let stated_size = match (response.status().as_u16(), content_range(&response)) {
            (200, _) => {
                self.file.set_len(0)?;
                self.version = version_of(&response);
                response.body().content_length()
            }
            (206, Some((first, size))) if first == start && self.is_same_version(&response) => size,
            (206 | 416, _) => {
                self.file.set_len(0)?;
                return Ok(Err(Cause::Transfer("the server cannot continue where it broke off".to_owned())));
            }
            (status, _) => {
                let seconds = header(&response, "Retry-After").and_then(|seconds| seconds.parse().ok());
                self.asked_pause = seconds.map(Duration::from_secs);
                return Ok(Err(Cause::Status(status)));
            }
        };
        let outcome = self.receive(response.into_body())?;
        self.judge(outcome, stated_size)
    }

    fn request(&self, start: u64) -> Result<Response<Body>, ureq::Error> {
        let mut request = self.agent.get(self.route.escaped_url());
        if let Some(authorization) = self.route.authorization() {
            request = request.header("Authorization", authorization);
        }
        if start > 0 {
            request = request.header("Range", format!("bytes={start}-"));
        }
        if matches!(self.expected, Expected::Current { .. }) {
            request = request.header("Cache-Control", "no-cache");
        }
        request.call()
    }

    fn is_same_version(&self, response: &Response<Body>) -> bool {
        matches!(self.expected, Expected::Pinned { .. }) || version_of(response) == self.version
    }

    /// Stops one byte past the limit.
    fn receive(&mut self, body: Body) -> io::Result<Result<(), Cause>> {
        let room = self.expected.max_bytes().saturating_sub(self.file.metadata()?.len());
        let (mut body, mut buffer) = (body.into_reader().take(room.saturating_add(1)), vec![0; 1 << 17]);
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Ok(Ok(())),
                Ok(count) => self.file.write_all(&buffer[..count])?,
                Err(error) => return Ok(Err(self.cause_of(&error.into()))),
            }
        }
    }

    /// What is not worth continuing is thrown away.
    fn judge(&self, outcome: Result<(), Cause>, stated_size: Option<u64>) -> io::Result<Result<(), Cause>> {
        let (length, max_bytes) = (self.file.metadata()?.len(), self.expected.max_bytes());
        let is_page = is_web_page(self.file)?;
        if is_page || length > max_bytes {
            self.file.set_len(0)?;
            return Ok(Err(if is_page { Cause::WebPage } else { Cause::TooLarge(max_bytes) }));
        }
        // An answer without a length ends when its connection does, whatever the reason.
        let size = match self.expected {
            Expected::Pinned { size } => stated_size.or(size),
            Expected::Current { .. } => stated_size,
        };
        Ok(match size.filter(|&size| outcome.is_ok() && length < size) {
            Some(size) => Err(Cause::Transfer(format!("it ends after {length} of {size} bytes"))),
            None => outcome,
        })
    }

    fn cause_of(&self, error: &ureq::Error) -> Cause {
        Cause::of(error, || proxy::advice(self.agent.config().proxy(), &self.route.url()))
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn version_of(response: &Response<Body>) -> Option<String> {
    header(response, "ETag").or_else(|| header(response, "Last-Modified")).map(str::to_owned)
}

/// From `bytes FIRST-LAST/SIZE`, the first byte's place and the whole file's size.
fn content_range(response: &Response<Body>) -> Option<(u64, Option<u64>)> {
    let (range, size) = header(response, "Content-Range")?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, size.parse().ok()))
}

/// No download is one. Content types cannot tell: mirror lists are often served as HTML.
fn is_web_page(file: &File) -> io::Result<bool> {
    let mut start = [0; 512];
    let count = file.read_at(&mut start, 0)?;
    let start = String::from_utf8_lossy(&start[..count]).to_lowercase();
    let is_markup = start.trim_start_matches('\u{feff}').trim_start().starts_with('<');
    Ok(is_markup && ["<!doctype html", "<html", "<head>"].iter().any(|tag| start.contains(tag)))
}
