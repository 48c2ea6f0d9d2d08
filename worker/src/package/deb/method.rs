//! Stands in for apt's HTTP, HTTPS and file methods, so that indexes take the same way as every other
//! download while apt knows only upstream's addresses. apt still checks their signatures.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::download::Download;
use gpufile_model::protocol::paths::INDEXES;
use gpufile_model::site::Site;
use itertools::Itertools;

use crate::fetch::{Cause, FetchError, Fetcher};
use crate::package::base_logins::of_mounted_images;

/// Names a folder for each [`Note`].
pub const NOTES_VARIABLE: &str = "GPUFILE_APT_NOTES";
/// Makes apt give up on a file, under all its names.
const TRANSIENT: &str = "Transient-Failure: true";
const NOT_FOUND: u16 = 404;
const CAPABILITIES: &str = "100 Capabilities\nVersion: 1.0\nSend-URI-Encoded: true\n";

/// Why a download failed, for the process that started apt.
#[derive(Clone, Copy, strum::AsRefStr)]
pub enum Note {
    /// Another `apt-get update` would not cure it, but a later build may.
    GaveUp,
    /// The fault is the repository's own, and will stay.
    Gone,
    /// An index is not the one that its `Release` file names.
    OtherFile,
    /// apt asks for many files that need not exist.
    Refused,
}

impl Note {
    pub fn read(self, folder: &Path) -> Vec<String> {
        fs::read_to_string(folder.join(self.as_ref())).unwrap_or_default().lines().map(Into::into).collect()
    }

    /// On a full disk, apt still has to hear the cause.
    fn add(self, text: &str) {
        if let Some(folder) = std::env::var_os(NOTES_VARIABLE) {
            let file = File::options().create(true).append(true).open(Path::new(&folder).join(self.as_ref()));
            let _ = file.and_then(|mut file| writeln!(file, "{text}"));
        }
    }
}

/// Answers apt's messages on standard input until it has no more.
pub fn serve() -> Result<()> {
    let fetcher = Fetcher::new(INDEXES, &Site::load()?, of_mounted_images())?;
    writeln!(io::stdout(), "{CAPABILITIES}")?;
    let mut lines = io::stdin().lock().lines().map_while(Result::ok).peekable();
    let mut hosts_down = HashSet::new();
    while lines.peek().is_some() {
        let message = lines.by_ref().take_while(|line| !line.is_empty()).collect_vec();
        if message.first().is_some_and(|first| first.starts_with("600 ")) {
            writeln!(io::stdout(), "{}", acquire(&message, &fetcher, &mut hosts_down)?)?;
        }
    }
    Ok(())
}

fn acquire(message: &[String], fetcher: &Fetcher, hosts_down: &mut HashSet<String>) -> Result<String> {
    let field = |name: &str| message.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let (url, path) = field("URI").zip(field("Filename")).context("apt asked for no file")?;
    let failure = |text: &str, kind: &str| format!("400 URI Failure\nURI: {url}\nMessage: {text}\n{kind}\n");
    let host = url.split('/').nth(2).unwrap_or_default();
    if hosts_down.contains(host) {
        return Ok(failure("not tried, because its server has failed", TRANSIENT));
    }
    let size = |name| field(name).and_then(|size| size.parse().ok());
    let saved = match field("Expected-SHA256") {
        Some(sha256) => {
            let index = Download::new(url, sha256.parse()?, size("Expected-Checksum-FileSize"));
            copy(&index, path, fetcher)
        }
        None => save(url, path, size("Maximum-Size"), fetcher),
    };
    let error = match saved {
        Ok(size) => return Ok(format!("201 URI Done\nURI: {url}\nFilename: {path}\nSize: {size}\n")),
        Err(error) => error,
    };
    let _ = fs::remove_file(path);
    let text = format!("{error:#}").replace('\n', " ");
    let failed = error.downcast_ref::<FetchError>();
    let lasts = failed.is_some_and(FetchError::lasts);
    Ok(match failed.map(|failed| &failed.cause) {
        // After a status, apt tries the file's other names.
        Some(cause @ (Cause::Status(_) | Cause::NotInImage)) if !cause.is_transient() => {
            let note = if lasts { Note::Refused } else { Note::GaveUp };
            note.add(&text);
            let status = if let Cause::Status(status) = cause { *status } else { NOT_FOUND };
            failure(&text, &format!("FailReason: HttpError{status}"))
        }
        _ if lasts => {
            Note::Gone.add(&text);
            failure(&text, TRANSIENT)
        }
        _ if FetchError::is_other_file(&error) => {
            Note::OtherFile.add(&text);
            failure(&text, TRANSIENT)
        }
        _ => {
            hosts_down.insert(host.to_owned());
            Note::GaveUp.add(&text);
            failure(&text, TRANSIENT)
        }
    })
}

/// An index that a signed file names comes through the cache, which checks it each time.
fn copy(index: &Download, path: &str, fetcher: &Fetcher) -> Result<u64> {
    let cached = fetcher.get_in_place(index)?;
    Ok(io::copy(&mut File::open(cached)?, &mut replace(path)?)?)
}

fn save(url: &str, path: &str, max_bytes: Option<u64>, fetcher: &Fetcher) -> Result<u64> {
    let file = replace(path)?;
    fetcher.save(url, &file, max_bytes)?;
    Ok(file.metadata()?.len())
}

/// What is there may be half of an older file, or a link to one that is in use.
fn replace(path: &str) -> io::Result<File> {
    let _ = fs::remove_file(path);
    File::options().create_new(true).read(true).append(true).open(path)
}
