//! Gets all of a URL's bytes into a file, through passing faults.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::{Cause, FetchError, shown, trust};
use crate::site::Site;

/// Attempts in a row that may fail without getting further.
const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 500 });
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Client(ureq::Agent);

impl Client {
    /// Proxies come from the usual variables.
    pub fn new(site: &Site) -> Result<Self> {
        let roots = trust::certificates(site)?;
        let roots = roots.iter().map(|pem| Certificate::from_der(pem.contents()).to_owned()).collect();
        let tls = TlsConfig::builder().root_certs(RootCerts::Specific(Arc::new(roots)));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .user_agent("gpufile")
            .timeout_connect(Some(PATIENCE))
            .timeout_send_request(Some(PATIENCE));
        Ok(Self(config.build().into()))
    }

    /// Continues after what `file`, opened for appending, already holds.
    pub fn download(&self, url: &str, file: &mut File, max_bytes: u64) -> Result<()> {
        let (mut failures, mut furthest) = (0, file.metadata()?.len());
        // The client can only limit a whole transfer, not a stall. A transfer that is merely slow
        // resumes, with twice the time.
        let mut allowance = 2 * PATIENCE;
        loop {
            let Err(cause) = self.attempt(url, file, max_bytes, allowance)? else { return Ok(()) };
            let length = file.metadata()?.len();
            if length > furthest {
                (failures, furthest, allowance) = (0, length, (2 * allowance).min(60 * PATIENCE));
            }
            failures += 1;
            let may_pass = matches!(cause, Cause::Transfer(_) | Cause::Status(408 | 416 | 429 | 500..));
            if !may_pass || failures == ATTEMPTS {
                return Err(FetchError { url: url.to_owned(), cause }.into());
            }
            eprintln!("{}: {cause}; trying again", shown(url));
            std::thread::sleep(FIRST_PAUSE * (1 << (failures - 1)));
        }
    }

    /// The outer error is this machine's, such as a full disk; the inner one is the transfer's.
    fn attempt(
        &self,
        url: &str,
        file: &mut File,
        max_bytes: u64,
        allowance: Duration,
    ) -> Result<Result<(), Cause>> {
        let mut length = file.metadata()?.len();
        let mut request = self.0.get(url).config();
        request = request.timeout_recv_response(Some(allowance)).timeout_recv_body(Some(allowance));
        let mut request = request.https_only(url.starts_with("https:")).build();
        if length > 0 {
            request = request.header("Range", format!("bytes={length}-"));
        }
        let response = match request.call() {
            Ok(response) => response,
            Err(error) => return Ok(Err(Cause::Transfer(error.to_string()))),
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
