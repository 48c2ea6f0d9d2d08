use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;
use std::time::Duration;

use super::logins::parse_netrc;
use super::openpgp::tests::{DETACHED, FINGERPRINT, KEY, TEXT};
use super::*;

const WHOLE: &str = "200 OK\r\nContent-Length: 6\r\n\r\nabcdef";
const START: &str = "200 OK\r\nContent-Length: 6\r\n\r\nab";
const REST: &str = "206 Partial\r\nContent-Length: 4\r\n\r\ncdef";
const BUSY: &str = "503 Busy\r\nContent-Length: 0\r\n\r\n";
const GONE: &str = "404 No\r\nContent-Length: 0\r\n\r\n";
/// In place of an answer, closes the connection with the request unread, which resets it.
const RESET: &str = "reset";
/// At the end of an answer, keeps the connection open and silent.
const STALL: &str = "stall";

/// A server on loopback that gives these answers in turn, and returns the requests that it got.
fn serve(answers: &[&str]) -> (Download, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/file", listener.local_addr().unwrap());
    let answers: Vec<_> =
        answers.iter().map(|answer| answer.replacen("\r\n", "\r\nConnection: close\r\n", 1)).collect();
    let server = std::thread::spawn(move || {
        let mut stalled = Vec::new();
        let exchange = |answer: &String| {
            let mut stream = listener.accept().unwrap().0;
            if answer == RESET {
                stream.peek(&mut [0]).unwrap();
                return String::new();
            }
            let request =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
            write!(stream, "HTTP/1.1 {}", answer.trim_end_matches(STALL)).unwrap();
            stalled.extend(answer.ends_with(STALL).then_some(stream));
            request
        };
        answers.iter().map(exchange).collect()
    });
    (Download::new(url, Digest::of("abcdef"), Some(6)), server)
}

