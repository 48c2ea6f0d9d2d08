//! `check` and `show`, which need neither a daemon nor the network.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, ensure};
use itertools::Itertools;
use serde_json::json;

use super::build_flags::{BuildFlags, describe, read, read_lock, read_subject};
use crate::arch::Arch;
use crate::dockerfile::{Dockerfile, Invocation, Kind, RECIPE_FILE, Reach, RecipeUse, Reference};
use crate::image_name::ImageName;
use crate::lock::{self, Build};
use crate::problem::listed;
use crate::recipe::{Mistake, Recipe};
use crate::request::Request;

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
        let (kind, data) = self.load()?;
        match kind {
            Kind::Dockerfile => self.check_dockerfile(&data)?,
            Kind::Recipe if self.flags.target.is_some() => drop(self.request(&data)?),
            Kind::Recipe => {
                let recipe = Recipe::parse(&data).map_err(|mistakes| self.report(mistakes))?;
                let mistakes = recipe.check(&self.flags.build_args());
                ensure!(mistakes.is_empty(), self.report(mistakes));
            }
        }
        // A pipe cannot be read again, and has no lock beside it.
        if self.file.is_file() {
            self.check_locks()?;
        }
        Ok(writeln!(stdout(), "{}: no mistakes", self.file.display())?)
    }

    pub fn show(&self, json: bool) -> Result<()> {
        let (kind, data) = self.load()?;
        let text = match kind {
            Kind::Recipe if json => serde_json::to_string_pretty(&self.request(&data)?)?,
            Kind::Recipe => table(&self.request(&data)?),
            Kind::Dockerfile => {
                let images = self.images(&data, Reach::Built)?;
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

    fn load(&self) -> Result<(Kind, Vec<u8>)> {
        let data = read(&self.file)?;
        Ok((Kind::of(self.file.to_str(), &data), data))
    }

    fn request(&self, data: &[u8]) -> Result<Request> {
        let request = Recipe::parse(data)
            .and_then(|recipe| recipe.request(self.flags.target.as_deref(), &self.flags.build_args()));
        let (mut request, _) = request.map_err(|mistakes| self.report(mistakes))?;
        request.contents.platforms.extend(&self.flags.platform);
        Ok(request)
    }

    /// This machine stands in for the builder.
    fn images(&self, data: &[u8], reach: Reach) -> Result<Vec<Reference>> {
        let build_platform = Arch::native().platform();
        let platforms = self.flags.platform.iter().map(|arch| arch.platform()).collect_vec();
        let invocation = Invocation {
            target: self.flags.target.as_deref(),
            build_args: &self.flags.build_args(),
            platforms: if platforms.is_empty() { std::slice::from_ref(&build_platform) } else { &platforms },
            build_platform: &build_platform,
            has_context: &|_, _| false,
        };
        let dockerfile = Dockerfile::parse(data).map_err(|mistakes| self.report(mistakes))?;
        let images = dockerfile.images(&invocation, reach).map_err(|mistake| self.report(vec![mistake]))?;
        dockerfile.recipe_name_clash(&images).map_or(Ok(images), |mistake| Err(self.report(vec![mistake])))
    }

    /// Whether a registry has an image cannot be known offline.
    fn check_dockerfile(&self, data: &[u8]) -> Result<()> {
        let images = self.images(data, Reach::Checked)?;
        let recipe_path = self.file.with_file_name(RECIPE_FILE);
        let recipe = LazyCell::new(|| read(&recipe_path).map(|data| Recipe::parse(&data)));
        let (mut own, mut of_recipe) = (Vec::new(), BTreeSet::new());
        for image in images.iter().unique_by(|image| &image.name) {
            let mut blame = |message| own.push(Mistake::new(image.line, message));
            let Some(RecipeUse { target }) = image.recipe() else {
                image.name.parse::<ImageName>().err().into_iter().for_each(blame);
                continue;
            };
            match &*recipe {
                Err(error) => blame(format!("`{}` needs a recipe: {error:#}", image.name)),
                Ok(Err(mistakes)) => of_recipe.extend(mistakes.iter().cloned()),
                Ok(Ok(recipe)) => match target.and_then(|name| recipe.refuse_target(name)) {
                    Some(message) => blame(format!("{RECIPE_FILE} has {message}")),
                    None => of_recipe
                        .extend(recipe.request(target, &self.flags.build_args()).err().into_iter().flatten()),
                },
            }
        }
        let report =
            describe(&self.file, own).chain(describe(&recipe_path, Vec::from_iter(of_recipe))).join("\n");
        ensure!(report.is_empty(), report);
        Ok(())
    }

    fn check_locks(&self) -> Result<()> {
        let subject = read_subject(&self.file)?;
        let builds = subject.with_all_targets(&self.flags.build());
        let mut gaps = self.gaps(&self.file, &builds)?;
        let of_recipe = builds.iter().map(|build| subject.recipe_builds(build, &Arch::native().platform()));
        let mut of_recipe: Vec<_> =
            of_recipe.flatten_ok().try_collect().map_err(|mistakes| self.report(mistakes))?;
        if self.flags.platform.is_empty() {
            of_recipe.iter_mut().for_each(|build| build.platforms.clear());
        }
        if !of_recipe.is_empty() {
            gaps.extend(self.gaps(&self.file.with_file_name(RECIPE_FILE), &of_recipe)?);
        }
        ensure!(gaps.is_empty(), gaps.join("\n"));
        Ok(())
    }

    /// What the lock of `file` lacks, if it has one.
    fn gaps(&self, file: &Path, builds: &[Build]) -> Result<Vec<String>> {
        let name = lock::file_name(&file.to_string_lossy());
        let Some(lock) = read_lock(file, &name)? else { return Ok(Vec::new()) };
        let gaps = lock
            .gaps(&read_subject(file)?, builds)
            .map_err(|mistakes| anyhow!(describe(file, mistakes).join("\n")))?;
        let remedy = format!("run `gpufile lock {}` with the same flags", self.file.display());
        Ok(gaps
            .iter()
            .map(|gap| format!("{} {gap}; {remedy}", file.with_file_name(&name).display()))
            .collect())
    }

    fn report(&self, mistakes: Vec<Mistake>) -> Error {
        anyhow!(describe(&self.file, mistakes).join("\n"))
    }
}

fn table(Request { base, contents, env, labels }: &Request) -> String {
    let mut rows =
        vec![("base".to_owned(), base.to_string()), ("flavor".to_owned(), contents.flavor.to_string())];
    rows.extend(
        (!contents.platforms.is_empty()).then(|| ("platforms".to_owned(), listed(&contents.platforms))),
    );
    rows.extend(contents.driver.iter().map(|driver| ("driver".to_owned(), driver.to_string())));
    rows.extend((!contents.gpus.is_empty()).then(|| ("gpus".to_owned(), listed(&contents.gpus))));
    for (component, request) in &contents.components {
        let options = serde_json::json!(request).as_object().cloned().unwrap_or_default();
        let options =
            options.iter().filter(|(key, _)| *key != "version").map(|(key, value)| format!(" {key}={value}"));
        rows.push((component.to_string(), format!("{}{}", request.version, options.collect::<String>())));
    }
    rows.extend(contents.packages.iter().map(|package| ("package".to_owned(), package.to_string())));
    rows.extend(env.iter().map(|(name, value)| ("env".to_owned(), format!("{name}={value}"))));
    rows.extend(labels.iter().map(|(name, value)| ("label".to_owned(), format!("{name}={value}"))));
    rows.iter().map(|(key, value)| format!("{key:<11}{value}")).join("\n")
}
