//! Points a distro whose repositories are gone at their archives. Signatures are checked as before.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::{Base, ImageFile};
use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::tree::under;

/// The files to write over the base's. A base that has been repaired before needs none.
pub fn repairs(base: &Base, arch: Arch) -> Result<Vec<ImageFile>> {
    let release = base.os.version.as_str();
    let applies =
        |versions: &[String]| versions.iter().any(|v| release == v || release.starts_with(&format!("{v}.")));
    let Some(archive) =
        CATALOG.archives.iter().find(|archive| archive.id == base.os.id && applies(&archive.versions))
    else {
        return Ok(Vec::new());
    };
    let fill = |text: &str| {
        let section = if arch == Arch::Amd64 { "centos" } else { "altarch" };
        let release = if arch == Arch::Amd64 { "" } else { "altarch/" };
        text.replace("{section}", section).replace("{altarch/}", release)
    };
    let mut files = Vec::new();
    for pattern in &archive.files {
        for found in glob::glob(&under(base.root.0, Path::new(pattern)).to_string_lossy())? {
            let path = base.root.resolve(found?.strip_prefix(base.root.0)?)?;
            let old = base.root.read(&path)?;
            let new = match archive.stock_sections.as_slice() {
                [] => {
                    archive.replace.iter().fold(old.clone(), |text, (from, to)| text.replace(from, &fill(to)))
                }
                marks => {
                    // One change each: what follows may be another section, commented out.
                    let repair = |section: &str| {
                        archive
                            .replace
                            .iter()
                            .fold(section.to_owned(), |text, (from, to)| text.replacen(from, &fill(to), 1))
                    };
                    let is_stock = |section: &str| marks.iter().any(|mark| section.contains(mark));
                    old.split("\n[")
                        .map(|section| if is_stock(section) { repair(section) } else { section.to_owned() })
                        .join("\n[")
                }
            };
            files.extend((new != old).then(|| ImageFile::text(path.to_string_lossy(), new)));
        }
    }
    if !files.is_empty() {
        let absent = archive.add.iter().filter(|(path, _)| base.root.find(path).is_none());
        files.extend(absent.map(|(path, text)| ImageFile::text(path, fill(text))));
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distro::{Family, OsRelease};
    use crate::tree::{Layout, Root};

    fn repaired(os_release: &str, arch: Arch, path: &str, text: &str) -> Option<String> {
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
        let first = repairs(&base, arch).unwrap().into_iter().next()?;
        assert_eq!(first.path, path);
        Some(String::from_utf8(first.bytes().unwrap()).unwrap())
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
        let (debian, ubuntu) =
            ("deb http://deb.debian.org/debian buster main", "deb http://archive.ubuntu.com/ubuntu/ a main");
        assert_eq!(
            apt("ID=debian\nVERSION_ID=10", debian).unwrap(),
            "deb http://archive.debian.org/debian buster main"
        );
        assert_eq!(
            apt("ID=ubuntu\nVERSION_ID=17.10", ubuntu).unwrap(),
            "deb http://old-releases.ubuntu.com/ubuntu/ a main"
        );
        assert_eq!(apt("ID=debian\nVERSION_ID=12", debian), None);
        assert_eq!(apt("ID=ubuntu\nVERSION_ID=18.04", ubuntu), None);
    }
}
