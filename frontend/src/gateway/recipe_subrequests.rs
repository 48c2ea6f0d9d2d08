//! `docker buildx build --call` on a recipe.

use std::sync::Arc;

use gpufile_llb::SourceFile;
use gpufile_llb::docker::subrequests::{DESCRIBE, Item, LINT, OUTLINE, TARGETS};
use gpufile_llb::docker::{Options, subrequests};
use gpufile_llb::gateway::{BuildError, BuildResult};
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::recipe::Recipe;
use itertools::Itertools;

use super::Result;
use super::failure::quote_diagnostics;
use super::locking::REQUEST;

const REQUESTS: [(&str, &str); 5] = [
    (OUTLINE, "List a target's arguments"),
    (TARGETS, "List the recipe's targets"),
    (LINT, "Report every mistake in the recipe"),
    (REQUEST, "Print the lock"),
    (DESCRIBE, "List these requests"),
];

pub fn answer(request: &str, file: &Arc<SourceFile>, options: &Options) -> Result<BuildResult> {
    let recipe = Recipe::parse(&file.data);
    let answer = match request {
        DESCRIBE => Ok(subrequests::describe(&REQUESTS)),
        TARGETS => recipe.map(|recipe| subrequests::targets(file, &targets(&recipe, options))),
        OUTLINE => recipe
            .and_then(|recipe| args(&recipe, options))
            .map(|args| subrequests::outline(file, options.target.as_deref(), &args)),
        LINT => Ok(subrequests::lint(file, &findings(recipe, options))),
        _ => return Err(BuildError::unsupported_subrequest(request)),
    };
    answer.map_err(|diagnostics| quote_diagnostics(&diagnostics, file))
}

fn targets(recipe: &Recipe, options: &Options) -> Vec<Item> {
    let describe = |target: Option<&str>, line| {
        let request = recipe.request(target, &options.build_args).ok().map(|(request, _)| request);
        let text = request.map(|request| format!("{} on {}", request.requirements.flavor, request.base));
        Item { name: target.unwrap_or_default().to_owned(), text: text.unwrap_or_default(), line }
    };
    // A top level that only holds what the targets share cannot be built.
    let top = Some(describe(None, 1)).filter(|top| !top.text.is_empty());
    top.into_iter().chain(recipe.targets().map(|(name, line)| describe(Some(name), line))).collect()
}

fn args(recipe: &Recipe, options: &Options) -> Result<Vec<Item>, Vec<Diagnostic>> {
    let args = recipe.args(options.target.as_deref()).map_err(|diagnostic| vec![diagnostic])?;
    let with_value = |(name, default, line)| {
        let text = options.build_args.get(&name).cloned().unwrap_or(default);
        Item { name, text, line }
    };
    Ok(args.into_iter().map(with_value).collect())
}

fn findings(recipe: Result<Recipe, Vec<Diagnostic>>, options: &Options) -> Vec<Item> {
    let diagnostics = match (recipe, options.target.as_deref()) {
        (Err(diagnostics), _) => diagnostics,
        (Ok(recipe), None) => recipe.check(&options.build_args),
        (Ok(recipe), target) => recipe.request(target, &options.build_args).err().unwrap_or_default(),
    };
    let finding =
        |Diagnostic { line, message }| Item { name: "InvalidRecipe".to_owned(), text: message, line };
    diagnostics.into_iter().map(finding).collect_vec()
}
