//! `check` and `show`, which need neither a daemon nor the network.

use std::collections::BTreeSet;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::dockerfile::{Dockerfile, Invocation, RECIPE_FILE, Reach, RecipeUse, Reference};
use gpufile_model::lock;
use gpufile_model::lock::{Build, ParsedBuildFile};
use gpufile_model::recipe::Recipe;
use gpufile_model::request::Request;
use gpufile_model::request_error::listed;
use gpufile_oci::ImageName;
use itertools::{Itertools, chain};
use serde_json::json;

use crate::build_flags::{BuildFlags, Loaded, RecipeBeside, describe, load, read_lock, report};
use crate::table::table;

#[derive(clap::Args)]
pub struct RecipeArgs {
    /// A recipe or a Dockerfile
    #[arg(default_value = RECIPE_FILE)]
    pub(super) file: PathBuf,
    #[command(flatten)]
    pub(super) flags: BuildFlags,
}

impl RecipeArgs {
    pub fn check(&self) -> Result<()> {
        let Loaded { subject, beside } = load(&self.file)?;
        match &subject {
            ParsedBuildFile::Dockerfile { dockerfile, .. } => {
                self.check_dockerfile(dockerfile, beside.as_ref())?
            }
            ParsedBuildFile::Recipe(recipe) if self.flags.target.is_some() => drop(self.request(recipe)?),
            ParsedBuildFile::Recipe(recipe) => {
                self.flags.arches()?;
                let diagnostics = recipe.check(&self.flags.build_args());
                ensure!(diagnostics.is_empty(), report(&self.file, diagnostics));
            }
        }
        // A pipe has no lock beside it.
        if self.file.is_file() {
            self.check_locks(&subject)?;
        }
        Ok(writeln!(stdout(), "{}: no mistakes", self.file.display())?)
    }

    pub fn show(&self, json: bool) -> Result<()> {
        let text = match load(&self.file)?.subject {
            ParsedBuildFile::Recipe(recipe) if json => serde_json::to_string_pretty(&self.request(&recipe)?)?,
            ParsedBuildFile::Recipe(recipe) => describe_request(&self.request(&recipe)?),
            ParsedBuildFile::Dockerfile { dockerfile, .. } => {
                let images = self.images(&dockerfile, Reach::Built)?;
                let mut names = images.iter().map(|image| &image.name).unique();
                if json {
                    format!("{:#}", json!({ "images": names.collect_vec() }))
                } else {
                    names.join("\n")
                }
            }
        };
        Ok(writeln!(stdout(), "{text}")?)
    }

    fn request(&self, recipe: &Recipe) -> Result<Request> {
        let request = recipe.request(self.flags.target.as_deref(), &self.flags.build_args());
        let (mut request, _) = request.map_err(|diagnostics| report(&self.file, diagnostics))?;
        request.requirements.platforms.extend(self.flags.arches()?);
        Ok(request)
    }

    /// This machine stands in for the builder.
    fn images(&self, dockerfile: &Dockerfile, reach: Reach) -> Result<Vec<Reference>> {
        let build_platform = Arch::native().platform();
        let platforms = &self.flags.platform;
        let invocation = Invocation {
            target: self.flags.target.as_deref(),
            build_args: &self.flags.build_args(),
            platforms: if platforms.is_empty() { std::slice::from_ref(&build_platform) } else { platforms },
            build_platform: &build_platform,
            has_context: &|_, _| false,
        };
        let images =
            dockerfile.images(&invocation, reach).map_err(|diagnostic| report(&self.file, [diagnostic]))?;
        dockerfile
            .recipe_name_clash(&images)
            .map_or(Ok(images), |diagnostic| Err(report(&self.file, [diagnostic])))
    }

