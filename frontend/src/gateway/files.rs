//! The build file, with the lock and the recipe beside it.

use gpufile_llb::docker::{BuildFile, Options, Siblings};
use gpufile_llb::gateway::{BuildError, Gateway};

use super::failure::quote_mistakes;
use crate::dockerfile::{Kind, MAX_BYTES, RECIPE_FILE};
use crate::lock::{self, Lock, Subject};
use crate::recipe::{self, Recipe};

pub struct Files<'a> {
    gateway: &'a Gateway,
    pub main: BuildFile,
    pub kind: Kind,
    siblings: Siblings,
}

/// A build file and its lock.
pub struct Locked {
    pub file: BuildFile,
    pub lock_name: String,
    pub lock: Option<Lock>,
}

impl<'a> Files<'a> {
    pub async fn load(gateway: &'a Gateway, options: &Options) -> Result<Self, BuildError> {
        let beside = |path: &str| {
            let mut names = vec![lock::file_name(path)];
            // Unless its name says otherwise, it may turn out to be one.
            if Kind::of(Some(path), b"") == Kind::Dockerfile {
                names.extend([RECIPE_FILE.to_owned(), lock::file_name(RECIPE_FILE)]);
            }
            names
        };
        let (main, siblings) = BuildFile::load(gateway, options, MAX_BYTES, beside).await?;
        let kind = Kind::of((!main.is_anonymous).then_some(main.source.name.as_str()), &main.source.data);
        Ok(Self { gateway, main, kind, siblings })
    }

    pub async fn locked(&self, file: &BuildFile) -> Result<Locked, BuildError> {
        let lock_name = lock::file_name(&file.source.name);
        let lock = self.siblings.read(self.gateway, &lock_name, lock::MAX_BYTES).await?;
        let lock = lock.map(|lock| Lock::parse(&lock_name, &lock.source.data)).transpose();
        Ok(Locked { file: file.clone(), lock: lock.map_err(BuildError::new)?, lock_name })
    }

    /// `file` is the build file, or the recipe beside it.
    pub async fn subject(&self, options: &Options, file: &BuildFile) -> Result<Subject, BuildError> {
        let kind = if file.source == self.main.source { self.kind } else { Kind::Recipe };
        let recipe = match self.kind {
            Kind::Dockerfile => self.siblings.read(self.gateway, RECIPE_FILE, recipe::MAX_BYTES).await?,
            Kind::Recipe => None,
        };
        // Its mistakes count only once it is locked itself.
        let recipe = recipe.and_then(|recipe| Recipe::parse(&recipe.source.data).ok());
        Subject::parse(kind, &file.source.data, options.get("source").unwrap_or_default(), recipe)
            .map_err(|mistakes| quote_mistakes(&mistakes, &file.source))
    }

    /// The one that a Dockerfile's `FROM recipe` means.
    pub async fn recipe(&self) -> Result<Locked, BuildError> {
        let recipe = self.siblings.read(self.gateway, RECIPE_FILE, recipe::MAX_BYTES).await?;
        let hint = if self.main.is_anonymous {
            "; a file from standard input or a URL has nothing beside it"
        } else {
            ""
        };
        let missing = || {
            BuildError::new(format!("`recipe` needs a {RECIPE_FILE} beside {}{hint}", self.main.source.name))
        };
        self.locked(&recipe.ok_or_else(missing)?).await
    }
}
