//! Has the toolchain's dnf list packages from a base's own repositories, and lists again without one
//! that turns out to have a lasting fault.

mod faults;
mod ini;
mod keys;
mod packages;
mod release;
mod routes;
mod script;
mod settings;
mod variables;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use gpufile_model::download::Download;
use gpufile_model::package::{PackageFile, Query};
use gpufile_model::request_error::{Key, RequestError};
use indexmap::IndexMap;
use itertools::Itertools;

use self::faults::{Blamed, Fault, Unread};
use self::keys::Keyring;
use self::packages::Listed;
use self::release::Release;
use self::routes::Routed;
use self::script::{Granted, Job, Reply};
use self::settings::{Repository, Settings};
pub use self::settings::{Repository as DnfRepository, Settings as DnfSettings};
use super::database;
use crate::fetch::{FetchError, Fetcher, INDEX_PAUSES};
use crate::fs::Root;
use crate::package::base;
use crate::package::query::{Listing, PassedOver, Solution};
use crate::parallel;

struct Lister<'a> {
    base: Root<'a>,
    /// The folder of the base's rpm database.
    database: &'a Path,
    fetcher: &'a Fetcher,
    release: &'a Release,
    settings: &'a Settings,
    /// By id.
    in_use: IndexMap<&'a str, InUse<'a>>,
    passed_over: Vec<PassedOver>,
}

struct InUse<'a> {
    repository: &'a Repository,
    routed: Routed,
    /// Holds the files of the keys that check its index.
    _keyring: Option<Keyring>,
}

/// A repository, or a file of them, that has a fault.
struct Culprit {
    name: String,
    is_needed: bool,
    is_remote: bool,
}

pub fn answer(query: &Query, base: Root, fetcher: &Fetcher) -> Result<Listing> {
    let database = database::find(base).context("the base has no rpm database")?;
    let database = point_rpm_at(&database, base)?;
    let release = &Release::read(database, &base::read_os_release(base).version)?;
    let mut variables = release.variables.clone();
    variables.set("arch", query.arch.rpm());
    variables.set("basearch", query.arch.rpm());
    let settings = &Settings::read(base, variables).map_err(|problem| problem.on(query.arch))?;
    let (in_use, passed_over) = Default::default();
    let lister = Lister { base, database, fetcher, release, settings, in_use, passed_over };
    lister.list(query).map_err(|error| match error.downcast::<RequestError>() {
        Ok(problem) => problem.on(query.arch).into(),
        Err(error) => error,
    })
}

/// Debian's rpm looks in the home folder, and the libraries under dnf each read its settings anew.
/// Returns the database's folder.
fn point_rpm_at<'a>(database: &'a Path, base: Root) -> Result<&'a Path> {
    let folder = database.parent().context("the base's rpm database is in no folder")?;
    let mut macros = format!("%_dbpath /{}\n", folder.strip_prefix(base.0)?.display());
    // rpm would find that out, with a warning each time.
    if database.ends_with("Packages") {
        macros += "%_db_backend bdb_ro\n";
    }
    fs::create_dir_all("/etc/rpm")?;
    fs::write("/etc/rpm/macros", macros)?;
    Ok(folder)
}

impl<'a> Lister<'a> {
    fn list(mut self, query: &Query) -> Result<Listing> {
        for (file, why) in &self.settings.unreadable {
            let fault = Fault::lasting(why, "correct or remove it in the base");
            let culprit = Culprit {
                name: format!("file {}", file.display()),
                is_needed: self.release.ships(file),
                is_remote: false,
            };
            self.pass_over(culprit, fault)?;
        }
        for repository in &self.settings.repositories {
            if let Err(error) = self.take_into_use(repository) {
                self.pass_over_culprit(error)?;
            }
        }
        // dnf itself tries again only at once.
        let mut pauses = INDEX_PAUSES.into_iter();
        loop {
            let repositories = self.in_use.iter().map(|(id, used)| (*id, &used.routed.options)).collect();
            let Settings { variables, main, .. } = self.settings;
            match (Job { query, root: self.base.0, variables, main, repositories }).run()? {
                Reply::Unread(unread) => self.wait_or_pass_over(&unread, &mut pauses)?,
                Reply::Granted(granted) => match self.files(granted) {
                    Ok(answers) => return Ok(Listing { answers, passed_over: self.passed_over }),
                    Err(error) => self.pass_over_culprit(error)?,
                },
            }
        }
    }

    fn take_into_use(&mut self, repository: &'a Repository) -> Result<()> {
        let routed = routes::route(repository, &self.settings.variables, self.base, self.fetcher);
        let mut routed = routed.map_err(|fault| fault.of(&repository.id))?;
        let mut keyring = None;
        if self.settings.is_on(repository, "repo_gpgcheck") {
            let keyring = keyring.insert(Keyring::of(&keys_of(repository), self.base, self.fetcher)?);
            let files = keyring.files_for_gpg()?;
            if let Some(fault) = keyring.lacking.take().filter(|fault| files.is_empty() || !fault.lasts) {
                return Err(fault.of(&repository.id));
            }
            let addresses = files.iter().map(|file| format!("file://{}", file.display())).join(" ");
            routed.options.insert("gpgkey".to_owned(), addresses);
        }
        self.in_use.insert(&repository.id, InUse { repository, routed, _keyring: keyring });
        Ok(())
    }

