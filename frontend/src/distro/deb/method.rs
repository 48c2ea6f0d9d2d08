//! Stands in for apt's HTTP and HTTPS methods, so that indexes take the same way as every other
//! download while apt knows only upstream's addresses. apt still checks their signatures.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::fetch::{Cause, FetchError, Fetcher};
use crate::site::Site;
use crate::steps::paths;

const CAPABILITIES: &str = "100 Capabilities\nVersion: 1.0\nSend-URI-Encoded: true\n";

/// Answers apt's messages on standard input until it has no more.
pub fn serve() -> Result<()> {
    let fetcher = Fetcher::new(paths::DOWNLOADS, &Site::load()?)?;
    writeln!(io::stdout(), "{CAPABILITIES}")?;
    let mut lines = io::stdin().lock().lines().map_while(Result::ok).peekable();
    while lines.peek().is_some() {
        let message = lines.by_ref().take_while(|line| !line.is_empty()).collect_vec();
        if message.first().is_some_and(|first| first.starts_with("600 ")) {
            writeln!(io::stdout(), "{}", acquire(&message, &fetcher)?)?;
        }
    }
    Ok(())
}

fn acquire(message: &[String], fetcher: &Fetcher) -> Result<String> {
    let field = |name: &str| message.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let (url, path) = field("URI").zip(field("Filename")).context("apt asked for no file")?;
    let max_bytes = field("Maximum-Size").and_then(|size| size.parse().ok());
    // What is there may be half of an older file, or a link to one that is in use.
    let _ = fs::remove_file(path);
    let mut file = File::options().create_new(true).append(true).open(path)?;
    let Err(error) = fetcher.save(url, &mut file, max_bytes) else {
        return Ok(format!("201 URI Done\nURI: {url}\nFilename: {path}\nSize: {}\n", file.metadata()?.len()));
    };
    fs::remove_file(path)?;
    // After a lasting failure apt tries the file's other names; after a passing one it gives up.
    let kind = match error.downcast_ref().map(|error: &FetchError| &error.cause) {
        Some(Cause::Status(status @ ..500)) => format!("FailReason: HttpError{status}"),
        _ => "Transient-Failure: true".to_owned(),
    };
    Ok(format!("400 URI Failure\nURI: {url}\nMessage: {}\n{kind}\n", error.to_string().replace('\n', " ")))
}
