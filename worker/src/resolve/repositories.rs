//! Gathers, for one platform, all that NVIDIA offers: its indexes, a rebuild's single packages and,
//! where the distro has no repository, another distro's payloads.

use anyhow::{Context, Result, bail};
use gpufile_model::arch::Arch;
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::Component;
use gpufile_model::download::Download;
use gpufile_model::nvidia::repository::{Repository, Source};
use gpufile_model::nvidia::{cuda, repository};
use gpufile_model::package::{Family, IndexEntry, NvidiaRepository, Operator, PackageMetadata};
use gpufile_model::request_error::{Key, RequestError, listed};
use gpufile_model::site::Site;
use gpufile_model::tags;
use gpufile_model::tags::{LooseFile, Rebuild};
use gpufile_model::version::VersionReq;

use super::fallbacks;
use crate::fetch::{FetchError, Fetcher, SignedFolder, until_consistent};
use crate::package;
use crate::package::{Base, Index, converted_from_rpm};

pub struct Gatherer<'a> {
    pub cuda: &'a VersionReq,
    pub site: &'a Site,
    pub fetcher: &'a Fetcher,
}

impl Gatherer<'_> {
    pub fn gather(&self, arch: Arch, base: &Base, rebuild: Option<&Rebuild>) -> Result<Repository> {
        let mut own = Repository::new(base.family);
        for source in sources(arch, base, rebuild)? {
            self.add_source(&mut own, source, arch)?;
        }
        if let Some(rebuild) = rebuild {
            for file in rebuild.downloads.iter().filter(|file| file.extract.is_none()) {
                own.extend(vec![self.single_package(file, rebuild)?]);
            }
        }
        let fallback_distro = repository::cuda_repository(&CATALOG.nvidia.fallback_distro, Family::Rpm, arch);
        if cuda::releases(&own).iter().any(|release| self.cuda.accepts(release))
            || !CATALOG.nvidia.borrowing.contains(&arch)
            || own.absent.contains(&fallback_distro.url)
        {
            return Ok(own);
        }
        let mut lent = Repository::new(Family::Rpm);
        self.add_source(&mut lent, fallback_distro, arch)?;
        if lent.sources.is_empty() {
            own.absent.extend(lent.absent);
            return Ok(own);
        }
        lent.absent.extend(fallbacks::missing_folders(&own, arch).cloned());
        Ok(if base.family == Family::Rpm { lent } else { as_debs(lent) })
    }

    /// Adds the frozen repository with the libraries for old releases, beside the distro's own.
    pub fn add_machine_learning(&self, all: &mut Repository, arch: Arch, base: &Base) -> Result<()> {
        let Some(folder) = repository::folder(&base.os) else { return Ok(()) };
        let has =
            |wanted: &NvidiaRepository| all.sources.iter().any(|source| source.repository.url == wanted.url);
        let frozen = repository::machine_learning_repository(&folder, base.family, arch);
        if has(&frozen) || !has(&repository::cuda_repository(&folder, base.family, arch)) {
            return Ok(());
        }
        self.add_source(all, frozen, arch)
    }

    /// Adds nothing if there is no such repository.
    fn add_source(&self, all: &mut Repository, repository: NvidiaRepository, arch: Arch) -> Result<()> {
        let (family, url) = (all.family, &repository.url);
        let folder = SignedFolder {
            fetcher: self.fetcher,
            site: self.site,
            url,
            key_file: &repository.key,
            // Like other yum repositories of their day, these sign their packages.
            packages_are_signed: family == Family::Rpm && repository::is_machine_learning(url),
        };
        let lacks_start = |error: &anyhow::Error| {
            FetchError::is_missing(error)
                && error
                    .downcast_ref()
                    .is_some_and(|e: &FetchError| e.url == package::index_start(family, url))
        };
        // To take an index that is away for no repository would build the image from another one.
        let read = || match package::read_index(family, &folder, arch) {
            Err(error) if lacks_start(&error) && !folder.has_key()? => Ok(None),
            index => index.map(Some),
        };
        let Some(Index { mut packages, signer, nameless }) = until_consistent(read)? else {
            eprintln!("{} has no repository", self.fetcher.route(url));
            all.absent.push(repository.url);
            return Ok(());
        };
        if let Some(first) = nameless.first() {
            let message = format!("the index of {url} has malformed entries, which are passed over: {first}");
            all.warnings.push(RequestError::new(Component::CUDA, message));
        }
        if !signer.vouches_for_index {
            // A metapackage counts without being downloaded, so no signature would vouch for it.
            packages.retain(|package| !package.record.name.starts_with("cuda-"));
            let key = signer.key.armoured();
            for package in packages.iter_mut().filter(|package| !self.has_known_checksum(package)) {
                package.signed_by = Some(key.clone());
            }
        }
        all.extend(packages);
        all.sources.push(Source {
            repository: NvidiaRepository { key: signer.file.clone(), ..repository },
            key: signer.key.packets,
        });
        Ok(())
    }

    fn has_known_checksum(&self, package: &IndexEntry) -> bool {
        let Ok(Download { url, sha256, .. }) = &package.download else { return false };
        let known = self.site.checksums.get(url.as_str()).copied().or_else(|| tags::checksum(url));
        let PackageMetadata { name, version, .. } = &package.record;
        known == Some(*sha256) && url.contains(&format!("/{name}-{version}."))
    }

    /// It counts only if no index lists the same package: an index knows the dependencies, and it is
    /// current if NVIDIA has signed the file again.
    fn single_package(&self, file: &LooseFile, rebuild: &Rebuild) -> Result<IndexEntry> {
        let file_name = file.url.rsplit('/').next().unwrap_or_default();
        let pins = rebuild.packages.iter().filter_map(|pin| Some((&pin.name, pin.limit(Operator::Exactly)?)));
        let mut pins = pins.filter(|(name, version)| {
            ["_", "-"].iter().any(|dash| file_name.starts_with(&format!("{name}{dash}{version}")))
        });
        let (name, version) =
            pins.next().with_context(|| format!("the catalog does not say which package {} is", file.url))?;
        let record = PackageMetadata {
            name: name.clone(),
            version: version.clone(),
            requires: Vec::new(),
            provides: Vec::new(),
        };
        Ok(IndexEntry {
            record,
            download: Ok(download(file, self.site)),
            converted_from_rpm: false,
            signed_by: None,
        })
    }
}

fn sources(arch: Arch, base: &Base, rebuild: Option<&Rebuild>) -> Result<Vec<NvidiaRepository>> {
    let named = rebuild.map(|rebuild| rebuild.repositories.clone()).unwrap_or_default();
    match repository::folder(&base.os) {
        Some(folder) if named.is_empty() => Ok(vec![repository::cuda_repository(&folder, base.family, arch)]),
        None if rebuild.is_none() => {
            let known = listed(CATALOG.nvidia.distros.keys());
            bail!(RequestError::new(
                Key::Base,
                format!(
                    "gpufile knows no repository of NVIDIA's for {}; it knows those for {known}",
                    base.os
                )
            ))
        }
        _ => Ok(named),
    }
}

/// The image's apt cannot use the repository that these came from.
fn as_debs(rpms: Repository) -> Repository {
    let mut debs = Repository::new(Family::Deb);
    debs.extend(converted_from_rpm::as_debs(rpms.all().cloned().collect()));
    debs.warnings = rpms.warnings;
    debs.absent = rpms.absent;
    debs
}

pub fn download(file: &LooseFile, site: &Site) -> Download {
    Download::new(&file.url, site.checksums.get(&file.url).copied().unwrap_or(file.sha256), None)
}
