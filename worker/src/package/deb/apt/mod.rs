//! Has the toolchain's apt list packages from a base's own sources, with the base's own keys.
//!
//! That apt never reads the base's settings itself: their paths and programs mean nothing outside the base.

mod fault;
mod keys;
mod mirror_list;
mod ownership;
mod source_list;
mod status;
#[cfg(test)]
mod tests;
mod update;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::download::Download;
use gpufile_model::package::{InstallPurpose, InstallRequest, Operator, PackageFile, Query};
use gpufile_model::protocol::paths;
use gpufile_model::protocol::paths::INDEXES;
use gpufile_model::url::redact;
use gpufile_oci::Digest;
use itertools::Itertools;

use self::source_list::Repository;
use crate::fetch::apt_conf::{Files, Settings};
use crate::fetch::{Fetcher, forget_unused, is_in_image};
use crate::fs::Root;
use crate::package::query::{Listing, Solution, run_logged};
use crate::{holds, parallel};

const FOLDER: &str = "/tmp/apt";
const SETTINGS: &str = "/tmp/apt/apt.conf";
/// apt starts a method without arguments.
const METHOD: &str = "/tmp/apt/method";
/// Not kept between builds: apt checks no list that it already has, and prefers it to an older mirror's.
const LISTS: &str = "/tmp/apt/lists";
const SOURCES: &str = "/tmp/apt/sources.list";
const STATUS: &str = "/tmp/apt/status";
const EMPTY_FILE: &str = "/tmp/apt/empty";
const EMPTY_FOLDER: &str = "/tmp/apt/empty.d";
const PREFERENCES: &str = "/tmp/apt/preferences";
/// Each day's index has a name of its own, but another base may still want last week's.
const KEEP_INDEXES: Duration = Duration::from_hours(7 * 24);
/// How apt exits when it has a reason to give, as opposed to being killed.
const REFUSED: i32 = 100;

pub fn answer(query: &Query, base: Root, fetcher: &Fetcher) -> Result<Listing> {
    let settings = Settings::of(base);
    configure(query, &settings)?;
    let (working, passed_over) = update::all(&settings, query.arch, fetcher)?;
    forget_unused(Path::new(INDEXES), KEEP_INDEXES)?;
    fs::write(SOURCES, working.iter().map(Repository::lines).join(""))?;
    let mut indexing = apt("apt-cache");
    indexing.arg("gencaches");
    let (status, _) = run_logged(indexing)?;
    ensure!(
        status.success(),
        "apt cannot read an index or a pin that it names above; mend or remove that source or pin in the base"
    );
    let answers = parallel::map(&query.wishes, |wish| solve(wish, query.arch, fetcher))?;
    Ok(Listing { answers, passed_over })
}

fn apt(program: &str) -> Command {
    let mut command = Command::new(program);
    // Unlike `-c`, this is read in time to keep the toolchain's own settings out.
    command.env("APT_CONFIG", SETTINGS);
    command
}

fn configure(query: &Query, settings: &Settings) -> Result<()> {
    fs::create_dir_all(Path::new(LISTS).join("partial"))?;
    fs::create_dir_all(EMPTY_FOLDER)?;
    fs::write(EMPTY_FILE, "")?;
    fs::write(METHOD, format!("#!/bin/sh\nexec {} apt-method\n", paths::BINARY))?;
    fs::set_permissions(METHOD, fs::Permissions::from_mode(0o755))?;
    fs::write(PREFERENCES, preferences(query, settings)?)?;
    keys::adopt_trusted(settings)?;
    let status = status::text(query, settings.base)?;
    fs::write(STATUS, &status)?;

    let (arch, architectures) = (query.arch.deb(), status::architectures(query, &status).join(","));
    let (adopted, trusted) = (settings.adopted(), keys::TRUSTED);
    let text = format!(
        r#"{adopted}APT::Architecture "{arch}";
APT::Architectures "{architectures}";
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
Acquire::ForceHash "SHA256";
Acquire::GzipIndexes "false";
Acquire::Languages "none";
Acquire::Retries "0";
Debug::NoLocking "true";
Dir::Bin::Methods::file "{METHOD}";
Dir::Bin::Methods::http "{METHOD}";
Dir::Bin::Methods::https "{METHOD}";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "{FOLDER}/sources.bin";
Dir::Etc "{EMPTY_FOLDER}";
Dir::Etc::Parts "{EMPTY_FOLDER}";
Dir::Etc::Preferences "{PREFERENCES}";
Dir::Etc::PreferencesParts "{EMPTY_FOLDER}";
Dir::Etc::SourceList "{SOURCES}";
Dir::Etc::SourceParts "{EMPTY_FOLDER}";
Dir::Etc::TrustedParts "{trusted}";
Dir::State::Lists "{LISTS}";
Dir::State::status "{EMPTY_FILE}";
"#
    );
    Ok(fs::write(SETTINGS, text)?)
}

