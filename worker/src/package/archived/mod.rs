//! Points a distro whose repositories are gone at their archives. Signatures are checked as before.

mod apt_sources;

use std::path::Path;

use anyhow::Result;
use gpufile_model::arch::Arch;
use gpufile_model::catalog::{CATALOG, DistroArchive};
use gpufile_model::package::{FileContents, ImageFile};
use gpufile_model::template::fill;
use gpufile_model::url::may_hold_credentials;
use itertools::Itertools;

use self::apt_sources::Moves;
use super::base::Base;
use crate::fs::under;

/// The files to write over the base's. A base that has been repaired before needs none.
pub fn source_overrides(base: &Base, arch: Arch) -> Result<Vec<ImageFile>> {
    let release = base.os.version.as_str();
    let applies =
        |versions: &[String]| versions.iter().any(|v| release == v || release.starts_with(&format!("{v}.")));
    let Some(archive) =
        CATALOG.archives.iter().find(|archive| archive.id == base.os.id && applies(&archive.versions))
    else {
        return Ok(Vec::new());
    };
    if rewritten(base, arch, archive, &Moves::of(archive)?.alone())?.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = rewritten(base, arch, archive, &Moves::of(archive)?)?;
    let absent = archive.add.iter().filter(|(path, _)| base.root.find(path).is_none());
    files.extend(absent.map(|(path, text)| ImageFile::text(path, filled(text, arch))));
    Ok(files)
}

fn filled(text: &str, arch: Arch) -> String {
    let (section, altarch) = if arch == Arch::Amd64 { ("centos", "") } else { ("altarch", "altarch/") };
    fill(text, &[("section", section), ("altarch/", altarch)])
}

/// Those of the base's files that change.
fn rewritten(base: &Base, arch: Arch, archive: &DistroArchive, moves: &Moves) -> Result<Vec<ImageFile>> {
    let mut files = Vec::new();
    for pattern in &archive.files {
        for found in glob::glob(&under(base.root.0, Path::new(pattern)).to_string_lossy())? {
            let found = found?;
            let path = base.root.resolve(found.strip_prefix(base.root.0)?)?;
            if base.root.find(&path).is_none() {
                // A link that leads nowhere, which package managers pass over.
                continue;
            }
            let old = base.root.read(&path)?;
            let new = if !archive.stock_sections.is_empty() {
                old.split("\n[").map(|section| moved_section(section, archive, arch)).join("\n[")
            } else if found.extension().is_some_and(|extension| extension == "sources") {
                moves.in_stanzas(&old)
            } else {
                moves.in_lines(&old)
            };
            if new != old {
                files.push(ImageFile::text(path.to_string_lossy(), new));
            }
        }
    }
    Ok(files)
}

/// One section of a `.repo` file, pointed at the archive if it is as the distro shipped it.
fn moved_section(section: &str, archive: &DistroArchive, arch: Arch) -> String {
    let mut text = section.to_owned();
    if archive.stock_sections.iter().any(|mark| section.contains(mark)) {
        for (from, to) in &archive.replace {
            // One change each: what follows may be another section, commented out.
            text = text.replacen(from, &filled(to, arch), 1);
        }
    }
    text
}

/// The repairs as they may be recorded.
pub fn withholding_logins(source_overrides: Vec<ImageFile>) -> Vec<ImageFile> {
    let withhold = |file: ImageFile| match &file.contents {
        FileContents::Text(text) if may_hold_credentials(text) => {
            ImageFile { contents: FileContents::Withheld, ..file }
        }
        _ => file,
    };
    source_overrides.into_iter().map(withhold).collect()
}

#[cfg(test)]
mod tests {
    use gpufile_model::layout::Layout;
    use gpufile_model::package::{Family, OsRelease};

    use super::*;
    use crate::fs::Root;

    fn repaired(os_release: &str, arch: Arch, path: &str, text: &str) -> Option<String> {
        let first = all_repairs(os_release, arch, path, text).into_iter().next()?;
        assert_eq!(first.path, path);
        Some(String::from_utf8(first.bytes().unwrap()).unwrap())
    }

    fn all_repairs(os_release: &str, arch: Arch, path: &str, text: &str) -> Vec<ImageFile> {
        let root = tempfile::tempdir().unwrap();
        let file = under(root.path(), Path::new(path));
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
        let os = OsRelease::parse(os_release);
        let base = Base {
            root: Root(root.path()),
            os,
            family: Family::Rpm,
            layout: Layout::default(),
            installed: Vec::new(),
        };
        source_overrides(&base, arch).unwrap()
    }

