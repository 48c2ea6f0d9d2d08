use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use gpufile_model::download::Download;
use gpufile_model::site::Site;
use gpufile_model::url::Mirrors;
use gpufile_oci::Digest;

use super::logins::parse_netrc;
use super::openpgp::tests::{DETACHED, FINGERPRINT, KEY, TEXT};
use super::signed::{SignedFolder, until_consistent};
use super::*;

const WHOLE: &str = "200 OK\r\nContent-Length: 6\r\n\r\nabcdef";
const START: &str = "200 OK\r\nContent-Length: 6\r\n\r\nab";
const REST: &str = "206 Partial\r\nContent-Range: bytes 2-5/6\r\nContent-Length: 4\r\n\r\ncdef";
const OTHER: &str = "200 OK\r\nContent-Length: 6\r\n\r\nuvwxyz";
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
    let client = http::Client::new(&Site::default(), http::READ_TIMEOUT, |_| None).unwrap();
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
    assert_eq!(failure(&[GONE]), "the server answered 404");
    assert_eq!(failure(&["403 No\r\n\r\n"]), "the server answered 403");
    assert_eq!(failure(&[BUSY; 5]), "the server answered 503");
    assert_eq!(failure(&[START; 5]), "the server closed the connection early");
    assert!(failure(&[RESET; 5]).contains("reset"));
    assert!(failure(&[OTHER; 2]).starts_with(&format!("its checksum is {}", Digest::of("uvwxyz"))));
    assert_eq!(failure(&[&*ok("abcdefg"); 2]), "it is larger than the 6 bytes expected");
    assert_eq!(failure(&[&*ok("<HTML>busy"); 5]), "the server sent a web page in place of the file");
}

#[test]
fn a_server_that_cannot_be_reached_may_need_a_proxy() {
    let (download, server) = serve(&[]);
    server.join().unwrap();
    let error = get(&download, tempfile::tempdir().unwrap().path()).unwrap_err().to_string();
    assert!(error.contains("refused") && error.contains("--build-arg http_proxy="), "{error}");
}

#[test]
fn a_refusal_that_names_a_pause_is_tried_again() {
    let (download, _) = serve(&["403 Slow down\r\nRetry-After: 0\r\n\r\n", WHOLE]);
    assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
}

#[test]
fn an_answer_that_looks_complete_but_is_short_resumes() {
    let middle = "206 Partial\r\nContent-Range: bytes 1-1/6\r\nContent-Length: 1\r\n\r\nb";
    let (download, server) = serve(&["200 OK\r\n\r\na", middle, REST]);
    assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
    assert!(server.join().unwrap()[2].contains("range: bytes=2-"));
}

#[test]
fn a_wrong_file_is_asked_for_again_past_any_proxys_copy() {
    for wrong in [OTHER, &ok("abcdefg")] {
        let (download, server) = serve(&[wrong, WHOLE]);
        assert_eq!(get(&download, tempfile::tempdir().unwrap().path()).unwrap(), "abcdef");
        let requests = server.join().unwrap();
        assert!(!requests[0].contains("no-cache") && requests[1].contains("cache-control: no-cache"));
    }
}

#[test]
fn a_file_without_a_checksum_is_never_a_page_or_joined_from_two_versions() {
    let tagged = |answer: &str, tag: &str| answer.replacen("\r\n", &format!("\r\nETag: \"{tag}\"\r\n"), 1);
    let (start, rest) = (tagged(START, "old"), tagged(REST, "old"));
    let cases: [(&[&str], &str); 5] = [
        (&[&start, &rest], "abcdef"),
        (&[&start, &tagged(REST, "new"), OTHER], "uvwxyz"),
        (&[&start, &rest.replace("2-5", "1-4"), OTHER], "uvwxyz"),
        (&[START, OTHER], "uvwxyz"),
        (&[&ok("\n<?xml version='1.0'?><!DOCTYPE html>"), WHOLE], "abcdef"),
    ];
    for (answers, expected) in cases {
        let (cache, (file, server)) = (tempfile::tempdir().unwrap(), serve(answers));
        assert_eq!(fetcher(cache.path()).pin_signed(&file.url).unwrap().sha256, Digest::of(expected));
        let has_resumed = server.join().unwrap()[1].contains("range:");
        assert_eq!(has_resumed, answers[0] == start, "{answers:?}");
    }
}

#[test]
fn a_files_name_is_escaped_as_apt_does() {
    let (file, server) = serve(&[WHOLE]);
    let download = Download { url: file.url.replace("file", "+files/a b+cuda12.deb?c+d").into(), ..file };
    get(&download, tempfile::tempdir().unwrap().path()).unwrap();
    assert!(server.join().unwrap()[0].starts_with("GET /+files/a%20b%2bcuda12.deb?c+d "));
}

#[test]
fn no_dots_are_sent_from_an_address_or_a_redirect() {
    let redirect = |to: &str| format!("302 Found\r\nLocation: {to}\r\nContent-Length: 0\r\n\r\n");
    let (elsewhere, other_server) = serve(&[WHOLE]);
    let absolute = redirect(&elsewhere.url.replace("file", "x/../last"));
    let (file, server) = serve(&[&redirect("../c/./next"), &absolute]);
    let download = Download { url: file.url.replace("file", "a/x/../b/./first").into(), ..file };
    get(&download, tempfile::tempdir().unwrap().path()).unwrap();
    let requests = [server.join().unwrap(), other_server.join().unwrap()].concat();
    let paths: Vec<_> = requests.iter().filter_map(|request| request.split(' ').nth(1)).collect();
    assert_eq!(paths, ["/a/b/first", "/a/c/next", "/last"]);
}