fn ok(body: &str) -> String {
    format!("200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// One that takes nothing from this machine's environment.
fn fetcher(cache: &Path) -> Fetcher {
    let client = http::Client::new(&Site::default(), |_| None).unwrap();
    Fetcher {
        client,
        mirrors: Mirrors::default(),
        logins: Logins::default(),
        cache: cache.into(),
        vendored: None,
    }
}

fn get(download: &Download, cache: &Path) -> Result<String> {
    Ok(fs::read_to_string(fetcher(cache).get(download)?)?)
}

fn failure(answers: &[&str]) -> String {
    let (download, server) = serve(answers);
    let error = get(&download, tempfile::tempdir().unwrap().path()).unwrap_err().to_string();
    assert_eq!(server.join().unwrap().len(), answers.len());
    error.strip_prefix(&format!("cannot download {}: ", download.url)).unwrap().to_owned()
}

#[test]
fn passing_faults_are_retried_and_a_cut_transfer_resumes() {
    let (download, server) = serve(&[BUSY, RESET, START, REST]);
    assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
    assert!(server.join().unwrap()[3].contains("range: bytes=2-"));
}

#[test]
fn a_server_that_cannot_resume_starts_over() {
    let (download, _) = serve(&[START, WHOLE]);
    assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
}

#[test]
fn lasting_faults_name_the_real_cause() {
    const OTHER: &str = "200 OK\r\nContent-Length: 6\r\n\r\n<html>";
    assert_eq!(failure(&[GONE]), "the server answered 404");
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
fn a_vendored_folder_is_the_only_source() {
    let (cache, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (download, _) = serve(&[WHOLE]);
    get(&download, cache.path()).unwrap();
    let fetcher = Fetcher { vendored: Some(folder.path().into()), ..fetcher(cache.path()) };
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

#[test]
fn a_stalled_transfer_resumes() {
    let cache = tempfile::tempdir().unwrap();
    let (download, server) = serve(&[&format!("{START}{STALL}"), REST]);
    let mut fetcher = fetcher(cache.path());
    fetcher.client.patience = Duration::from_millis(500);
    assert_eq!(fs::read(fetcher.get(&download).unwrap()).unwrap(), b"abcdef");
    assert!(server.join().unwrap()[1].contains("range: bytes=2-"));
}

#[test]
fn a_login_follows_a_redirect_only_on_its_own_host() {
    let cache = tempfile::tempdir().unwrap();
    let redirect = |to: &str| format!("302 Found\r\nLocation: {to}\r\nContent-Length: 0\r\n\r\n");
    let (elsewhere, other_server) = serve(&[WHOLE]);
    let (mirror, server) =
        serve(&[&redirect("/next"), &redirect(&elsewhere.url.replace("127.0.0.1", "localhost"))]);
    let fetcher = Fetcher {
        mirrors: format!("https://upstream.invalid/file={}", mirror.url).parse().unwrap(),
        logins: Logins {
            given: parse_netrc("machine http://127.0.0.1 login a password b"),
            of_base: Vec::new(),
        },
        ..fetcher(cache.path())
    };
    fetcher.get(&Download { url: "https://upstream.invalid/file".into(), ..mirror }).unwrap();
    assert!(server.join().unwrap().iter().all(|request| request.contains("authorization: Basic YTpi")));
    assert!(!other_server.join().unwrap()[0].contains("authorization"));
}

#[test]
fn a_file_without_a_checksum_needs_https_all_the_way() {
    let cache = tempfile::tempdir().unwrap();
    let (plain, _) = serve(&[WHOLE]);
    let mirrors = format!("https://upstream.invalid/file={}", plain.url).parse().unwrap();
    let fetcher = Fetcher { mirrors, ..fetcher(cache.path()) };
    for url in [&plain.url, "https://upstream.invalid/file"] {
        let error = fetcher.pin(url).unwrap_err().to_string();
        assert!(error.starts_with(url) && error.ends_with("can only be taken over HTTPS"), "{error}");
    }
}

/// The outcome of reading `file` and its signature, from a server that gives these answers.
fn read_signed(answers: &[&str], site: impl Fn(&str) -> Site) -> Result<Vec<u8>> {
    let (cache, (file, server)) = (tempfile::tempdir().unwrap(), serve(answers));
    let (fetcher, site) = (&fetcher(cache.path()), &site(&file.url));
    let folder = SignedFolder { fetcher, site, url: file.url.trim_end_matches("file"), key_file: "key" };
    let outcome = until_consistent(|| folder.read_detached("file", "asc"));
    assert_eq!(server.join().unwrap().len(), answers.len());
    outcome.map(|(contents, _)| contents)
}

fn trusting(_: &str) -> Site {
    Site { nvidia_keys: vec![FINGERPRINT.parse().unwrap()], ..Site::default() }
}

#[test]
fn an_index_that_disagrees_with_its_signature_is_read_three_times() {
    let [text, newer, signature, key] = [TEXT, "newer", DETACHED, KEY].map(ok);
    let (good, bad) =
        ([&text, &signature, &key].map(String::as_str), [&newer, &signature, &key].map(String::as_str));
    assert_eq!(read_signed(&[bad, bad, good].concat(), trusting).unwrap(), TEXT.as_bytes());
    let error = format!("{:#}", read_signed(&[bad; 3].concat(), trusting).unwrap_err());
    assert!(error.contains("/file.asc does not match"), "{error}");
}

#[test]
fn a_key_is_also_looked_for_under_its_own_name() {
    assert!(read_signed(&[&ok(TEXT), &ok(DETACHED), GONE, GONE, &ok(KEY)], trusting).is_ok());
}

#[test]
fn an_unknown_key_is_refused_with_the_way_to_add_it() {
    let error = read_signed(&[&ok(TEXT), &ok(DETACHED)], |_| Site::default()).unwrap_err().to_string();
    assert!([FINGERPRINT, "3BF863CC", "`nvidia-keys`"].iter().all(|part| error.contains(part)), "{error}");
    assert!(!error.contains("7FA2AF80"), "the retired key counts only for old repositories");
}

#[test]
fn an_unsigned_index_needs_its_checksum_from_the_site() {
    let pinning =
        |url: &str| Site { checksums: [(url.to_owned(), Digest::of(TEXT))].into(), ..trusting(url) };
    assert!(read_signed(&[&ok(TEXT), GONE, &ok(KEY)], pinning).is_ok());
    let error = read_signed(&[&ok("newer"), GONE], pinning).unwrap_err().to_string();
    assert!(error.contains("/file is not signed"), "{error}");
}