    #[test]
    fn centos_goes_to_the_vault_once() {
        let centos = |version: u32, arch, folder: &str| {
            let stock = format!(
                "[base]\nmirrorlist=http://mirrorlist.centos.org/?r\n#baseurl=http://mirror.centos.org/{folder}/$releasever/os/\n"
            );
            let repair = |text: &str| {
                repaired(
                    &format!("ID=centos\nVERSION_ID={version}"),
                    arch,
                    "/etc/yum.repos.d/CentOS-Base.repo",
                    text,
                )
            };
            let once = repair(&stock).unwrap();
            assert_eq!(repair(&once), None);
            once.strip_prefix("[base]\n#mirrorlist=http://mirrorlist.centos.org/?r\nbaseurl=")
                .unwrap()
                .trim()
                .to_owned()
        };
        assert_eq!(centos(6, Arch::Amd64, "centos"), "http://vault.centos.org/6.10/os/");
        assert_eq!(centos(7, Arch::Amd64, "centos"), "https://vault.centos.org/7.9.2009/os/");
        assert_eq!(centos(7, Arch::Ppc64le, "altarch"), "https://vault.centos.org/altarch/7.9.2009/os/");
        assert_eq!(centos(8, Arch::Ppc64le, "$contentdir"), "https://vault.centos.org/8.5.2111/os/");
    }

    #[test]
    fn a_users_own_mirror_is_left_alone() {
        let own =
            "[base]\nbaseurl=http://corp/os/\n#baseurl=http://mirror.centos.org/centos/$releasever/os/\n";
        assert_eq!(
            repaired("ID=centos\nVERSION_ID=7", Arch::Amd64, "/etc/yum.repos.d/CentOS-Base.repo", own),
            None
        );
    }

    #[test]
    fn only_releases_that_moved_are_changed() {
        let apt =
            |os_release: &str, line: &str| repaired(os_release, Arch::Amd64, "/etc/apt/sources.list", line);
        let (debian, ubuntu) = (
            "deb http://deb.debian.org/debian buster main",
            "deb http://archive.ubuntu.com/ubuntu/ artful main",
        );
        assert_eq!(
            apt("ID=debian\nVERSION_ID=10", debian).unwrap(),
            "deb http://archive.debian.org/debian buster main"
        );
        assert_eq!(
            apt("ID=ubuntu\nVERSION_ID=17.10", ubuntu).unwrap(),
            "deb http://old-releases.ubuntu.com/ubuntu artful main"
        );
        assert_eq!(apt("ID=debian\nVERSION_ID=12", debian), None);
        assert_eq!(apt("ID=ubuntu\nVERSION_ID=18.04", ubuntu), None);
    }

    const BULLSEYE: &str = "ID=debian\nVERSION_ID=11";
    const SNAPSHOT: &str = "snapshot.debian.org/archive/debian-security/20260831T000000Z";

    /// Also checks that a second repair changes nothing.
    fn repaired_once(os_release: &str, path: &str, text: &str) -> String {
        let once = repaired(os_release, Arch::Amd64, path, text).unwrap_or_else(|| panic!("{text} stays"));
        assert_eq!(repaired(os_release, Arch::Amd64, path, &once), None);
        once
    }

    #[test]
    fn each_spelling_of_a_stock_address_moves_with_its_suite() {
        let (snapshot, secure_snapshot) = (format!("http://{SNAPSHOT}"), format!("https://{SNAPSHOT}"));
        let (archive, security) =
            ("http://archive.debian.org/debian", "http://archive.debian.org/debian-security");
        let (plucky, old_releases) = ("ID=ubuntu\nVERSION_ID=25.04", "http://old-releases.ubuntu.com/ubuntu");
        for (os_release, from, suite, to) in [
            (BULLSEYE, "http://deb.debian.org/debian", "bullseye-updates", archive),
            (BULLSEYE, "https://deb.debian.org/debian/", "bullseye", "https://archive.debian.org/debian"),
            (BULLSEYE, "http://ftp.de.debian.org/debian", "bullseye-backports", archive),
            (BULLSEYE, "http://httpredir.debian.org/debian", "jessie", archive),
            (BULLSEYE, "http://deb.debian.org/debian-security", "bullseye-security", &snapshot),
            (BULLSEYE, "https://security.debian.org/debian-security/", "bullseye-security", &secure_snapshot),
            (BULLSEYE, security, "bullseye-security", &snapshot),
            (BULLSEYE, "http://security.debian.org", "jessie/updates", security),
            (BULLSEYE, "http://security.debian.org/", "buster/updates", security),
            (plucky, "http://us-east-1.ec2.archive.ubuntu.com/ubuntu/", "plucky-updates", old_releases),
            (plucky, "http://ports.ubuntu.com/ubuntu-ports/", "questing", old_releases),
        ] {
            for start in ["deb ", "\tdeb-src\t[ arch=amd64 signed-by=/key.gpg ] ", "# deb-src "] {
                let line = |address: &str| format!("{start}{address} {suite} main # why\r\n");
                let repaired = repaired_once(os_release, "/etc/apt/sources.list.d/a.list", &line(from));
                let moved =
                    repaired.replace("[check-valid-until=no] ", "").replace("check-valid-until=no", "");
                assert_eq!(moved.replace("/. ", " "), line(to));
            }
        }
    }

