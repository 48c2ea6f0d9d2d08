//! `check` and `show`, which need neither a daemon nor the network.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;

use crate::arch::Arch;
use crate::problem::listed;
use crate::recipe::{MAX_BYTES, Mistake, Recipe};
use crate::request::Request;

#[derive(clap::Args)]
pub struct RecipeArgs {
    #[arg(default_value = "gpufile.yaml")]
    pub(super) file: PathBuf,
    /// One of the recipe's targets, in place of its top level
    #[arg(long)]
    target: Option<String>,
    /// A value for one of the recipe's `args`; a bare NAME takes it from the environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    build_arg: Vec<String>,
    /// The platforms that would be built; versions must agree across these and the recipe's
    #[arg(long, value_delimiter = ',')]
    pub(super) platform: Vec<Arch>,
}

impl RecipeArgs {
    pub fn check(&self) -> Result<()> {
        if self.target.is_some() {
            self.request()?;
        } else {
            let mistakes = self.recipe()?.check(&self.build_args());
            ensure!(mistakes.is_empty(), self.report(mistakes));
        }
        Ok(writeln!(stdout(), "{}: no mistakes", self.file.display())?)
    }

    pub fn show(&self, json: bool) -> Result<()> {
        let request = self.request()?;
        let text = if json { serde_json::to_string_pretty(&request)? } else { table(&request) };
        Ok(writeln!(stdout(), "{text}")?)
    }

    fn recipe(&self) -> Result<Recipe> {
        let mut data = Vec::new();
        let read =
            File::open(&self.file).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut data));
        read.with_context(|| format!("cannot read {}", self.file.display()))?;
        ensure!(
            data.len() <= MAX_BYTES,
            "{} is larger than the limit of {MAX_BYTES} bytes",
            self.file.display()
        );
        Recipe::parse(&data).map_err(|mistakes| self.report(mistakes))
    }

    fn request(&self) -> Result<Request> {
        let request = self.recipe()?.request(self.target.as_deref(), &self.build_args());
        let (mut request, _) = request.map_err(|mistakes| self.report(mistakes))?;
        request.contents.platforms.extend(&self.platform);
        Ok(request)
    }

    fn build_args(&self) -> BTreeMap<String, String> {
        let read = |arg: &String| match arg.split_once('=') {
            Some((name, value)) => Some((name.to_owned(), value.to_owned())),
            None => Some((arg.clone(), std::env::var(arg).ok()?)),
        };
        self.build_arg.iter().filter_map(read).collect()
    }

    fn report(&self, mistakes: Vec<Mistake>) -> Error {
        anyhow!(mistakes.iter().map(|mistake| mistake.describe(&self.file.to_string_lossy())).join("\n"))
    }
}

fn table(Request { base, contents, env, labels }: &Request) -> String {
    let mut rows =
        vec![("base".to_owned(), base.to_string()), ("flavor".to_owned(), contents.flavor.to_string())];
    rows.extend(
        (!contents.platforms.is_empty()).then(|| ("platforms".to_owned(), listed(&contents.platforms))),
    );
    for (component, request) in &contents.components {
        let source = request.url.iter().cloned().chain(request.sha256.map(|digest| digest.to_string()));
        let words =
            [request.version.to_string()].into_iter().chain(source).chain(request.configure.iter().cloned());
        rows.push((component.to_string(), words.collect_vec().join(" ")));
    }
    rows.extend(contents.packages.iter().map(|package| ("package".to_owned(), package.to_string())));
    rows.extend(env.iter().map(|(name, value)| ("env".to_owned(), format!("{name}={value}"))));
    rows.extend(labels.iter().map(|(name, value)| ("label".to_owned(), format!("{name}={value}"))));
    rows.iter().map(|(key, value)| format!("{key:<11}{value}")).join("\n")
}
