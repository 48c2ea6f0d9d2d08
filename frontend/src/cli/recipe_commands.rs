//! `check` and `show`, which need neither a daemon nor the network.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use serde_json::json;

use crate::arch::Arch;
use crate::dockerfile::{Dockerfile, Invocation, Kind, MAX_BYTES, RECIPE_FILE, Reach, RecipeUse, Reference};
use crate::image_name::ImageName;
use crate::problem::listed;
use crate::recipe::{Mistake, Recipe};
use crate::request::Request;

#[derive(clap::Args)]
pub struct RecipeArgs {
    /// A recipe or a Dockerfile
    #[arg(default_value = RECIPE_FILE)]
    pub(super) file: PathBuf,
    /// One of the recipe's targets, in place of its top level, or a Dockerfile's stage
    #[arg(long)]
    target: Option<String>,
    /// A value for one of the recipe's `args`, or an `ARG`; a bare NAME takes it from the environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    build_arg: Vec<String>,
    /// The platforms that would be built; versions must agree across these and the recipe's
    #[arg(long, value_delimiter = ',')]
    pub(super) platform: Vec<Arch>,
}

impl RecipeArgs {
    pub fn check(&self) -> Result<()> {
        let (kind, data) = self.load()?;
        match kind {
            Kind::Dockerfile => self.check_dockerfile(&data)?,
            Kind::Recipe if self.target.is_some() => drop(self.request(&data)?),
            Kind::Recipe => {
                let recipe = Recipe::parse(&data).map_err(|mistakes| self.report(mistakes))?;
                let mistakes = recipe.check(&self.build_args());
                ensure!(mistakes.is_empty(), self.report(mistakes));
            }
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
        let request =
            Recipe::parse(data).and_then(|recipe| recipe.request(self.target.as_deref(), &self.build_args()));
        let (mut request, _) = request.map_err(|mistakes| self.report(mistakes))?;
        request.contents.platforms.extend(&self.platform);
        Ok(request)
    }

    /// This machine stands in for the builder.
    fn images(&self, data: &[u8], reach: Reach) -> Result<Vec<Reference>> {
        let build_platform = Arch::native().platform();
        let platforms = self.platform.iter().map(|arch| arch.platform()).collect_vec();
        let invocation = Invocation {
            target: self.target.as_deref(),
            build_args: &self.build_args(),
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
                        .extend(recipe.request(target, &self.build_args()).err().into_iter().flatten()),
                },
            }
        }
        let report =
            describe(&self.file, own).chain(describe(&recipe_path, Vec::from_iter(of_recipe))).join("\n");
        ensure!(report.is_empty(), report);
        Ok(())
    }

    fn build_args(&self) -> BTreeMap<String, String> {
        let read = |arg: &String| match arg.split_once('=') {
            Some((name, value)) => Some((name.to_owned(), value.to_owned())),
            None => Some((arg.clone(), std::env::var(arg).ok()?)),
        };
        self.build_arg.iter().filter_map(read).collect()
    }

    fn report(&self, mistakes: Vec<Mistake>) -> Error {
        anyhow!(describe(&self.file, mistakes).join("\n"))
    }
}

fn describe(file: &Path, mistakes: Vec<Mistake>) -> impl Iterator<Item = String> {
    mistakes.into_iter().map(|mistake| mistake.describe(&file.to_string_lossy()))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut data));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(data.len() <= MAX_BYTES, "{} is larger than the limit of {MAX_BYTES} bytes", path.display());
    Ok(data)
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
