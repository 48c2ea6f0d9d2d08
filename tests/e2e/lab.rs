//! The lab itself: what every other test takes for granted.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use anyhow::Result;
use xtask::lab::{FRONTEND_IMAGE, ImageStore, Lab, Tier};
use xtask::process::Run;

use crate::support::{folder_with, shared_lab};

const DOWNLOADING_DOCKERFILE: &str = "\
FROM ubuntu:20.04 AS download
COPY ca.pem /
RUN mkdir /out && uname -m >/out/machine && for scheme in http https; do \
    /usr/lib/apt/apt-helper -o Acquire::https::CaInfo=/ca.pem \
    download-file $scheme://files.lab.test/greeting /out/$scheme || exit; done
FROM scratch
COPY --from=download /out /
";

#[test]
fn an_emulated_step_reaches_the_stand_in_hosts_through_buildctl() -> Result<()> {
    let lab = shared_lab();
    lab.serve("https://files.lab.test/greeting", "hello")?;
    let folder =
        folder_with(lab, &[("Dockerfile", DOWNLOADING_DOCKERFILE), ("ca.pem", &lab.ca_certificate()?)])?;

    lab.command("buildctl")
        .args(["build", "--frontend=dockerfile.v0", "--local=dockerfile=.", "--local=context=."])
        .args(["--opt=platform=linux/ppc64le", "--output=type=local,dest=out"])
        .current_dir(&folder)
        .read()?;

    assert_eq!(fs::read_to_string(folder.join("out/machine"))?, "ppc64le\n");
    assert_eq!(fs::read_to_string(folder.join("out/http"))?, "hello");
    assert_eq!(fs::read_to_string(folder.join("out/https"))?, "hello");
    Ok(())
}

#[test]
fn the_log_shows_injected_failures_and_partial_downloads() -> Result<()> {
    let lab = shared_lab();
    let url = "https://files.lab.test/flaky";
    lab.serve(url, "0123456789")?;
    lab.fail(url, 503, 2)?;

    let download = || lab.command("curl").args(["--range", "6-", url]).read();
    assert_eq!([download()?, download()?, download()?], ["", "", "6789"]);

    let requests = lab.requests()?.into_iter().filter(|request| request.url == url);
    let answers: Vec<_> = requests.map(|request| (request.status, request.bytes_sent)).collect();
    assert_eq!(answers, [(503, 0), (503, 0), (206, 4)]);
    Ok(())
}

#[test]
fn no_route_leads_out() -> Result<()> {
    let lab = shared_lab();
    assert_eq!(lab.command("ip").args(["route", "show", "default"]).read()?, "");
    assert_eq!(lab.command("ip").args(["-6", "route", "show", "default"]).read()?, "");
    Ok(())
}

#[test]
fn a_second_lab_has_its_own_image_store_and_ends_when_dropped() -> Result<()> {
    let driver = |lab: &Lab| lab.command("docker").args(["info", "--format={{.Driver}}"]).read();
    let classic = Lab::start(ImageStore::Classic, Tier::Quick)?;
    assert_eq!(driver(shared_lab())?, "overlayfs\n");
    assert_eq!(driver(&classic)?, "overlay2\n");
    classic.command("docker").args(["pull", FRONTEND_IMAGE]).read()?;

    let mut sleeper = classic.command("sh").args(["-c", "echo; sleep 60"]).stdout(Stdio::piped()).spawn()?;
    sleeper.stdout.take().expect("standard output is a pipe").read_exact(&mut [0])?;
    drop(classic);
    assert_eq!(sleeper.wait()?.signal(), Some(9));
    Ok(())
}
