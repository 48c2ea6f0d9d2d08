//! Tokens and passwords reach nothing that we write.

use std::fs;

use anyhow::Result;
use xtask::lab::{FILES_HOST, MIRROR_HOST};
use xtask::project::{Project, log_of};

use crate::mirrors::{PART_OF_PASSWORD, WITH_LOGIN, base_from, build_without_a_trace, mirroring, own_cache};
use crate::support::{assert_has, shared_lab};

/// Each of these has [`PART_OF_PASSWORD`] in it.
const APT_TOKEN: &str = "sesame7Kq2LmZ9pW";
const DNF_TOKEN: &str = "sesame-by-variable";
const PROXY_PASSWORD: &str = "open/sesame@#1";
/// `me:` and [`PROXY_PASSWORD`], as a client sends them.
const PROXY_HEADER: &str = "Basic bWU6b3Blbi9zZXNhbWVAIzE=";
const BASEOS: &str = "repo.almalinux.org/almalinux/$releasever/BaseOS/$basearch/os/";

#[track_caller]
fn assert_clean(record: &str) {
    assert!(!record.contains(PART_OF_PASSWORD), "{record}");
}

/// Returns the log and the lock together.
fn lock_without_a_trace(project: &Project, arguments: &[&str]) -> Result<String> {
    let log = log_of(project.command("gpufile").arg("lock").args(arguments), true)?;
    let record = log + &fs::read_to_string(project.folder.join("gpufile.lock"))?;
    assert_clean(&record);
    Ok(record)
}

/// From the lock, into an empty cache of downloads. Returns the SBOM.
fn build_with_a_clean_sbom(project: &Project) -> Result<String> {
    build_without_a_trace(project, &["--sbom=true", &own_cache(project)])?;
    let sbom = project.run_script(&format!(
        "docker buildx imagetools inspect --format='{{{{json .SBOM}}}}' {}",
        project.image
    ))?;
    assert_clean(&sbom);
    Ok(sbom)
}

fn was_served(parts: &[&str]) -> Result<bool> {
    let mut requests = shared_lab().requests()?.into_iter().filter(|request| request.status == 200);
    Ok(requests.any(|request| parts.iter().all(|part| request.url.contains(part))))
}

/// Passes `port` on to `server`, and keeps what clients send in the project's file `sent`.
fn record_requests(project: &Project, port: u16, server: &str) -> Result<()> {
    let relay = format!("socat -r sent TCP-LISTEN:{port},fork TCP:{server} </dev/null >/dev/null 2>&1 &");
    project.run_script(&relay).map(drop)
}

/// Whether the client of that name sent the header.
fn has_sent(project: &Project, client: &str, header: &str) -> Result<bool> {
    let sent = fs::read(project.folder.join("sent"))?;
    let sent = String::from_utf8_lossy(&sent);
    Ok(sent.split("\r\n\r\n").any(|request| request.contains(client) && request.contains(header)))
}

#[test]
fn a_token_in_the_bases_apt_sources_is_used_and_recorded_nowhere() -> Result<()> {
    // As a release whose repositories have moved, so that the file with the token is rewritten too.
    let script = format!(
        "sed -i --follow-symlinks 's/20.04/20.10/' /etc/os-release
        echo '# deb http://archive.ubuntu.com/ubuntu groovy main
        deb http://{MIRROR_HOST}/{APT_TOKEN}/archive.ubuntu.com/ubuntu focal main
        deb http://{FILES_HOST}/gone/3f2c1a9sesame8e7 tools main' >/etc/apt/sources.list"
    );
    let base = base_from(shared_lab(), "ubuntu:20.04", &script)?;
    let project = Project::new(shared_lab(), &format!("base: {}\npackages: [hello]", base.image))?;
    let folder = format!("http://{MIRROR_HOST}/hidden-1-of-base/archive.ubuntu.com/ubuntu/");
    assert_has(&lock_without_a_trace(&project, &[])?, &[&folder, "/gone/hidden-2-of-base tools` in"]);

    assert_has(&build_with_a_clean_sbom(&project)?, &["/hello@"]);
    assert!(was_served(&[APT_TOKEN, "/hello_"])?);
    assert_has(
        &project.run("amd64", "hello; cat /etc/apt/sources.list")?,
        &["Hello", "old-releases", APT_TOKEN],
    );
    Ok(())
}

