//! What a lock has to cover: the requests that the builds of a file make.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::{ContextKey, ImageName, Platform};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::v1::{self, Written};
use crate::diagnostic::Diagnostic;
use crate::dockerfile::{Dockerfile, Invocation, Kind, Reach, Reference, chosen_frontend};
use crate::recipe::Recipe;
use crate::request::Requirements;

/// One way of building a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Build {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub args: BTreeMap<String, String>,
    /// Besides a recipe's own.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub platforms: BTreeSet<Platform>,
    /// The images that the build supplies itself, as named contexts.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub contexts: BTreeSet<String>,
}

/// As much of a request as decides what it resolves to, on one platform.
#[derive(Debug, Clone, PartialEq)]
pub struct LockKey {
    pub base: ImageName,
    /// None for an image that a Dockerfile names.
    pub requirements: Option<Requirements>,
    pub platform: Platform,
}

impl LockKey {
    /// Spelling and order make no difference. Nor does the variant to a recipe, which is built for the baseline.
    pub fn new(base: &ImageName, requirements: Option<&Requirements>, platform: &Platform) -> Self {
        let tidy = |mut requirements: Requirements| {
            requirements.platforms.clear();
            requirements.packages.sort_by_key(ToString::to_string);
            requirements
                .components
                .values_mut()
                .flat_map(|request| &mut request.libraries)
                .for_each(|names| names.sort());
            requirements
        };
        let platform = if requirements.is_some() { platform.baseline() } else { platform.clone() };
        Self { base: base.spelt_out(), requirements: requirements.cloned().map(tidy), platform }
    }

    /// Entries are written in the order of these.
    pub(super) fn key(&self) -> String {
        json!([self.base, self.written_contents(), self.platform]).to_string()
    }

    pub(super) fn written_contents(&self) -> Value {
        json!(self.requirements.as_ref().map(v1::Requirements::of))
    }

    /// The recipe's keys in which two differ.
    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        let [ours, theirs] = [self, other].map(|lock_key| {
            let mut keys = lock_key.written_contents().as_object().cloned().unwrap_or_default();
            if let Some(Value::Object(components)) = keys.remove("components") {
                keys.extend(components);
            }
            keys.insert("base".to_owned(), json!(lock_key.base));
            keys
        });
        let keys = ours.keys().chain(theirs.keys()).unique();
        keys.filter(|key| ours.get(*key) != theirs.get(*key)).cloned().collect()
    }
}

/// A build file that can have a lock.
pub enum ParsedBuildFile {
    Recipe(Recipe),
    Dockerfile {
        dockerfile: Dockerfile,
        /// The Dockerfile frontend that it chooses.
        frontend: Option<String>,
        /// The one beside it, which shares its arguments.
        recipe: Option<Recipe>,
    },
}

#[derive(Debug, Default, PartialEq)]
pub struct RequiredEntries {
    pub own: Vec<LockKey>,
    /// The recipe that a Dockerfile starts from has its own lock.
    of_recipe: Vec<RecipeWant>,
}

#[derive(Debug, PartialEq)]
struct RecipeWant {
    target: Option<String>,
    platform: Platform,
    /// What that lock has to cover; none if the recipe has mistakes.
    lock_key: Option<LockKey>,
}

impl ParsedBuildFile {
    /// `own_image` is the name of the gpufile image that builds it, and `recipe` the one beside it.
    pub fn parse(
        kind: Kind,
        data: &[u8],
        own_image: &str,
        recipe: Option<Recipe>,
    ) -> Result<Self, Vec<Diagnostic>> {
        Ok(match kind {
            Kind::Recipe => Self::Recipe(Recipe::parse(data)?),
            Kind::Dockerfile => Self::Dockerfile {
                dockerfile: Dockerfile::parse(data)?,
                frontend: chosen_frontend(data, own_image),
                recipe,
            },
        })
    }

    /// Without a target, a recipe stands for all of its own.
    pub fn with_all_targets(&self, build: &Build) -> Vec<Build> {
        match self {
            Self::Recipe(recipe) if build.target.is_none() => recipe
                .buildable()
                .map(|target| Build { target: target.map(Into::into), ..build.clone() })
                .collect(),
            _ => vec![build.clone()],
        }
    }

    pub fn has_target(&self, build: &Build) -> bool {
        match (self, build.target.as_deref()) {
            (Self::Recipe(recipe), None) => recipe.buildable().contains(&None),
            (Self::Recipe(recipe), Some(target)) => recipe.refuse_target(target).is_none(),
            (Self::Dockerfile { dockerfile, .. }, target) => {
                target.is_none_or(|name| dockerfile.has_stage(name))
            }
        }
    }

