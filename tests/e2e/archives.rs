//! Odd, real and bad packages. The real package manager is the judge of what they should leave.

mod debian;
mod generated;
mod packing;
mod trial;

use std::fs;
use std::process::Command;

use anyhow::Result;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::process::Run;
use xtask::project::Project;

use self::generated::{Entry, Kind, Package};
use self::trial::{Family, Trial};
use crate::support::{assert_has, shared_full_lab, shared_lab};

/// Has its own say about some of the generated packages' paths.
const OPINIONATED: &str = "RUN mkdir -m 750 /srv/theirs /srv/target && ln -s target /srv/link \
    && for name in kept replaced diverted; do echo theirs >/etc/$name; done && printf same >/etc/same";
const DPKG_SETTINGS: &str = "RUN dpkg-divert --no-rename --add /etc/diverted \
    && dpkg-statoverride --add daemon daemon 4711 /usr/bin/overridden \
    && printf 'path-exclude=/etc/excluded**\\n' >/etc/dpkg/dpkg.cfg.d/odd";
const DNF_INSTALL: &str = "dnf install -y --nogpgcheck --disablerepo='*' ./*";
const UNMERGED: &str = "RUN rm /sbin && mkdir /sbin && ln -s /usr/sbin/* /sbin";
const NOT_ROOT: &str = "USER 65534";

fn compare_generated(family: Family, base: &[&str], seed: u64, count: usize) -> Result<()> {
    let trial = Trial::new(shared_lab(), family, &[base, &[OPINIONATED, NOT_ROOT]].concat())?;
    trial.pack(&generated::packages(family, seed, count))?;
    let files = trial.assert_same_as(match family {
        // The others need the first configured.
        Family::Deb => "dpkg -i --force-confold 000-* && dpkg -i $(ls | grep -v ^000-)",
        Family::Rpm => DNF_INSTALL,
    })?;
    assert_eq!(files["usr/bin/capable"].contains("security.capability"), family == Family::Rpm);
    Ok(())
}

#[test]
fn odd_debs_come_out_as_dpkg_leaves_them() -> Result<()> {
    compare_generated(Family::Deb, &["FROM ubuntu:20.04", DPKG_SETTINGS], 1, 3)
}

#[test]
fn odd_rpms_come_out_as_rpm_leaves_them() -> Result<()> {
    compare_generated(Family::Rpm, &["FROM almalinux:8"], 1, 3)
}

#[test]
#[ignore = "packs and installs 40 packages"]
fn many_debs_on_an_unmerged_base_come_out_as_dpkg_leaves_them() -> Result<()> {
    let unfiltered = "RUN rm -f /etc/dpkg/dpkg.cfg.d/*";
    compare_generated(Family::Deb, &["FROM debian:12-slim", unfiltered, DPKG_SETTINGS, UNMERGED], 2, 40)
}

#[test]
#[ignore = "packs and installs 40 packages"]
fn many_rpms_on_an_unmerged_base_come_out_as_rpm_leaves_them() -> Result<()> {
    compare_generated(Family::Rpm, &["FROM almalinux:8", UNMERGED], 2, 40)
}

#[test]
#[ignore = "installs with dnf"]
fn the_distros_rpms_lose_their_documentation_where_the_base_says_so() -> Result<()> {
    let base = ["FROM almalinux:8", "RUN echo 'tsflags = nodocs' >>/etc/dnf/dnf.conf"];
    let mut trial = Trial::new(shared_lab(), Family::Rpm, &base)?;
    trial.are_the_distros = true;
    let manual = Entry { marks: "%doc", ..Entry::new("/opt/manual", Kind::File("text".into())) };
    trial.pack(&[Package::new("documented", vec![manual])])?;
    trial.assert_same_as(&format!("{DNF_INSTALL} && test ! -e /opt/manual")).map(drop)
}