    /// The distro's own indexes are waited for whatever the fault, since a mirror may be in mid-update.
    fn wait_or_pass_over(
        &mut self,
        unread: &[Unread],
        pauses: &mut impl Iterator<Item = Duration>,
    ) -> Result<()> {
        let mut awaited = None;
        for index in unread {
            let repository = self.repository(&index.id)?;
            let is_mirrored = repository.addresses().any(|url| self.fetcher.route(url).mirror.is_some());
            let fault = Fault::of_index(index, repository, is_mirrored);
            if fault.lasts && !self.release.depends_on(repository) {
                self.pass_over_culprit(fault.of(&index.id))?;
            } else {
                awaited.get_or_insert(fault.of(&index.id));
            }
        }
        let Some(error) = awaited else { return Ok(()) };
        let Some(pause) = pauses.next() else { return self.pass_over_culprit(error) };
        eprintln!("{error}; reading the index again");
        std::thread::sleep(pause);
        Ok(())
    }

    /// Gives back an error that is no repository's fault.
    fn pass_over_culprit(&mut self, error: Error) -> Result<()> {
        let Blamed(id, fault) = error.downcast()?;
        let repository = self.repository(&id)?;
        self.in_use.shift_remove(id.as_str());
        let culprit = Culprit {
            name: repository.to_string(),
            is_needed: self.release.depends_on(repository),
            // A list inside the base may name servers.
            is_remote: repository.list().is_some()
                || repository.addresses().chain(keys_of(repository)).any(routes::is_http),
        };
        self.pass_over(culprit, fault)
    }

    /// Not even `skip_if_unavailable` excuses an outage, because the listing is cached and locked.
    fn pass_over(
        &mut self,
        Culprit { name, is_needed, is_remote }: Culprit,
        Fault { cause, remedy, lasts }: Fault,
    ) -> Result<()> {
        if lasts && !is_needed {
            let left_out = PassedOver { repository: name, fault: format!("{cause:#}"), remedy, is_remote };
            eprintln!("{left_out}");
            self.passed_over.push(left_out);
            return Ok(());
        }
        let refusal = format!("cannot use the base's repository {name}");
        if cause.is::<FetchError>() {
            return Err(cause.context(format!("{refusal} ({remedy})")));
        }
        let message = format!("{refusal}: {cause:#}; {remedy}");
        Err(if lasts { RequestError::new(Key::Base, message).into() } else { Error::msg(message) })
    }

    fn repository(&self, id: &str) -> Result<&'a Repository> {
        let found = self.settings.repositories.iter().find(|repository| repository.id == id);
        found.with_context(|| format!("the base has no repository `{id}`"))
    }

    /// Downloads and checks all that dnf has chosen.
    fn files(&self, Granted { answers, mirrors, offers_glibc }: Granted) -> Result<Vec<Solution>> {
        if !offers_glibc && !self.passed_over.is_empty() {
            let message = format!(
                "none of the repositories that are left has glibc, so the distro's own must be among these:\n{}",
                self.passed_over.iter().join("\n")
            );
            bail!(RequestError::new(Key::Base, message));
        }
        let listed = answers.iter().flatten().flatten().collect_vec();
        let downloads = parallel::map(&listed, |listed| self.download(listed, &mirrors))?;
        self.check_signatures(&listed, &downloads)?;
        let mut downloads = downloads.into_iter();
        let file = |(Listed { name, version, .. }, download)| PackageFile {
            name,
            version,
            download,
            signed_by: None,
        };
        let mut files = |listed: Vec<Listed>| listed.into_iter().zip(downloads.by_ref()).map(file).collect();
        Ok(answers.into_iter().map(|answer| answer.map(&mut files)).collect())
    }

    fn download(&self, listed: &Listed, mirrors: &BTreeMap<String, Vec<String>>) -> Result<Download> {
        let id = listed.repository.as_str();
        let InUse { repository, routed, .. } = &self.in_use[id];
        let mirrors = mirrors.get(id).into_iter().flatten().chain(&routed.upstream).cloned().collect_vec();
        let is_signed = self.settings.is_on(repository, "gpgcheck");
        listed.download(&mirrors, is_signed, self.fetcher).map_err(|fault| fault.of(id))
    }

    /// These distros sign packages, not indexes. A checksum from the index can be trusted only once the
    /// file that has it has been found signed.
    fn check_signatures(&self, listed: &[&Listed], downloads: &[Download]) -> Result<()> {
        let mut by_keys = BTreeMap::<_, Vec<_>>::new();
        for (listed, download) in listed.iter().zip(downloads) {
            let repository = self.repository(&listed.repository)?;
            if self.settings.is_on(repository, "gpgcheck") {
                by_keys.entry(keys_of(repository)).or_default().push((repository, download));
            }
        }
        for (keys, packages) in by_keys {
            let files = self.fetcher.get_all(packages.iter().map(|(_, download)| *download))?;
            let mut keyring = Keyring::of(&keys, self.base, self.fetcher)?;
            if keyring.first_unsigned(&files)?.is_none() {
                continue;
            }
            keyring.add_those_imported_into(self.database)?;
            if let Some(unsigned) = keyring.first_unsigned(&files)? {
                let (repository, download) = packages[unsigned];
                return Err(keyring.refusal(&download.url)?.of(&repository.id));
            }
        }
        Ok(())
    }
}

fn keys_of(repository: &Repository) -> Vec<&str> {
    repository.items("gpgkey").collect()
}
