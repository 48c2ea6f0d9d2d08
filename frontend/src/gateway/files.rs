//! The build file, with the lock and the recipe beside it.

use gpufile_llb::docker::{BuildFile, Options, Siblings};
use gpufile_llb::gateway::{BuildError, Confinement, Gateway};
use gpufile_model::dockerfile::{Kind, MAX_BYTES, RECIPE_FILE};
use gpufile_model::lock::{Entry, Lock, ParsedBuildFile};
use gpufile_model::recipe::Recipe;
use gpufile_model::{lock, recipe};

use super::Result;
use super::failure::quote_diagnostics;
use crate::policy::locked::NamedLock;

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

impl Locked {
    pub fn named_lock(&self) -> Option<NamedLock<'_>> {
        Some(NamedLock {
            lock: self.lock.as_ref()?,
            name: &self.lock_name,
            build_file: &self.file.source.name,
        })
    }

    /// We read a Dockerfile only to foresee its images. This holds the Dockerfile frontend to them.
    pub fn confinement(&self) -> Option<Confinement> {
        let pins = self.lock.as_ref()?.entries.iter().flat_map(Entry::all_pins);
        Some(Confinement {
            list: self.lock_name.clone(),
            digests: pins.filter_map(|pins| pins.base.digest).collect(),
        })
    }
}

impl<'a> Files<'a> {
    pub async fn load(gateway: &'a Gateway, options: &Options) -> Result<Self> {
        let beside = |path: &str| {
            let mut names = names_of_locks(path);
            // Unless its name says otherwise, it may turn out to be one.
            if Kind::of(Some(path), b"") == Kind::Dockerfile {
                names.push(RECIPE_FILE.to_owned());
                names.extend(names_of_locks(RECIPE_FILE));
            }
            names
        };
        let (main, siblings) = BuildFile::load(gateway, options, MAX_BYTES, beside).await?;
        let kind = Kind::of((!main.is_anonymous).then_some(main.source.name.as_str()), &main.source.data);
        let usual_name = if kind == Kind::Recipe { RECIPE_FILE } else { "Dockerfile" };
        let wanted = beside(usual_name).into_iter().chain([usual_name.to_owned()]).collect();
        let has_own_lock = siblings.has(&lock::file_name(&main.source.name));
        let context = if has_own_lock { None } else { main.in_context(gateway, options, &wanted).await };
        let files = Self { gateway, main, kind, siblings };
        match context {
            Some(context) if context.has(&lock::file_name(usual_name)) => {
                files.with_lock_of_context(context, usual_name).await
            }
            _ => Ok(files),
        }
    }

    /// A file from standard input or a URL has the lock of the context's file `name` if it is that very file.
    async fn with_lock_of_context(self, context: Siblings, name: &str) -> Result<Self> {
        let twin = context.read(self.gateway, name, MAX_BYTES).await?;
        if let Some(main) = twin.filter(|twin| twin.source.data == self.main.source.data) {
            return Ok(Self { main, siblings: context, ..self });
        }
        let lock = lock::file_name(name);
        let message =
            format!("this build has no lock: {lock} is for the context's {name}, and this is another file");
        self.gateway.warn(&message, None).await?;
        Ok(self)
    }

    pub async fn locked(&self, file: &BuildFile) -> Result<Locked> {
        let lock_name = lock::file_name(&file.source.name);
        let lock = match self.siblings.read(self.gateway, &lock_name, lock::MAX_BYTES).await? {
            Some(lock) => Some(
                Lock::parse(&lock_name, &lock.source.data)
                    .map_err(|error| BuildError::new(error.to_string()))?,
            ),
            None => {
                self.refuse_misnamed_lock(&file.source.name).await?;
                None
            }
        };
        Ok(Locked { file: file.clone(), lock, lock_name })
    }

    async fn refuse_misnamed_lock(&self, path: &str) -> Result<()> {
        for lookalike in lock::lookalikes(path) {
            if !lookalike.owner.iter().any(|owner| self.siblings.has(owner))
                && let Ok(Some(found)) =
                    self.siblings.read(self.gateway, &lookalike.lock, lock::MAX_BYTES).await
            {
                lookalike.refuse_if_lock(path, &found.source.data).map_err(BuildError::new)?;
            }
        }
        Ok(())
    }

    /// `file` is the build file, or the recipe beside it.
    pub async fn subject(&self, options: &Options, file: &BuildFile) -> Result<ParsedBuildFile> {
        let kind = if file.source == self.main.source { self.kind } else { Kind::Recipe };
        let recipe = match self.kind {
            Kind::Dockerfile => self.siblings.read(self.gateway, RECIPE_FILE, recipe::MAX_BYTES).await?,
            Kind::Recipe => None,
        };
        // Its mistakes count only once it is locked itself.
        let recipe = recipe.and_then(|recipe| Recipe::parse(&recipe.source.data).ok());
        ParsedBuildFile::parse(kind, &file.source.data, options.get("source").unwrap_or_default(), recipe)
            .map_err(|diagnostics| quote_diagnostics(&diagnostics, &file.source))
    }

    /// The one that a Dockerfile's `FROM recipe` means.
    pub async fn recipe(&self) -> Result<Locked> {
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

/// The lock of the file at `path`, and what it takes to notice one under a wrong name.
fn names_of_locks(path: &str) -> Vec<String> {
    let others =
        lock::lookalikes(path).into_iter().flat_map(|other| other.owner.into_iter().chain([other.lock]));
    others.chain([lock::file_name(path)]).collect()
}