#[test]
#[ignore = "downloads over 200 of Debian's packages"]
fn real_debs_come_out_as_dpkg_leaves_them() -> Result<()> {
    // A random package's dependencies are not there, so on both sides dpkg stops short of configuring.
    let only_unpack = r#"RUN printf 'force-depends\nforce-conflicts\nforce-breaks\n' >/etc/dpkg/dpkg.cfg.d/force \
        && printf '#!/bin/sh\ncase "$*" in *--configure*) ;; *) exec /usr/bin/dpkg "$@" ;; esac\n' \
        | install /dev/stdin /usr/local/sbin/dpkg"#;
    let mut trial = Trial::new(shared_lab(), Family::Deb, &["FROM debian:12-slim", only_unpack])?;
    trial.excuses_missing_libraries = true;
    let installed = trial.in_base("dpkg-query -W -f '${Package}\\n'")?;
    let packages = debian::sample(1, 250, &installed.lines().collect::<Vec<_>>())?;
    assert!(packages.len() >= 200, "only {} packages", packages.len());
    eprintln!("comparing {} packages", packages.len());
    for (number, (name, file)) in packages.iter().enumerate() {
        fs::copy(file, trial.package_file(number, name))?;
    }
    trial.assert_same_as("dpkg --unpack --no-triggers ./*").map(drop)
}

#[test]
#[ignore = "starts three builds that are to fail"]
fn a_package_that_cannot_be_installed_faithfully_stops_the_build() -> Result<()> {
    let file = |path: &str| Entry::new(path, Kind::File("text".into()));
    let link = Entry::new("/door", Kind::Symlink("/etc".into()));
    for (entries, before, reasons) in [
        (
            vec![link, file("/door/new")],
            "",
            ["[linux/amd64] unpack bad", "cannot unpack https://", "behind /door"],
        ),
        (
            vec![file("/etc/.wh.passwd")],
            "",
            ["000-bad.deb", "cannot write /etc/.wh.passwd", "deletes other files"],
        ),
        (
            vec![file("/etc/issue")],
            "dpkg-divert --rename --add /etc/issue",
            ["[linux/amd64] register", "bad diverts a path", "/etc/issue.distrib"],
        ),
    ] {
        let trial = Trial::new(shared_lab(), Family::Deb, &["FROM ubuntu:20.04"])?;
        trial.pack(&[Package { before: before.into(), ..Package::new("bad", entries) }])?;
        assert_has(&trial.ours()?.failure(&[])?, &reasons);
    }
    Ok(())
}

#[test]
#[ignore = "writes a file of over 4 GiB, twice"]
fn a_file_may_be_over_4_gib() -> Result<()> {
    // Zeros alone would be refused as a bomb.
    const FILL: &str = "mkdir -p root/opt && cd root/opt && head -c 24M /dev/urandom >huge \
        && truncate -s 4G huge && printf end >>huge && ln huge twin && ln -s huge link && printf next >next";
    const REPORT: &str =
        "cd /opt; test huge -ef twin && echo found $(stat -L -c %s link) $(tail -c 3 twin) $(cat next)";
    let lab = Lab::start(ImageStore::Containerd, Tier::Quick)?;
    for (family, base) in [(Family::Deb, "FROM ubuntu:20.04"), (Family::Rpm, "FROM almalinux:8")] {
        let (trial, work) = (Trial::new(&lab, family, &[base])?, tempfile::tempdir()?);
        Command::new("sh").args(["-ec", FILL]).current_dir(&work).read()?;
        let package = Package { after: REPORT.into(), ..Package::new("huge", Vec::new()) };
        packing::pack_folder(family, &package, work.path(), &trial.package_file(0, &package.name))?;
        assert_has(&trial.ours()?.build(&["--output=type=cacheonly"])?, &["found 4294967299 end next"]);
        lab.clear_build_cache()?;
    }
    Ok(())
}

#[test]
#[ignore = "needs the real CUDA 11.8 binaries"]
fn a_huge_package_is_whole_across_its_two_layers() -> Result<()> {
    for (base, verify) in [("almalinux:8", "rpm --verify"), ("ubuntu:20.04", "dpkg --verify")] {
        let recipe = format!("base: {base}\ncuda: {{version: 11.8.0, libraries: [cublas]}}");
        let project = Project::new(shared_full_lab(), &recipe)?;
        project.build(&[])?;
        assert_eq!(project.run("amd64", &format!("{verify} libcublas-11-8"))?, "");
        let history = format!(
            "docker history --no-trunc --human=false --format '{{{{.Size}}}} {{{{.CreatedBy}}}}' {}",
            project.image
        );
        let history = project.run_script(&history)?;
        let layers = history.lines().filter(|line| line.contains("libcublas-11-8"));
        let megabytes: Vec<u64> = layers
            .filter_map(|line| line.split(' ').next()?.parse().ok())
            .map(|bytes: u64| bytes / 1_000_000)
            .collect();
        assert!(matches!(megabytes[..], [500..600, 50..100]), "{history}");
    }
    Ok(())
}
