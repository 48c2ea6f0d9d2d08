//! NVIDIA's package repositories.

mod cudnn;
mod lab_packages;
mod library;
mod nccl;
mod real_binaries;
mod repository;
mod toolkit;

use std::fs;

use anyhow::{Context, Result};

use self::repository::{REPOSITORIES, Repository};
use crate::command::{Run, offline_script, script};
use crate::package::{self, Format, Package};
use crate::tree::Tree;
use crate::workshop::{Job, Part, Workshop};
use crate::{Tier, deb, parallel, rpm};

const SIGN: &str = script!("lib-sign.sh", "nvidia-sign.sh");
const INDEX: &str = script!("lib-sign.sh", "nvidia-index.sh");

/// What every package is made with.
const SHARED_DEFINITION: [&str; 4] =
    [include_str!("mod.rs"), include_str!("library.rs"), include_str!("repository.rs"), SIGN];

const TINY_RELEASES: [&str; 3] = ["12.4.0", "12.4.1", "12.5.1"];

/// A package, and how to make its files.
struct Recipe {
    package: Package,
    fill: Fill,
}

type Fill = Box<dyn Fn(&Tree) -> Result<()> + Sync>;

pub fn build(workshop: &Workshop, keys: &Part, tier: Tier) -> Result<Part> {
    let pool = |name, definition: &[&str], inputs: &[&Part], recipes: &dyn Fn(Repository) -> Vec<Recipe>| {
        let definition =
            [definition, &SHARED_DEFINITION, &package::DEFINITION, &deb::DEFINITION, &rpm::DEFINITION]
                .concat();
        workshop.part(name, &definition, &[inputs, &[keys]].concat(), |job| fill_pool(job, keys, recipes))
    };
    let mut pools = vec![
        pool("cuda-12", &toolkit::DEFINITION, &[], &|repository| {
            TINY_RELEASES.iter().flat_map(|release| toolkit::recipes(release, repository)).collect()
        })?,
        pool("cudnn", &cudnn::DEFINITION, &[], &cudnn::recipes)?,
        pool("nccl", &nccl::DEFINITION, &[], &nccl::recipes)?,
        pool("lab-oddities", &lab_packages::DEFINITION, &[], &lab_packages::oddities)?,
    ];
    if tier == Tier::Full {
        let binaries = real_binaries::build(workshop)?;
        let definition = [&toolkit::DEFINITION[..], &real_binaries::DEFINITION].concat();
        pools.push(pool("cuda-11.8", &definition, &[&binaries], &|repository| {
            real_binaries::recipes(&binaries, repository)
        })?);
        pools.push(pool("lab-huge", &lab_packages::DEFINITION, &[], &lab_packages::huge)?);
    }

    let pools: Vec<&Part> = pools.iter().collect();
    workshop.part(&format!("nvidia-{}", tier.name()), &[INDEX], &pools, |job| {
        let pools = pools.iter().map(|pool| pool.folder());
        offline_script(INDEX, job).args([&job.output, keys.folder()]).args(pools).run()
    })
}

/// Leaves signed packages in `repos/<distro>/<architecture>/`.
fn fill_pool(job: &Job, keys: &Part, recipes: &dyn Fn(Repository) -> Vec<Recipe>) -> Result<()> {
    let repos = Tree::create(job.output.join("repos"))?;
    let mut work = Vec::new();
    for repository in REPOSITORIES {
        repos.directory(repository.folder)?;
        work.extend(recipes(repository).into_iter().map(|recipe| (repository, recipe)));
    }
    // Side by side, the builds of one large package keep every core busy.
    work.sort_by(|left, right| left.1.package.name.cmp(&right.1.package.name));
    parallel::for_each(&work, |(repository, recipe)| {
        pack(job, *repository, recipe, &repos)
            .with_context(|| format!("cannot pack {} for {}", recipe.package.name, repository.folder))
    })?;
    offline_script(SIGN, job).args([repos.root(), keys.folder()]).run()
}

fn pack(job: &Job, repository: Repository, Recipe { package, fill }: &Recipe, repos: &Tree) -> Result<()> {
    let work = job.scratch.join(repository.folder).join(&package.name).join(package.full_version());
    let tree = Tree::create(work.join("tree"))?;
    fill(&tree)?;
    let licence = match repository.format {
        Format::Deb => format!("/usr/share/doc/{}/copyright", package.name),
        Format::Rpm => format!("/usr/share/licenses/{}/LICENSE", package.name),
    };
    tree.file(
        &licence,
        0o644,
        "A stand-in for tests. Any file by NVIDIA in it is under NVIDIA's licence.\n",
    )?;

    let pack = match repository.format {
        Format::Deb => deb::pack,
        Format::Rpm => rpm::pack,
    };
    pack(package, &tree, repository.architecture, &repos.on_disk(repository.folder))?;
    Ok(fs::remove_dir_all(work)?)
}
