//! Gathers, for one platform, all that NVIDIA offers: its indexes, a rebuild's single packages and,
//! where the distro has no repository, another distro's payloads.

use anyhow::{Context, Result, bail};

use crate::arch::Arch;
use crate::catalog::CATALOG;
use crate::components::nvidia::{self, Repository, Source};
use crate::components::{Component, cuda};
use crate::distro::{Available, Base, Family, Operator, Record, borrowed};
use crate::fetch::{Download, FetchError, Fetcher, SignedFolder, until_consistent};
use crate::problem::{Key, Problem, listed};
use crate::request::Contents;
use crate::site::Site;
use crate::tags::{LooseFile, Rebuild, VendorRepository};
use crate::version::Wanted;

pub struct Gatherer<'a> {
    pub contents: &'a Contents,
    pub cuda: &'a Wanted,
    pub site: &'a Site,
    pub fetcher: &'a Fetcher,
}

impl Gatherer<'_> {
    pub fn gather(&self, arch: Arch, base: &Base, rebuild: Option<&Rebuild>) -> Result<Repository> {
        let family = base.family;
        let (mut sources, mut index) = (Vec::new(), Vec::new());
        for repository in self.sources(arch, base, rebuild)? {
            if let Some((packages, source)) = self.read_index(family, repository, arch)? {
                index.extend(packages);
                sources.push(source);
            }
        }
        if let Some(rebuild) = rebuild {
            for file in rebuild.downloads.iter().filter(|file| file.extract.is_none()) {
                self.add_single_package(&mut index, file, rebuild)?;
            }
        }
        let own = Repository::new(family, sources, index);
        if cuda::releases(&own).iter().any(|release| self.cuda.accepts(release))
            || !CATALOG.nvidia.borrowing.contains(&arch)
        {
            return Ok(own);
        }
        let lender = nvidia::cuda_repository(&CATALOG.nvidia.lender, Family::Rpm, arch);
        Ok(match self.read_index(Family::Rpm, lender, arch)? {
            None => own,
            Some((index, lender)) if family == Family::Rpm => Repository::new(family, vec![lender], index),
            Some((index, _)) => Repository::new(family, Vec::new(), borrowed::as_debs(index)),
        })
    }

    fn sources(&self, arch: Arch, base: &Base, rebuild: Option<&Rebuild>) -> Result<Vec<VendorRepository>> {
        let mut sources = rebuild.map(|rebuild| rebuild.repositories.clone()).unwrap_or_default();
        let Some(folder) = nvidia::folder(&base.os) else {
            if rebuild.is_some() {
                return Ok(sources);
            }
            let known = listed(CATALOG.nvidia.distros.keys());
            bail!(Problem::new(
                Key::Base,
                format!("NVIDIA has no packages for {}; it has them for {known}", base.os)
            ));
        };
        if sources.is_empty() {
            sources.push(nvidia::cuda_repository(&folder, base.family, arch));
        }
        let is_old = matches!(self.cuda, Wanted::Prefix(version) if version.series() <= CATALOG.nvidia.machine_learning.last_cuda);
        let names_library = [Component::Cudnn, Component::Nccl]
            .iter()
            .any(|name| self.contents.components.contains_key(name));
        let frozen = nvidia::machine_learning_repository(&folder, base.family, arch);
        if is_old && names_library && !sources.iter().any(|source| source.file == frozen.file) {
            sources.push(frozen);
        }
        Ok(sources)
    }

    /// None if there is no such repository.
    fn read_index(
        &self,
        family: Family,
        repository: VendorRepository,
        arch: Arch,
    ) -> Result<Option<(Vec<Available>, Source)>> {
        let url = &repository.url;
        let folder = SignedFolder { fetcher: self.fetcher, site: self.site, url, key_file: &repository.key };
        let lacks_start = |error: &anyhow::Error| {
            FetchError::is_missing(error)
                && error.downcast_ref().is_some_and(|e: &FetchError| e.url == family.index_start(url))
        };
        // To take an index that is away for no repository would build the image from another one.
        let read = || match family.read_index(&folder, arch) {
            Err(error) if lacks_start(&error) && !folder.has_key()? => Ok(None),
            index => index.map(Some),
        };
        let Some((packages, signer)) = until_consistent(read)? else {
            eprintln!("{} has no repository", self.fetcher.route(url));
            return Ok(None);
        };
        let repository = VendorRepository { key: signer.file, ..repository };
        Ok(Some((packages, Source { repository, armoured_key: signer.key.armoured() })))
    }

    /// An index that lists the same package is preferred: it knows the dependencies, and it is
    /// current if NVIDIA has signed the file again.
    fn add_single_package(
        &self,
        index: &mut Vec<Available>,
        file: &LooseFile,
        rebuild: &Rebuild,
    ) -> Result<()> {
        let file_name = file.url.rsplit('/').next().unwrap_or_default();
        let pins = rebuild.packages.iter().filter_map(|pin| Some((&pin.name, pin.limit(Operator::Exactly)?)));
        let mut pins = pins.filter(|(name, version)| {
            ["_", "-"].iter().any(|dash| file_name.starts_with(&format!("{name}{dash}{version}")))
        });
        let (name, version) =
            pins.next().with_context(|| format!("the catalog does not say which package {} is", file.url))?;
        if !index.iter().any(|listed| listed.record.name == *name && listed.record.version == *version) {
            let record = Record {
                name: name.clone(),
                version: version.clone(),
                requires: Vec::new(),
                provides: Vec::new(),
            };
            index.push(Available { record, download: download(file, self.site), borrowed: false });
        }
        Ok(())
    }
}

pub fn download(file: &LooseFile, site: &Site) -> Download {
    Download::new(&file.url, site.checksums.get(&file.url).copied().unwrap_or(file.sha256), None)
}
