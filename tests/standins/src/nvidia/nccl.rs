//! NCCL's packages.

use anyhow::Result;

use super::Recipe;
use super::library::{Library, VersionCall, numbers};
use super::repository::Repository;
use crate::package::{Dependency, Format, Ldconfig, Package};
use crate::table;
use crate::tree::Tree;

const BUILDS: &str = include_str!("../../tables/nccl.txt");

pub const DEFINITION: [&str; 2] = [include_str!("nccl.rs"), BUILDS];

#[derive(Clone, Copy)]
struct Nccl {
    version: &'static str,
    cuda: &'static str,
    repository: Repository,
}

pub fn recipes(repository: Repository) -> Vec<Recipe> {
    table::rows(BUILDS)
        .filter(|[_, _, only_in]| repository.folder.contains(only_in))
        .flat_map(|[version, cuda, _]| Nccl { version, cuda, repository }.recipes())
        .collect()
}

impl Nccl {
    fn recipes(self) -> Vec<Recipe> {
        let package = |name| Package::new(name, self.version, &format!("1+cuda{}", self.cuda));
        let recipe = |package, fill: fn(Self, &Tree) -> Result<()>| Recipe {
            package,
            fill: Box::new(move |tree| fill(self, tree)),
        };
        let runtime =
            Package { ldconfig: Ldconfig::Trigger, ..package(self.repository.pick("libnccl2", "libnccl")) };
        let depends = vec![self.repository.pick(
            Dependency::Exactly(runtime.name.clone(), runtime.full_version()),
            Dependency::AtLeast(runtime.name.clone(), self.version.into()),
        )];
        let development =
            Package { depends, ..package(self.repository.pick("libnccl-dev", "libnccl-devel")) };

        let mut recipes =
            vec![recipe(runtime, Self::add_library), recipe(development, Self::add_development_files)];
        if self.repository.format == Format::Rpm {
            recipes.push(recipe(package("libnccl-static"), Self::add_static_library));
        }
        recipes
    }

    fn library(self) -> Library {
        let [major, minor, patch] = numbers(self.version);
        let call = Some(VersionCall::Stores("ncclGetVersion", major * 10000 + minor * 100 + patch));
        Library { call, ..Library::new("nccl", "2", self.version, self.repository.architecture) }
    }

    fn add_library(self, tree: &Tree) -> Result<()> {
        self.library().add_shared(tree, &self.repository.system_libraries())
    }

    fn add_development_files(self, tree: &Tree) -> Result<()> {
        let [major, minor, patch] = numbers(self.version);
        let version =
            format!("#define NCCL_MAJOR {major}\n#define NCCL_MINOR {minor}\n#define NCCL_PATCH {patch}\n");
        self.library().add_header(tree, "/usr/include/nccl.h", &version)?;
        self.library().add_link(tree, &self.repository.system_libraries())?;
        match self.repository.format {
            Format::Deb => self.add_static_library(tree),
            Format::Rpm => Ok(()),
        }
    }

    fn add_static_library(self, tree: &Tree) -> Result<()> {
        self.library().add_static(tree, &format!("{}/libnccl_static.a", self.repository.system_libraries()))
    }
}