/// A package's first pin counts, so ours come before the base's.
fn preferences(query: &Query, settings: &Settings) -> Result<String> {
    let wanted =
        query.wishes.iter().flat_map(|wish| &wish.requirements).flat_map(|requirement| &requirement.0);
    let ours = wanted.filter_map(|relation| {
        let version = relation.limit(Operator::Exactly)?;
        Some(Ok(format!("Package: {}\nPin: version {version}\nPin-Priority: 1001", relation.name)))
    });
    // An earlier build's holds would keep out what is to replace its packages.
    let applies = |file: &PathBuf| query.remove.is_empty() || !file.ends_with(&holds::PREFERENCES[1..]);
    let theirs = settings.files(Files::Preferences).into_iter().filter(applies);
    let theirs = theirs.map(|file| settings.base.read(file));
    Ok(ours.chain(theirs).collect::<Result<Vec<_>>>()?.join("\n\n") + "\n")
}

fn solve(wish: &InstallRequest, arch: Arch, fetcher: &Fetcher) -> Result<Solution> {
    if wish.requirements.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let options = ["satisfy", "--quiet", "--yes", "--print-uris", "--no-remove", "--allow-downgrades", "--"];
    let is_onto_base = wish.purpose != InstallPurpose::Sysroot;
    let installed = is_onto_base.then(|| format!("--option=Dir::State::status={STATUS}"));
    let Output { status, stdout, stderr } =
        apt("apt-get").args(installed).args(options).arg(wish.requirements.iter().join(", ")).output()?;
    // apt knows no credentials of the base, and its addresses must stay whole.
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), redact(&String::from_utf8_lossy(&stderr)));
    if !status.success() {
        ensure!(status.code() == Some(REFUSED), "apt-get ended with {status}: {stderr}");
        let reasons = stdout.lines().skip_while(|line| !line.starts_with("The following"));
        return Ok(Err(reasons.chain(stderr.lines()).join("\n")));
    }
    let files = stdout.lines().filter(|line| line.starts_with('\''));
    let download = |url: &str, sha256, size| match sha256 {
        Some(sha256) => fetcher.listed(url, sha256, size),
        // The base's digest vouches for it.
        None if is_in_image(url) => fetcher.pin_signed(url),
        None => bail!("its index has no SHA-256 for it; install it in a RUN step"),
    };
    files
        .map(|line| listed_file(line, arch, download).with_context(|| format!("apt printed `{line}`")))
        .collect::<Result<_>>()
        .map(Ok)
}

/// `'URL' NAME_VERSION_ARCH.deb SIZE SHA256:HEX`
fn listed_file(
    line: &str,
    arch: Arch,
    download: impl Fn(&str, Option<Digest>, u64) -> Result<Download>,
) -> Result<PackageFile> {
    let (url, rest) = line[1..].rsplit_once("' ").context("it has no address")?;
    let mut words = rest.split_whitespace();
    let (file, size) = words.next_tuple().context("it has no size")?;
    let sha256 =
        words.next().and_then(|checksum| checksum.strip_prefix("SHA256:")).map(str::parse).transpose()?;
    let (name, version, ending) = file.split('_').collect_tuple().context("the file has an unusual name")?;
    let name = match ending.split('.').next() {
        Some(foreign) if foreign != "all" && foreign != arch.deb() => format!("{name}:{foreign}"),
        _ => name.to_owned(),
    };
    let download = download(url, sha256, size.parse()?)?;
    Ok(PackageFile { name, version: version.replace("%3a", ":").as_str().into(), download, signed_by: None })
}
