//! Debian's real packages, from this machine's apt sources. They are kept in Cargo's folder.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use sha2::{Digest, Sha256};
use xtask::host::checkout;
use xtask::process::Run;

const MAX_INSTALLED_KIB: u64 = 4096;

/// The names and files of up to `count` packages. A name's chance depends on the seed alone, so a point
/// release of Debian changes few of them.
pub fn sample(seed: u64, count: usize, except: &[&str]) -> Result<Vec<(String, PathBuf)>> {
    let cache = checkout().join("target/debian-packages");
    fs::create_dir_all(cache.join("lists/partial"))?;
    apt("apt-get", &cache).arg("update").read()?;
    let index = apt("apt-cache", &cache).arg("dumpavail").read()?;
    let fields =
        |stanza| str::lines(stanza).filter_map(|line| line.split_once(": ")).collect::<HashMap<_, _>>();
    let is_candidate = |fields: &HashMap<&str, &str>| {
        let is_small = fields
            .get("Installed-Size")
            .and_then(|size| size.parse().ok())
            .is_some_and(|size: u64| size <= MAX_INSTALLED_KIB);
        // What such a package's first script needs would not be there.
        is_small
            && !fields.contains_key("Pre-Depends")
            && fields.contains_key("Description-md5")
            && !except.contains(&fields["Package"])
    };
    let mut chosen: Vec<_> = index.split("\n\n").map(fields).filter(is_candidate).collect();
    chosen.sort_by_cached_key(|fields| Sha256::digest(format!("{seed} {}", fields["Package"])));
    chosen.truncate(count);

    let file = |fields: &HashMap<&str, &str>| {
        let version = fields["Version"].replace(':', "%3a");
        cache.join(format!("{}_{version}_{}.deb", fields["Package"], fields["Architecture"]))
    };
    // apt passes over the files that are there and right.
    apt("apt-get", &cache)
        .arg("download")
        .args(chosen.iter().map(|fields| format!("{}={}", fields["Package"], fields["Version"])))
        .read()?;
    let mut packages = Vec::new();
    for fields in &chosen {
        // gpufile refuses most of these, as another test shows.
        let preinst =
            Command::new("dpkg-deb").arg("--info").arg(file(fields)).arg("preinst").output()?.stdout;
        if !String::from_utf8_lossy(&preinst).contains("dpkg-divert") {
            packages.push((fields["Package"].to_owned(), file(fields)));
        }
    }
    Ok(packages)
}

/// With indexes of its own, so that the machine's stay as they are.
fn apt(program: &str, cache: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(cache).arg(format!("-oDir::State::Lists={}/lists", cache.display()));
    command.args([
        "-oDir::Cache::pkgcache=",
        "-oDir::Cache::srcpkgcache=",
        "-oAPT::Sandbox::User=root",
        "-oAcquire::Languages=none",
    ]);
    command
}