#[test]
fn a_package_outside_its_repositorys_folder_keeps_the_bases_login() {
    let of_base = parse_netrc("machine a.test/private/os login me password 1");
    let fetcher = Fetcher { logins: Logins { given: Vec::new(), of_base }, ..fetcher(Path::new("")) };
    assert_eq!(fetcher.address_to_record("https://a.test/open/os/../b.rpm"), "https://a.test/open/b.rpm");
    let route = fetcher.route(&fetcher.address_to_record("https://me:1@a.test/private/os/../b.rpm"));
    assert_eq!(route.url_with_login(), "https://me:1@a.test/private/b.rpm");
}

#[test]
fn what_an_earlier_build_left_is_continued_or_replaced() {
    let cases: [(&str, &[&str]); 3] =
        [("ab", &[REST]), ("xx", &[REST, OTHER, WHOLE]), ("abcdefgh", &["416 No\r\n\r\n", WHOLE])];
    for (left, answers) in cases {
        let (cache, (download, _)) = (tempfile::tempdir().unwrap(), serve(answers));
        fs::write(cache.path().join(download.sha256.hex() + ".part"), left).unwrap();
        assert_eq!(get(&download, cache.path()).unwrap(), "abcdef");
    }
}

#[test]
fn folders_and_links_in_the_cache_are_cleared_away() {
    for ending in ["", ".part", ".lock"] {
        let (cache, (download, _)) = (tempfile::tempdir().unwrap(), serve(&[WHOLE; 2]));
        let (entry, outside) = (cache.path().join(download.sha256.hex()), cache.path().join("outside"));
        let damaged = format!("{}{ending}", entry.display());
        symlink(&outside, &damaged).unwrap();
        assert_eq!(get(&download, cache.path()).unwrap(), "abcdef");
        assert!(!outside.exists());
        fs::remove_dir_all(&cache).unwrap();
        fs::create_dir_all(Path::new(&damaged).join("inner")).unwrap();
        assert_eq!(get(&download, cache.path()).unwrap(), "abcdef");
    }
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
        for part in [download.url.as_str(), &download.sha256.hex(), fault, "`gpufile vendor`"] {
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
    let client = http::Client::new(&Site::default(), Duration::from_secs(1), |_| None).unwrap();
    let fetcher = Fetcher { client, ..fetcher(cache.path()) };
    assert_eq!(fs::read(fetcher.get(&download).unwrap()).unwrap(), b"abcdef");
    assert!(server.join().unwrap()[1].contains("range: bytes=2-"));
}

#[test]
fn a_token_goes_where_the_address_has_its_place_or_else_in_a_header() {
    let cache = tempfile::tempdir().unwrap();
    let logins = Logins { given: parse_netrc("machine http://127.0.0.1 token a+b%3D"), of_base: Vec::new() };
    let with_token = Fetcher { logins, ..fetcher(cache.path()) };
    let (file, server) = serve(&[WHOLE, WHOLE, GONE]);
    let placed = file.url.replace("file", "{token}/file?t={token}");
    assert_eq!(with_token.pin_signed(&placed).unwrap().url, placed);
    with_token.read(&file.url).unwrap();
    let error = with_token.read(&placed).unwrap_err().to_string();
    assert_eq!(error, format!("cannot download {placed}: the server answered 404"));
    let requests = server.join().unwrap();
    assert!(requests[0].starts_with("GET /a+b%3D/file?t=a+b%3D ") && !requests[0].contains("authorization"));
    assert!(requests[1].contains("authorization: Bearer a+b%3D"));

    let lacking: FetchError = fetcher(cache.path()).read(&placed).unwrap_err().downcast().unwrap();
    assert!(!lacking.lasts() && lacking.to_string().contains("`machine HOST token TOKEN`"), "{lacking}");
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
    for url in [plain.url.as_str(), "https://upstream.invalid/file"] {
        let error = fetcher.pin(url).unwrap_err().to_string();
        assert!(error.starts_with(url) && error.ends_with("can only be taken over HTTPS"), "{error}");
    }
}

/// The outcome of reading `file` and its signature, from a server that gives these answers.
fn read_signed(answers: &[&str], site: impl Fn(&str) -> Site) -> Result<Vec<u8>> {
    let (cache, (file, server)) = (tempfile::tempdir().unwrap(), serve(answers));
    let (fetcher, site) = (&fetcher(cache.path()), &site(&file.url));
    let folder = SignedFolder {
        fetcher,
        site,
        url: file.url.trim_end_matches("file"),
        key_file: "key",
        packages_are_signed: false,
    };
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
fn a_signature_or_key_that_is_briefly_away_is_waited_for() {
    let [text, signature, key] = [TEXT, DETACHED, KEY].map(ok);
    let answers = [&text, GONE, &text, &signature, GONE, GONE, GONE, &text, &signature, &key];
    assert_eq!(read_signed(&answers, trusting).unwrap(), TEXT.as_bytes());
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
    let error = format!("{:#}", read_signed(&[&ok("newer"), GONE].repeat(3), pinning).unwrap_err());
    assert!(error.contains("/file is not signed"), "{error}");
}