    #[test]
    fn only_the_archived_suites_with_an_end_date_may_outlive_it() {
        let old = "deb http://deb.debian.org/debian buster main
            deb http://deb.debian.org/debian buster-updates main
            deb [arch=amd64] http://security.debian.org buster/updates main
            deb-src http://archive.debian.org/debian buster-updates main
            deb [check-valid-until=yes] http://deb.debian.org/debian buster-backports main
            deb http://deb.debian.org/debian bookworm-updates main
            deb http://corp/debian buster-updates main";
        let new = "deb http://archive.debian.org/debian buster main
            deb [check-valid-until=no] http://archive.debian.org/debian/. buster-updates main
            deb [check-valid-until=no arch=amd64] http://archive.debian.org/debian-security/. buster/updates main
            deb-src [check-valid-until=no] http://archive.debian.org/debian/. buster-updates main
            deb [check-valid-until=yes] http://archive.debian.org/debian buster-backports main
            deb http://deb.debian.org/debian bookworm-updates main
            deb http://corp/debian buster-updates main";
        let source_overrides =
            |text| all_repairs("ID=debian\nVERSION_ID=10", Arch::Amd64, "/etc/apt/sources.list", text);
        assert_eq!(source_overrides(old), [ImageFile::text("/etc/apt/sources.list", new)]);
        assert_eq!(source_overrides("deb http://archive.debian.org/debian buster-updates main"), []);
    }

    #[test]
    fn an_apt_without_that_option_is_told_by_label() {
        let stock = "deb http://security.debian.org jessie/updates main";
        let source_overrides =
            all_repairs("ID=debian\nVERSION_ID=8", Arch::Amd64, "/etc/apt/sources.list", stock);
        let settings = String::from_utf8(source_overrides[1].bytes().unwrap()).unwrap();
        assert!(settings.lines().all(|line| line.contains("Min-ValidTime::Debian")), "{settings}");
    }

    #[test]
    fn open_suites_and_other_servers_stay() {
        for line in [
            "deb http://deb.debian.org/debian bookworm main",
            "deb http://deb.debian.org/debian-security bookworm-security main",
            "deb http://corp/deb.debian.org/debian bullseye main",
            "deb http://deb.debian.org.corp/debian bullseye main",
        ] {
            assert_eq!(repaired(BULLSEYE, Arch::Amd64, "/etc/apt/sources.list", line), None);
        }
        let lts = "deb http://archive.ubuntu.com/ubuntu noble main";
        assert_eq!(repaired("ID=ubuntu\nVERSION_ID=25.04", Arch::Amd64, "/etc/apt/sources.list", lts), None);
    }

    #[test]
    fn a_suite_that_nobody_kept_is_commented_out() {
        let stretch = |path, text| repaired_once("ID=debian\nVERSION_ID=9", path, text);
        let line = "deb https://deb.debian.org/debian/ stretch-updates main\n";
        assert_eq!(stretch("/etc/apt/sources.list", line), format!("# {line}"));
        assert_eq!(
            stretch(
                "/etc/apt/sources.list.d/a.sources",
                "URIs: http://deb.debian.org/debian\nSuites: stretch-updates\n"
            ),
            "# URIs: http://deb.debian.org/debian\n# Suites: stretch-updates\n"
        );
    }

    #[test]
    fn a_stanza_is_split_where_its_suites_part_and_keeps_its_key() {
        let stanza = |uris: &str, suites: &str| {
            format!("Types: deb\nuris: {uris}\n# why\nSuites: {suites}\nSigned-By:\n first\n .\n last\n")
        };
        let own = stanza("http://corp/debian  http://spare/debian", "bullseye");
        let old = [
            stanza("http://deb.debian.org/debian", "bullseye\n# why not\n bookworm bullseye-updates"),
            stanza(
                "http://deb.debian.org/debian-security\n http://security.debian.org/",
                "bullseye-security",
            ),
            own.clone(),
        ];
        let new = [
            stanza("http://archive.debian.org/debian", "bullseye"),
            stanza("http://deb.debian.org/debian", "bookworm"),
            stanza("http://archive.debian.org/debian/.", "bullseye-updates") + "Check-Valid-Until: no\n",
            stanza(&format!("http://{SNAPSHOT}"), "bullseye-security") + "Check-Valid-Until: no\n",
            own,
        ];
        assert_eq!(
            repaired_once(BULLSEYE, "/etc/apt/sources.list.d/debian.sources", &old.join("\n")),
            new.join("\n")
        );
    }
}