#[test]
#[ignore = "lists packages afresh"]
fn tokens_in_the_bases_dnf_repositories_are_used_and_recorded_nowhere() -> Result<()> {
    let script = format!(
        "mkdir -p /etc/dnf/vars && echo {DNF_TOKEN} >/etc/dnf/vars/token && cd /etc/yum.repos.d
        sed -i 's|^mirrorlist=.*baseos|baseurl=https://{MIRROR_HOST}/$token/{BASEOS}?t=sesame|' *.repo
        printf '[gone]\\nbaseurl=https://{FILES_HOST}/gone/$token?key=sesame\\n' >gone.repo"
    );
    let base = base_from(shared_lab(), "almalinux:8", &script)?;
    let project = Project::new(shared_lab(), &format!("base: {}\npackages: [libnl3]", base.image))?;
    assert_has(&lock_without_a_trace(&project, &[])?, &[".rpm?t=hidden-", "`gone` in", "404"]);

    assert_has(&build_with_a_clean_sbom(&project)?, &["/libnl3@"]);
    assert!(was_served(&[DNF_TOKEN, "/libnl3-3", ".rpm?t=sesame"])?);
    Ok(())
}

#[test]
fn a_sources_token_is_refused_in_the_recipe_and_taken_from_the_secret() -> Result<()> {
    let url = format!("https://{FILES_HOST}/private-source.tar.gz");
    let recipe = |token: &str| {
        let text =
            format!("base: ubuntu:20.04\nrdma-core:\n  version: 56.1\n  url: {url}?private_token={token}");
        Project::new(shared_lab(), &text)
    };
    let log = recipe(PART_OF_PASSWORD)?.failure(&[])?;
    assert_has(&log, &["5 | >>>   url", "write `{token}`", "--secret id=gpufile-netrc"]);
    assert_clean(&log);

    let project = recipe("{token}")?;
    project.run_script("tar --create --gzip --file source.tar.gz gpufile.yaml")?;
    shared_lab().serve(&url, fs::read(project.folder.join("source.tar.gz"))?)?;
    assert_has(&project.failure(&[])?, &["nothing fills in `{token}`"]);
    project.write("netrc", &format!("machine {FILES_HOST} token {PART_OF_PASSWORD}"))?;
    assert_has(
        &lock_without_a_trace(&project, &["--", WITH_LOGIN])?,
        &[&format!("{url}?private_token={{token}}")],
    );
    assert!(was_served(&[&format!("{url}?private_token={PART_OF_PASSWORD}")])?);
    Ok(())
}

#[test]
#[ignore = "lists packages twice on each family"]
fn a_mirrors_token_comes_from_the_secret() -> Result<()> {
    for (base, package, server, client, port) in [
        ("ubuntu:20.04", "hello", "http://archive.ubuntu.com", "gpufile", 8081),
        ("almalinux:8", "libnl3", "https://repo.almalinux.org", "libdnf", 8082),
    ] {
        let project = Project::new(shared_lab(), &format!("base: {base}\npackages: [{package}]"))?;
        let token = format!("{PART_OF_PASSWORD}-{port}");
        project.write("netrc", &format!("machine http://{MIRROR_HOST} token {token}"))?;
        let in_path = mirroring(&[server], &format!("http://{MIRROR_HOST}/{{token}}"));
        assert_has(&project.failure(&[&in_path])?, &["nothing fills in `{token}`"]);
        // Another test may have left the step that downloads this package in the cache.
        build_without_a_trace(&project, &[&in_path, WITH_LOGIN, &own_cache(&project), "--no-cache"])?;
        assert!(was_served(&[&token, package])?);

        record_requests(&project, port, &format!("{MIRROR_HOST}:80"))?;
        let in_header = mirroring(&[server], &format!("http://{MIRROR_HOST}:{port}/bearer"));
        build_without_a_trace(&project, &[&in_header, WITH_LOGIN])?;
        assert!(has_sent(&project, client, &format!("Bearer {token}"))?);
    }
    Ok(())
}

#[test]
#[ignore = "lists packages afresh for each family"]
fn a_proxys_password_of_any_spelling_is_sent_and_never_printed() -> Result<()> {
    // One gets it as an argument, and the other from the secret.
    for (base, package, client, login, port) in [
        ("almalinux:8", "libnl3", "libdnf", format!("me:{PROXY_PASSWORD}@"), 8083),
        ("ubuntu:20.04", "hello", "gpufile", String::new(), 8084),
    ] {
        let project = Project::new(shared_lab(), &format!("base: {base}\npackages: [{package}]"))?;
        project.write(
            "netrc",
            &format!("machine http://proxy.lab.test:8084 login me password {PROXY_PASSWORD}"),
        )?;
        record_requests(&project, port, "proxy.lab.test:3128")?;
        let proxies = ["http", "https"]
            .map(|scheme| format!("--build-arg={scheme}_proxy=http://{login}proxy.lab.test:{port}"));
        let flags = [&proxies[0], &proxies[1], WITH_LOGIN, &own_cache(&project), "--no-cache", "--push"];
        let log = project.build(&flags)?;
        assert_clean(&(log + &project.pushed_config("amd64")?.to_string()));
        assert!(has_sent(&project, client, PROXY_HEADER)?, "{base}");
    }
    Ok(())
}