    /// A build that was recorded for an earlier state of the file, with the arguments of `current`
    /// that it can no longer do without. None if its own arguments have become impossible.
    pub fn carried_over(
        &self,
        recorded: &Build,
        current: &[Build],
        builder: &Platform,
    ) -> Result<Option<Build>, Vec<Diagnostic>> {
        let Err(diagnostics) = self.essential(recorded, builder) else { return Ok(Some(recorded.clone())) };
        let is_possible = |build: &Build| self.essential(build, builder).is_ok();
        let with_args_of = |other: &Build| Build { args: other.args.clone(), ..recorded.clone() };
        let completed = current.iter().map(with_args_of).map(|mut build| {
            build.args.extend(recorded.args.clone());
            build
        });
        let Some(mut build) = completed.into_iter().find(is_possible) else {
            // Otherwise the file is at fault, which is no reason to give up the build's pins.
            let is_outdated = current.iter().map(with_args_of).any(|build| is_possible(&build));
            return if is_outdated { Ok(None) } else { Err(diagnostics) };
        };
        for name in build.args.keys().filter(|name| !recorded.args.contains_key(*name)).cloned().collect_vec()
        {
            let mut without = build.clone();
            without.args.remove(&name);
            if is_possible(&without) {
                build = without;
            }
        }
        Ok(Some(build))
    }

    /// The build as a lock keeps it: for the builder's platform if nothing names one, and with only
    /// the arguments that make a difference, since others may be private.
    pub fn essential(&self, build: &Build, builder: &Platform) -> Result<Build, Vec<Diagnostic>> {
        let mut build = build.clone();
        if self.lock_keys(&build, builder)? == RequiredEntries::default() && build.platforms.is_empty() {
            build.platforms.insert(builder.clone());
        }
        let lock_keys = self.lock_keys(&build, builder)?;
        for name in build.args.keys().cloned().collect_vec() {
            let mut without = build.clone();
            without.args.remove(&name);
            if self.lock_keys(&without, builder).is_ok_and(|other| other == lock_keys) {
                build = without;
            } else if self.needs_but_ignores(&build, &name, builder, &lock_keys) {
                build.args.insert(name, String::new());
            }
        }
        Ok(build)
    }

    /// Such as an argument without a default that only sets a label.
    fn needs_but_ignores(
        &self,
        build: &Build,
        name: &str,
        builder: &Platform,
        lock_keys: &RequiredEntries,
    ) -> bool {
        let mut blank = build.clone();
        blank.args.insert(name.to_owned(), String::new());
        self.lock_keys(&blank, builder).is_ok_and(|other| other == *lock_keys)
    }

    /// The builds of the recipe that this build of a Dockerfile causes.
    pub fn recipe_builds(&self, build: &Build, builder: &Platform) -> Result<Vec<Build>, Vec<Diagnostic>> {
        let uses = self.lock_keys(&self.essential(build, builder)?, builder)?.of_recipe.into_iter();
        let of_recipe = |RecipeWant { target, platform, .. }| Build {
            target,
            platforms: [platform].into(),
            ..build.clone()
        };
        Ok(uses.map(of_recipe).collect())
    }

    pub fn lock_keys(&self, build: &Build, builder: &Platform) -> Result<RequiredEntries, Vec<Diagnostic>> {
        let has_context = |name: &str, platform: &Platform| {
            let key = ContextKey::new(name, platform);
            build
                .contexts
                .iter()
                .any(|name| *name == key.to_string() || ContextKey::new(name, platform) == key)
        };
        match self {
            Self::Recipe(recipe) => {
                let (request, _) = recipe.request(build.target.as_deref(), &build.args)?;
                let listed = request.requirements.platforms.iter().map(|arch| arch.platform());
                let platforms = listed.chain(build.platforms.iter().cloned()).unique();
                let own = platforms
                    .map(|platform| LockKey::new(&request.base, Some(&request.requirements), &platform));
                Ok(RequiredEntries { own: own.collect(), ..RequiredEntries::default() })
            }
            Self::Dockerfile { dockerfile, frontend, recipe } => {
                let invocation = Invocation {
                    target: build.target.as_deref(),
                    build_args: &build.args,
                    platforms: &build.platforms.iter().cloned().collect_vec(),
                    build_platform: builder,
                    has_context: &has_context,
                };
                let mut images =
                    dockerfile.images(&invocation, Reach::Built).map_err(|diagnostic| vec![diagnostic])?;
                let frontend = frontend.iter().map(|syntax| Reference::frontend(syntax, builder));
                images.extend(frontend.filter(|_| !build.platforms.is_empty()));
                let mut lock_keys = RequiredEntries::default();
                for image in &images {
                    match image.recipe() {
                        Some(used) => {
                            let request =
                                recipe.as_ref().and_then(|it| it.request(used.target, &build.args).ok());
                            lock_keys.of_recipe.push(RecipeWant {
                                target: used.target.map(Into::into),
                                platform: image.platform.clone(),
                                lock_key: request.map(|(request, _)| {
                                    LockKey::new(&request.base, Some(&request.requirements), &image.platform)
                                }),
                            });
                        }
                        None => {
                            let name = image
                                .name
                                .parse::<ImageName>()
                                .map_err(|why| vec![Diagnostic::new(image.line, why)])?;
                            lock_keys.own.push(LockKey::new(&name, None, &image.platform));
                        }
                    }
                }
                Ok(lock_keys)
            }
        }
    }
}
