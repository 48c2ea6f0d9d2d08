//! A repository's keys, and whether its packages are signed with them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gpufile_model::request_error::listed;
use gpufile_model::url::shown;
use tempfile::TempDir;

use super::faults::Fault;
use super::release::query;
use super::routes::local_path;
use crate::fetch::Fetcher;
use crate::fs::Root;

const KEY_PACKAGES: [&str; 2] = ["--all", "gpg-pubkey"];
const ADD_KEY: &str = "add its present key to `gpgkey`, or disable it in the base";

pub struct Keyring {
    database: TempDir,
    /// Where its keys were looked for.
    addresses: Vec<String>,
    files: Vec<PathBuf>,
    /// A key that cannot be had matters only if the others do not serve.
    pub lacking: Option<Fault>,
}

impl Keyring {
    pub fn of(addresses: &[&str], base: Root, fetcher: &Fetcher) -> Result<Self> {
        let shown = addresses.iter().map(|url| shown(url)).collect();
        let mut keyring =
            Self { database: tempfile::tempdir()?, addresses: shown, files: Vec::new(), lacking: None };
        for url in addresses {
            match find(url, base, fetcher) {
                Ok(file) => keyring.import(file)?,
                Err(fault) => {
                    eprintln!("{:#}", fault.cause);
                    // An outage must not hide behind a fault that lasts.
                    if keyring.lacking.as_ref().is_none_or(|known| known.lasts) {
                        keyring.lacking = Some(fault);
                    }
                }
            }
        }
        Ok(keyring)
    }

    /// Takes the keys that this rpm can read, whatever else the file holds.
    fn import(&mut self, file: PathBuf) -> Result<()> {
        let import =
            |file: &Path| self.rpmkeys().arg("--import").arg(file).output().context("cannot run rpmkeys");
        let report = import(&file)?;
        if !report.status.success() {
            // dnf also takes a key that is not armoured, which rpm does not.
            let armoured = self.database.path().join("armoured");
            let is_binary = fs::read(&file)?.first().is_some_and(|byte| byte & 0x80 != 0);
            if !(is_binary && armour(&file, &armoured)? && import(&armoured)?.status.success()) {
                eprintln!("a key that this rpm cannot read is left out:");
                eprint!("{}", String::from_utf8_lossy(&report.stderr));
            }
        }
        self.files.push(file);
        Ok(())
    }

    /// The base's own rpm trusts these for every repository.
    pub fn add_those_imported_into(&mut self, database: &Path) -> Result<()> {
        let file = self.export(database, "imported")?;
        file.map_or(Ok(()), |file| self.import(file))
    }

    /// For gpg, which checks a signed index. It loses a good key that is next to one of a newer version,
    /// yet reads some that rpm cannot, so it gets the files only if rpm has read nothing in them.
    pub fn files_for_gpg(&self) -> Result<Vec<PathBuf>> {
        Ok(self
            .export(self.database.path(), "readable")?
            .map_or_else(|| self.files.clone(), |file| vec![file]))
    }

    fn export(&self, database: &Path, name: &str) -> Result<Option<PathBuf>> {
        let keys = query(database, KEY_PACKAGES.iter().chain(&["--queryformat=%{DESCRIPTION}\n"]))?;
        let file = self.database.path().join(name);
        fs::write(&file, &keys)?;
        Ok((!keys.is_empty()).then_some(file))
    }

    /// The place in `files` of the first package that none of the keys has signed.
    pub fn first_unsigned(&self, files: &[PathBuf]) -> Result<Option<usize>> {
        let report = self.rpmkeys().arg("--checksig").args(files).output()?;
        let verdicts = String::from_utf8_lossy(&report.stdout);
        let is_signed = |file: &PathBuf| {
            verdicts.lines().any(|line| line == format!("{}: digests signatures OK", file.display()))
        };
        Ok(files.iter().position(|file| !is_signed(file)))
    }

    /// Why the package at `url` is not believed.
    pub fn refusal(self, url: &str) -> Result<Fault> {
        if let Some(fault) = self.lacking {
            return Ok(fault);
        }
        let ids = query(self.database.path(), KEY_PACKAGES.iter().chain(&["--queryformat=%{VERSION}\n"]))?;
        let cause = format!(
            "{url} is not signed with its repository's keys ({}); the keys that the toolchain's rpm can read \
             there and in the base's rpm database are: {}",
            listed(&self.addresses),
            listed(ids.lines())
        );
        Ok(Fault::lasting(cause, ADD_KEY))
    }

    fn rpmkeys(&self) -> Command {
        let mut command = Command::new("rpmkeys");
        command
            .arg("--dbpath")
            .arg(self.database.path())
            .args(["--define=_db_backend sqlite", "--define=_pkgverify_level signature"]);
        command
    }
}

fn find(url: &str, base: Root, fetcher: &Fetcher) -> Result<PathBuf, Fault> {
    if let Some(path) = local_path(url) {
        let remedy = "install the package that brings the key, and then the others, in a Dockerfile";
        let lacking = || Fault::lasting(format!("the base lacks the key {}", path.display()), remedy);
        return base.find(&path).filter(|file| file.is_file()).ok_or_else(lacking);
    }
    let remedy = "copy the key into the base, and name that file in `gpgkey`";
    // Nothing else vouches for a key, so it is asked for over TLS whatever the base says.
    let url = &url.replacen("http://", "https://", 1);
    let route = fetcher.route(url);
    if !route.url().starts_with("https://") {
        return Err(Fault::lasting(format!("gpufile takes a key only over HTTPS, not from {route}"), remedy));
    }
    let found = fetcher.pin(url).and_then(|key| fetcher.get(&key)).map_err(Fault::of_download);
    found.map_err(|fault| Fault { remedy: format!("{}; or {remedy}", fault.remedy), ..fault })
}

/// Whether gpg could write the binary key as text.
fn armour(binary: &Path, armoured: &Path) -> Result<bool> {
    let home = tempfile::tempdir()?;
    let mut gpg = Command::new("gpg");
    gpg.arg("--homedir").arg(home.path()).args(["--batch", "--no-autostart", "--armor"]);
    let output = gpg.args(["--import-options=import-export", "--import"]).arg(binary).output();
    let output = output.context("cannot run gpg in the toolchain image")?;
    fs::write(armoured, output.stdout)?;
    Ok(output.status.success())
}