    /// Whether a registry has an image cannot be known offline.
    fn check_dockerfile(&self, dockerfile: &Dockerfile, beside: Option<&RecipeBeside>) -> Result<()> {
        let images = self.images(dockerfile, Reach::Checked)?;
        let (mut own, mut of_recipe) = (Vec::new(), BTreeSet::new());
        for image in images.iter().unique_by(|image| &image.name) {
            let mut blame = |message| own.push(Diagnostic::new(image.line, message));
            let Some((RecipeUse { target }, recipe)) = image.recipe().zip(beside) else {
                if let Err(error) = image.name.parse::<ImageName>() {
                    blame(error.to_string());
                }
                continue;
            };
            match recipe {
                RecipeBeside::Unreadable(error) => {
                    blame(format!("`{}` needs a recipe: {error:#}", image.name))
                }
                RecipeBeside::Mistaken(diagnostics) => of_recipe.extend(diagnostics.iter().cloned()),
                RecipeBeside::Sound(recipe) => match target.and_then(|name| recipe.refuse_target(name)) {
                    Some(message) => blame(format!("{RECIPE_FILE} has {message}")),
                    None => of_recipe
                        .extend(recipe.request(target, &self.flags.build_args()).err().into_iter().flatten()),
                },
            }
        }
        let recipe_path = self.file.with_file_name(RECIPE_FILE);
        let lines = describe(&self.file, own).chain(describe(&recipe_path, of_recipe)).join("\n");
        ensure!(lines.is_empty(), lines);
        Ok(())
    }

    fn check_locks(&self, subject: &ParsedBuildFile) -> Result<()> {
        let builds = subject.with_all_targets(&self.flags.build());
        let mut gaps = self.gaps(&self.file, subject, &builds)?;
        let of_recipe = builds.iter().map(|build| subject.recipe_builds(build, &Arch::native().platform()));
        let mut of_recipe: Vec<_> =
            of_recipe.flatten_ok().try_collect().map_err(|diagnostics| report(&self.file, diagnostics))?;
        if self.flags.platform.is_empty() {
            of_recipe.iter_mut().for_each(|build| build.platforms.clear());
        }
        if let ParsedBuildFile::Dockerfile { recipe: Some(recipe), .. } = subject
            && !of_recipe.is_empty()
        {
            let (file, recipe) =
                (self.file.with_file_name(RECIPE_FILE), ParsedBuildFile::Recipe(recipe.clone()));
            gaps.extend(self.gaps(&file, &recipe, &of_recipe)?);
        }
        ensure!(gaps.is_empty(), gaps.join("\n"));
        Ok(())
    }

    /// What the lock of `file` lacks or has wrong, if it has one.
    fn gaps(&self, file: &Path, subject: &ParsedBuildFile, builds: &[Build]) -> Result<Vec<String>> {
        let name = lock::file_name(&file.to_string_lossy());
        let Some(lock) = read_lock(file, &name)? else { return Ok(Vec::new()) };
        let gaps = lock.gaps(subject, builds).map_err(|diagnostics| report(file, diagnostics))?;
        let remedy = format!("run `gpufile lock {}` with the same flags", self.file.display());
        Ok(chain(gaps, lock.faults())
            .map(|gap| format!("{} {gap}; {remedy}", file.with_file_name(&name).display()))
            .collect())
    }
}

fn describe_request(Request { base, requirements, env, labels }: &Request) -> String {
    let mut rows =
        vec![("base".to_owned(), base.to_string()), ("flavor".to_owned(), requirements.flavor.to_string())];
    rows.extend(
        (!requirements.platforms.is_empty())
            .then(|| ("platforms".to_owned(), listed(&requirements.platforms))),
    );
    rows.extend(requirements.driver.iter().map(|driver| ("driver".to_owned(), driver.to_string())));
    rows.extend((!requirements.gpus.is_empty()).then(|| ("gpus".to_owned(), listed(&requirements.gpus))));
    for (component, request) in &requirements.components {
        let options = serde_json::json!(request).as_object().cloned().unwrap_or_default();
        let options =
            options.iter().filter(|(key, _)| *key != "version").map(|(key, value)| format!(" {key}={value}"));
        rows.push((component.to_string(), format!("{}{}", request.version, options.collect::<String>())));
    }
    rows.extend(requirements.packages.iter().map(|package| ("package".to_owned(), package.to_string())));
    rows.extend(env.iter().map(|(name, value)| ("env".to_owned(), format!("{name}={value}"))));
    rows.extend(labels.iter().map(|(name, value)| ("label".to_owned(), format!("{name}={value}"))));
    table(rows)
}
