//! What a lock has to cover: the requests that the builds of a file make.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::{ContextKey, ImageName, Platform};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::v1::{self, Written};
use crate::diagnostic::Mistake;
use crate::dockerfile::{Dockerfile, Invocation, Kind, Reach, Reference, chosen_frontend};
use crate::recipe::Recipe;
use crate::request::Contents;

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
pub struct Want {
    pub base: ImageName,
    /// None for an image that a Dockerfile names.
    pub contents: Option<Contents>,
    pub platform: Platform,
}

impl Want {
    /// Spelling and order make no difference. Nor does the variant to a recipe, which is built for the baseline.
    pub fn new(base: &ImageName, contents: Option<&Contents>, platform: &Platform) -> Self {
        let tidy = |mut contents: Contents| {
            contents.platforms.clear();
            contents.packages.sort_by_key(ToString::to_string);
            contents
                .components
                .values_mut()
                .flat_map(|request| &mut request.libraries)
                .for_each(|names| names.sort());
            contents
        };
        let platform = if contents.is_some() { platform.baseline() } else { platform.clone() };
        Self { base: base.spelt_out(), contents: contents.cloned().map(tidy), platform }
    }

    /// Entries are written in the order of these.
    pub(super) fn key(&self) -> String {
        json!([self.base, self.written_contents(), self.platform]).to_string()
    }

    pub(super) fn written_contents(&self) -> Value {
        json!(self.contents.as_ref().map(v1::Contents::of))
    }

    /// The recipe's keys in which two differ.
    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        let [ours, theirs] = [self, other].map(|want| {
            let mut keys = want.written_contents().as_object().cloned().unwrap_or_default();
            if let Some(Value::Object(components)) = keys.remove("components") {
                keys.extend(components);
            }
            keys.insert("base".to_owned(), json!(want.base));
            keys
        });
        let keys = ours.keys().chain(theirs.keys()).unique();
        keys.filter(|key| ours.get(*key) != theirs.get(*key)).cloned().collect()
    }
}

/// A build file that can have a lock.
pub enum Subject {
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
pub struct Wants {
    pub own: Vec<Want>,
    /// The recipe that a Dockerfile starts from has its own lock.
    of_recipe: Vec<RecipeWant>,
}

#[derive(Debug, PartialEq)]
struct RecipeWant {
    target: Option<String>,
    platform: Platform,
    /// What that lock has to cover; none if the recipe has mistakes.
    want: Option<Want>,
}

impl Subject {
    /// `own_image` is the name of the gpufile image that builds it, and `recipe` the one beside it.
    pub fn parse(
        kind: Kind,
        data: &[u8],
        own_image: &str,
        recipe: Option<Recipe>,
    ) -> Result<Self, Vec<Mistake>> {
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
    ) -> Result<Option<Build>, Vec<Mistake>> {
        let Err(mistakes) = self.essential(recorded, builder) else { return Ok(Some(recorded.clone())) };
        let is_possible = |build: &Build| self.essential(build, builder).is_ok();
        let with_args_of = |other: &Build| Build { args: other.args.clone(), ..recorded.clone() };
        let completed = current.iter().map(with_args_of).map(|mut build| {
            build.args.extend(recorded.args.clone());
            build
        });
        let Some(mut build) = completed.into_iter().find(is_possible) else {
            // Otherwise the file is at fault, which is no reason to give up the build's pins.
            let is_outdated = current.iter().map(with_args_of).any(|build| is_possible(&build));
            return if is_outdated { Ok(None) } else { Err(mistakes) };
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
    pub fn essential(&self, build: &Build, builder: &Platform) -> Result<Build, Vec<Mistake>> {
        let mut build = build.clone();
        if self.wants(&build, builder)? == Wants::default() && build.platforms.is_empty() {
            build.platforms.insert(builder.clone());
        }
        let wants = self.wants(&build, builder)?;
        for name in build.args.keys().cloned().collect_vec() {
            let mut without = build.clone();
            without.args.remove(&name);
            if self.wants(&without, builder).is_ok_and(|other| other == wants) {
                build = without;
            } else if self.needs_but_ignores(&build, &name, builder, &wants) {
                build.args.insert(name, String::new());
            }
        }
        Ok(build)
    }

    /// Such as an argument without a default that only sets a label.
    fn needs_but_ignores(&self, build: &Build, name: &str, builder: &Platform, wants: &Wants) -> bool {
        let mut blank = build.clone();
        blank.args.insert(name.to_owned(), String::new());
        self.wants(&blank, builder).is_ok_and(|other| other == *wants)
    }

    /// The builds of the recipe that this build of a Dockerfile causes.
    pub fn recipe_builds(&self, build: &Build, builder: &Platform) -> Result<Vec<Build>, Vec<Mistake>> {
        let uses = self.wants(&self.essential(build, builder)?, builder)?.of_recipe.into_iter();
        let of_recipe = |RecipeWant { target, platform, .. }| Build {
            target,
            platforms: [platform].into(),
            ..build.clone()
        };
        Ok(uses.map(of_recipe).collect())
    }

    pub fn wants(&self, build: &Build, builder: &Platform) -> Result<Wants, Vec<Mistake>> {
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
                let listed = request.contents.platforms.iter().map(|arch| arch.platform());
                let platforms = listed.chain(build.platforms.iter().cloned()).unique();
                let own =
                    platforms.map(|platform| Want::new(&request.base, Some(&request.contents), &platform));
                Ok(Wants { own: own.collect(), ..Wants::default() })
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
                    dockerfile.images(&invocation, Reach::Built).map_err(|mistake| vec![mistake])?;
                let frontend = frontend.iter().map(|syntax| Reference::frontend(syntax, builder));
                images.extend(frontend.filter(|_| !build.platforms.is_empty()));
                let mut wants = Wants::default();
                for image in &images {
                    match image.recipe() {
                        Some(used) => {
                            let request =
                                recipe.as_ref().and_then(|it| it.request(used.target, &build.args).ok());
                            wants.of_recipe.push(RecipeWant {
                                target: used.target.map(Into::into),
                                platform: image.platform.clone(),
                                want: request.map(|(request, _)| {
                                    Want::new(&request.base, Some(&request.contents), &image.platform)
                                }),
                            });
                        }
                        None => {
                            let name = image
                                .name
                                .parse::<ImageName>()
                                .map_err(|why| vec![Mistake::new(image.line, why)])?;
                            wants.own.push(Want::new(&name, None, &image.platform));
                        }
                    }
                }
                Ok(wants)
            }
        }
    }
}
