//! Reads each of a base's repositories on its own, so that a fault has a name and spoils no other.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use gpufile_model::arch::Arch;
use itertools::Itertools;

use super::fault::{Fault, REMOVE};
use super::ownership::{Distro, MARK_OF_A_DISTRO};
use super::source_list::{Repository, boolean};
use super::{FOLDER, REFUSED, apt, keys, mirror_list, source_list};
use crate::fetch::apt_conf::Settings;
use crate::fetch::{Fetcher, retry_index};
use crate::package::deb::method::{NOTES_VARIABLE, Note};
use crate::package::query::{PassedOver, run_logged};
use crate::parallel;

const SNAPSHOT_REMEDY: &str = "write the snapshot's own address in that entry, in place of the setting";

struct Working {
    repository: Repository,
    /// Its other architectures, if it lacks one's index.
    foreign_part: Option<PassedOver>,
}

/// The repositories that work, as apt now knows them, and those that do not.
pub fn all(settings: &Settings, arch: Arch, fetcher: &Fetcher) -> Result<(Vec<Repository>, Vec<PassedOver>)> {
    let repositories = source_list::read(settings, arch)?;
    let outcomes = parallel::map(&repositories, |repository| {
        match one(repository, settings, arch, fetcher).map_err(anyhow::Error::downcast) {
            Ok(working) => Ok(Ok(working)),
            Err(Ok(Fault { what, remedy: Some(remedy), .. })) => {
                let is_remote = is_remote(repository);
                Ok(Err(PassedOver { repository: repository.to_string(), fault: what, remedy, is_remote }))
            }
            Err(Ok(outage)) => bail!("cannot read the base's repository {repository}: {outage}"),
            Err(Err(error)) => bail!("cannot read the base's repository {repository}: {error:#}"),
        }
    })?;
    if outcomes.iter().any(Result::is_err) {
        spare_the_distro(settings, &repositories, &outcomes)?;
    }
    let (working, mut passed_over): (Vec<Working>, Vec<_>) = outcomes.into_iter().partition_result();
    passed_over.extend(working.iter().filter_map(|working| working.foreign_part.clone()));
    Ok((working.into_iter().map(|working| working.repository).collect(), passed_over))
}

fn is_remote(repository: &Repository) -> bool {
    matches!(repository.scheme(), "http" | "https") || mirror_list::address(&repository.uri).is_some()
}

/// Without one of the distro's own, an image would lack its updates.
fn spare_the_distro(
    settings: &Settings,
    repositories: &[Repository],
    outcomes: &[Result<Working, PassedOver>],
) -> Result<()> {
    let (mut archives, mut broken) = (Vec::new(), Vec::new());
    for (repository, outcome) in repositories.iter().zip(outcomes) {
        match outcome {
            Ok(working) if has_package(&working.repository, MARK_OF_A_DISTRO)? => archives.push(repository),
            Ok(_) => {}
            Err(left_out) => broken.push((repository, left_out)),
        }
    }
    let distro = Distro::new(settings.base, archives);
    let own = broken.iter().filter(|(repository, _)| distro.owns(repository));
    let mut refusals = own.map(|(_, PassedOver { repository, fault, remedy, .. })| {
        format!("cannot do without the base's repository {repository}, which counts as the distro's own: {fault}; {remedy}")
    });
    let refusals = refusals.join("\n");
    ensure!(refusals.is_empty(), refusals);
    Ok(())
}

fn one(repository: &Repository, settings: &Settings, arch: Arch, fetcher: &Fetcher) -> Result<Working> {
    check_options(repository, settings)?;
    let mut repository = repository.clone();
    keys::adopt_named(&mut repository, settings.base)?;
    let Some(list) = mirror_list::address(&repository.uri) else { return at_its_address(repository, arch) };
    let mut fault = Fault::lasting("its list has no mirror with all of its indexes and packages", REMOVE);
    for uri in mirror_list::read(&list, &repository, arch, fetcher)? {
        let next: Fault = match at_its_address(Repository { uri: uri.clone(), ..repository.clone() }, arch) {
            Ok(working) => return Ok(working),
            Err(error) => error.downcast()?,
        };
        eprintln!("the mirror {uri} of {repository} has failed: {next}");
        // One mirror that may come back makes it an outage.
        if fault.remedy.is_some() {
            fault = next;
        }
    }
    Err(fault.into())
}

