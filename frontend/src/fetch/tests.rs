use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use super::*;

const WHOLE: &str = "200 OK\r\nContent-Length: 6\r\n\r\nabcdef";
const BUSY: &str = "503 Busy\r\nContent-Length: 0\r\n\r\n";

/// A server on loopback that gives these answers in turn, and returns the requests that it got.
fn serve(answers: &'static [&str]) -> (Download, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/file", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let exchange = |answer: &&str| {
            let mut stream = listener.accept().unwrap().0;
            let request =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
            write!(stream, "HTTP/1.1 {}", answer.replacen("\r\n", "\r\nConnection: close\r\n", 1)).unwrap();
            request
        };
        answers.iter().map(exchange).collect()
    });
    (Download { url, sha256: Digest::of("abcdef"), size: Some(6) }, server)
}

fn get(download: &Download, cache: &Path) -> Result<String> {
    Ok(fs::read_to_string(Fetcher::new(cache, &Site::default())?.get(download)?)?)
}

fn failure(answers: &'static [&str]) -> String {
    let (download, server) = serve(answers);
    let error = get(&download, tempfile::tempdir().unwrap().path()).unwrap_err().to_string();
    assert_eq!(server.join().unwrap().len(), answers.len());
    error.strip_prefix(&format!("cannot download {}: ", download.url)).unwrap().to_owned()
}

#[test]
fn passing_faults_are_retried_and_a_cut_transfer_resumes() {
    let (download, server) = serve(&[
        BUSY,
        "200 OK\r\nContent-Length: 6\r\n\r\nab",
        "206 Partial\r\nContent-Length: 4\r\n\r\ncdef",
    ]);
    assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
    assert!(server.join().unwrap()[2].contains("range: bytes=2-"));
}

#[test]
fn a_server_that_cannot_resume_starts_over() {
    let (download, _) = serve(&["200 OK\r\nContent-Length: 6\r\n\r\nab", WHOLE]);
    assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
}

#[test]
fn lasting_faults_name_the_real_cause() {
    const OTHER: &str = "200 OK\r\nContent-Length: 6\r\n\r\n<html>";
    assert_eq!(failure(&["404 No\r\nContent-Length: 0\r\n\r\n"]), "the server answered 404");
    assert_eq!(failure(&[BUSY; 5]), "the server answered 503");
    assert!(failure(&[OTHER; 2]).starts_with(&format!("its checksum is {}", Digest::of("<html>"))));
    assert_eq!(
        failure(&["200 OK\r\nContent-Length: 7\r\n\r\nabcdefg"]),
        "it is larger than the 6 bytes expected"
    );
}

#[test]
fn the_cache_is_used_only_while_it_is_sound() {
    let cache = tempfile::tempdir().unwrap();
    let (download, server) = serve(&[WHOLE; 2]);
    get(&download, cache.path()).unwrap();
    fs::write(cache.path().join(download.sha256.hex()), "damage").unwrap();
    assert_eq!(get(&download, cache.path()).unwrap(), "abcdef");
    server.join().unwrap();
    assert_eq!(
        get(&download, cache.path()).unwrap(),
        "abcdef",
        "the server is gone, so this is the cache's copy"
    );
}

#[test]
fn a_password_is_not_shown() {
    assert_eq!(shown("https://me:secret@host/a@b"), "https://host/a@b");
    assert_eq!(shown("https://host/a@b"), "https://host/a@b");
}

#[test]
fn a_vendored_folder_is_the_only_source() {
    let (cache, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (download, _) = serve(&[WHOLE]);
    get(&download, cache.path()).unwrap();
    let fetcher = Fetcher {
        vendored: Some(folder.path().into()),
        ..Fetcher::new(cache.path(), &Site::default()).unwrap()
    };
    let file = folder.path().join(download.sha256.hex());
    let assert_refused = |fault: &str| {
        let error = fetcher.get(&download).unwrap_err().to_string();
        for part in [&download.url, &download.sha256.hex(), fault, "`gpufile vendor`"] {
            assert!(error.contains(part), "{error}");
        }
    };
    assert_refused("is missing");
    fs::write(&file, "damage").unwrap();
    assert_refused("has changed");
    fs::write(&file, "abcdef").unwrap();
    assert_eq!(fetcher.get(&download).unwrap(), file);
}
