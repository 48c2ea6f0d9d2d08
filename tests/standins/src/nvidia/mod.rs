//! NVIDIA's package repositories and archives.

mod contents;
mod cudnn;
mod index;
mod keyring;
mod keys;
mod lab_packages;
pub mod library;
mod nccl;
mod per_cuda_major;
mod pool;
mod publish;
mod real_binaries;
mod real_wheels;
mod release;
mod repository;
mod toolkit;
mod wheels;

use anyhow::Result;

pub use self::index::{IndexEntry, cuda_index, cuda_release_packages, cuda_releases};
use self::pool::Recipe;
pub use self::publish::{FileChecksum, checksums};
use self::repository::Repository;
use crate::Tier;
use crate::workshop::{Part, Workshop};

/// The releases that get tiny packages, by folder. They are few, to keep the lab's set-up short.
const TINY_RELEASES: [(&str, &[&str]); 6] = [
    ("debian13", &[real_wheels::RELEASE]),
    ("rhel7", &["10.0.130"]),
    ("rhel7/x86_64", &["10.1.243", "10.2.89", "11.0.3", "11.2.1"]),
    ("rhel8 ubuntu2004", &["12.4.0", "12.4.1", "12.5.1"]),
    ("rhel8/x86_64", &["11.8.0"]),
    ("ubuntu2004", &["11.1.1"]),
];

const EVERYWHERE: &str = "debian13 machine-learning rhel7 rhel8 ubuntu2004";

/// Builds groups of packages, each as a part.
struct Pools<'a> {
    workshop: &'a Workshop,
    keys: &'a Part,
}

pub fn build(workshop: &Workshop, keys: &Part, tier: Tier) -> Result<Part> {
    let keys = &keys::build(workshop, keys)?;
    let maker = Pools { workshop, keys };
    let mut pools = maker.quick()?;
    if tier >= Tier::Full {
        pools.extend(maker.full()?);
    }
    if tier == Tier::Bench {
        pools.extend(maker.bench()?);
    }
    publish::build(workshop, &format!("nvidia-{}", tier.name()), keys, &pools)
}

impl Pools<'_> {
    fn quick(&self) -> Result<Vec<Part>> {
        let chosen = format!("{TINY_RELEASES:?}");
        let toolkit = [&toolkit::definition()[..], &[&chosen]].concat();
        let archive = [&nccl::DEFINITION[..], &pool::definition()].concat();
        let keyring = |repository| keyring::recipes(self.keys, repository);
        Ok(vec![
            self.pool("cuda-tiny", &toolkit, &[], EVERYWHERE, tiny_toolkits)?,
            self.pool("cudnn", &cudnn::DEFINITION, &[], EVERYWHERE, cudnn::recipes)?,
            self.pool("nccl", &nccl::DEFINITION, &[], EVERYWHERE, nccl::recipes)?,
            self.pool("libraries", &per_cuda_major::DEFINITION, &[], EVERYWHERE, per_cuda_major::recipes)?,
            self.pool("keyring", &keyring::DEFINITION, &[], "debian13 ubuntu2004", keyring)?,
            self.lab_pool("lab-oddities", "debian13 rhel8 ubuntu2004", lab_packages::oddities)?,
            self.workshop.part("nccl-archive", &archive, &[], nccl::archive)?,
        ])
    }

    fn full(&self) -> Result<Vec<Part>> {
        let binaries = real_binaries::build(self.workshop)?;
        let definition = [&toolkit::definition()[..], &real_binaries::DEFINITION].concat();
        let recipes = |repository| real_binaries::recipes(&binaries, repository);
        let cuda_11 = self.pool("cuda-11.8", &definition, &[&binaries], "rhel8 ubuntu2004", recipes)?;

        let wheels = real_wheels::build(self.workshop)?;
        let definition = [&toolkit::definition()[..], &nccl::DEFINITION, &real_wheels::DEFINITION].concat();
        let recipes = |repository| real_wheels::recipes(&wheels, repository);
        let cuda_13 = self.pool("cuda-13", &definition, &[&wheels], real_wheels::FOLDERS, recipes)?;

        Ok(vec![cuda_11, cuda_13, self.lab_pool("lab-huge", "rhel8/x86_64 ubuntu2004", lab_packages::huge)?])
    }

    fn bench(&self) -> Result<Vec<Part>> {
        let libraries = wheels::build(self.workshop)?;
        let definition = [&toolkit::definition()[..], &cudnn::DEFINITION, &wheels::DEFINITION].concat();
        let recipes = |repository| wheels::recipes(&libraries, repository);
        Ok(vec![
            self.pool("real-libraries", &definition, &[&libraries], "rhel8", recipes)?,
            self.lab_pool("lab-many", "rhel8/x86_64", lab_packages::many)?,
        ])
    }

    fn lab_pool(&self, name: &str, folders: &str, recipes: fn(Repository) -> Vec<Recipe>) -> Result<Part> {
        self.pool(name, &lab_packages::DEFINITION, &[], folders, recipes)
    }

    fn pool(
        &self,
        name: &str,
        definition: &[&str],
        inputs: &[&Part],
        folders: &str,
        recipes: impl Fn(Repository) -> Vec<Recipe>,
    ) -> Result<Part> {
        let definition = [definition, &pool::definition(), &[folders]].concat();
        self.workshop.part(name, &definition, &[inputs, &[self.keys]].concat(), |job| {
            let offer = |repository| recipes(repository).into_iter().map(move |recipe| (repository, recipe));
            pool::fill(job, self.keys, repository::among(folders).into_iter().flat_map(offer).collect())
        })
    }
}

fn tiny_toolkits(repository: Repository) -> Vec<Recipe> {
    let rows = TINY_RELEASES.iter().filter(|(folders, _)| repository.is_among(folders));
    let releases: Vec<&str> = rows.flat_map(|(_, releases)| *releases).copied().collect();
    toolkit::recipes(&releases, repository)
}