/// The toolchain's apt would ignore these of later releases, and so choose other packages.
pub(super) fn check_options(repository: &Repository, settings: &Settings) -> Result<(), Fault> {
    let has_default_snapshot = settings.get("apt::snapshot").is_some_and(|id| !id.is_empty());
    let is_snapshot = match repository.option("snapshot").map(boolean) {
        None | Some(Some(true)) => has_default_snapshot,
        Some(Some(false)) => false,
        Some(None) => true,
    };
    if is_snapshot {
        return Err(Fault::lasting("gpufile cannot follow `Snapshot` or `APT::Snapshot`", SNAPSHOT_REMEDY));
    }
    if repository.option("include").or(repository.option("exclude")).is_some() {
        let remedy = "say the same with a pin in /etc/apt/preferences.d";
        return Err(Fault::lasting("gpufile cannot follow `Include` or `Exclude`", remedy));
    }
    Ok(())
}

fn at_its_address(mut repository: Repository, arch: Arch) -> Result<Working> {
    match repository.scheme() {
        "http" | "https" | "file" => {}
        // apt needs the real `copy` method for its own files.
        "copy" => repository.uri = repository.uri.replacen("copy", "file", 1),
        other => {
            let remedy =
                "give it an `http:`, `https:` or `file:` address, or install its packages in a RUN step";
            bail!(Fault::lasting(format!("gpufile cannot download over `{other}:`"), remedy));
        }
    }
    let is_transient =
        |error: &anyhow::Error| error.downcast_ref().is_some_and(|fault: &Fault| fault.is_worth_rereading);
    let Err(error) = retry_index(|| update(&repository), is_transient) else {
        return Ok(Working { repository, foreign_part: None });
    };
    if !error.downcast_ref().is_some_and(|fault| lacks_foreign_index(fault, arch)) {
        return Err(error);
    }
    // A mirror may copy one architecture, and leave the Release file as it is.
    let foreign_part = PassedOver {
        repository: format!("{repository}, for other architectures,"),
        fault: format!("{error}, so it is read for {} alone", arch.deb()),
        remedy: format!("give that entry `arch={}`", arch.deb()),
        is_remote: is_remote(&repository),
    };
    for entry in &mut repository.entries {
        entry.options.retain(|name, _| !name.starts_with("arch"));
        entry.options.insert("arch".into(), arch.deb().into());
    }
    retry_index(|| update(&repository), is_transient)?;
    Ok(Working { repository, foreign_part: Some(foreign_part) })
}

fn lacks_foreign_index(fault: &Fault, arch: Arch) -> bool {
    let index = fault.what.rsplit_once("/binary-").and_then(|(_, rest)| rest.split('/').next());
    fault.remedy.is_some() && index.is_some_and(|architecture| architecture != arch.deb())
}

fn update(repository: &Repository) -> Result<()> {
    let folder = tempfile::tempdir_in(FOLDER)?;
    let mut update = knowing_only(repository, "apt-get", folder.path())?;
    // The other repositories' lists stay, and are indexed together afterwards.
    update.args(["--option=APT::Get::List-Cleanup=false", "--option=pkgCacheFile::Generate=false", "update"]);
    update.env(NOTES_VARIABLE, folder.path());
    let (status, printed) = run_logged(update).context("cannot run apt-get in the toolchain image")?;
    if status.success() {
        return Ok(());
    }
    ensure!(status.code() == Some(REFUSED), "apt-get ended with {status}");
    let notes = |kind: Note| kind.read(folder.path()).into_iter();
    let fault = (notes(Note::GaveUp).next().map(Fault::outage))
        .or_else(|| notes(Note::Gone).next().map(|cause| Fault::lasting(cause, REMOVE)))
        .or_else(|| notes(Note::OtherFile).next().map(|cause| Fault::outage(cause).worth_rereading()))
        .unwrap_or_else(|| Fault::of_update(&printed, notes(Note::Refused).as_slice()));
    Err(fault.into())
}

fn has_package(repository: &Repository, name: &str) -> Result<bool> {
    let folder = tempfile::tempdir_in(FOLDER)?;
    let mut query = knowing_only(repository, "apt-cache", folder.path())?;
    let versions = query.args(["--option=Dir::Cache::srcpkgcache=", "madison", name]).output()?;
    let errors = String::from_utf8_lossy(&versions.stderr);
    ensure!(versions.status.success(), "cannot read the index of {repository}: {errors}");
    Ok(!versions.stdout.is_empty())
}

fn knowing_only(repository: &Repository, program: &str, folder: &Path) -> Result<Command> {
    let list = folder.join("sources.list");
    fs::write(&list, repository.lines())?;
    let mut command = apt(program);
    command.arg(format!("--option=Dir::Etc::SourceList={}", list.display()));
    Ok(command)
}
