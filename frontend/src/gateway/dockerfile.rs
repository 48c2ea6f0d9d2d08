//! A Dockerfile as the build file. The Dockerfile frontend builds it, on the images that we supply.

use futures_util::future::{try_join, try_join_all};
use gpufile_llb::docker::{BuildFile, Options, subrequests};
use gpufile_llb::gateway::{BuildError, BuildResult, Delegation};
use gpufile_model::arch::Arch;
use gpufile_model::diagnostic::Mistake;
use gpufile_model::dockerfile::{Dockerfile, Invocation, Reach, Reference, chosen_frontend};
use gpufile_model::tags::nvidia_cuda_tag;
use gpufile_oci::{ContextKey, ImageName, Platform};
use itertools::Itertools;

use super::bases;
use super::failure::quote_mistakes;
use super::files::{Files, Locked};
use super::recipe::{by_platform, order};
use super::stacks::{Built, Stacks};

/// Set for the frontend image that a file chooses, which may be gpufile under another name.
const HANDED_ON_OPTION: &str = "gpufile-handed-on";

type Supplies = Vec<(ContextKey, Built)>;

/// Whether gpufile has already done its part of this build.
pub fn is_handed_back(options: &Options) -> bool {
    options.get(HANDED_ON_OPTION).is_some()
}

pub async fn build(
    stacks: &Stacks<'_>,
    files: &Files<'_>,
    platforms: &[Platform],
) -> Result<BuildResult, BuildError> {
    let mut source = files.locked(&files.main).await?;
    // A question about the file may concern stages that nobody builds or locks.
    source.lock.take_if(|_| is_question(stacks.options));
    let file = &source.file;
    let mut delegation = Delegation::new(stacks.gateway, stacks.options);
    delegation.confine(source.confinement());
    // Whether a file is valid is for the Dockerfile frontend to say.
    match Dockerfile::parse(&file.source.data) {
        Ok(dockerfile) => supply(&mut delegation, stacks, files, &source, &dockerfile, platforms).await?,
        Err(mistakes) if stacks.lock_of(&source)?.is_some() => {
            return Err(quote_mistakes(&mistakes, &file.source));
        }
        Err(mistakes) => warn_of_unreadable(stacks, file, &mistakes).await?,
    }
    let own_image = stacks.options.get("source").unwrap_or_default();
    let Some(image) = chosen_frontend(&file.source.data, own_image) else {
        return delegation.to_built_in().await;
    };
    let frontend = Reference::frontend(&image, stacks.gateway.build_platform());
    if !stacks.options.has_context(&frontend.name, &frontend.platform)
        && let Some((key, context)) = pin(stacks, &source, &frontend, false).await?
    {
        delegation.set_context(&key, context);
    }
    delegation.set(HANDED_ON_OPTION, "true");
    match delegation.clone().to_image(&image).await {
        Err(error) if error.is_missing_capability() => {
            let message = format!(
                "{image} is too old for this build ({error}); using the daemon's Dockerfile frontend"
            );
            stacks.gateway.warn(&message, None).await?;
            delegation.to_built_in().await
        }
        outcome => outcome,
    }
}

async fn warn_of_unreadable(
    stacks: &Stacks<'_>,
    file: &BuildFile,
    mistakes: &[Mistake],
) -> Result<(), BuildError> {
    let reasons = mistakes.iter().map(|mistake| mistake.describe(&file.source.name)).join("; ");
    let message = format!("gpufile supplies no images, because it cannot read {reasons}");
    stacks.gateway.warn(&message, None).await
}

async fn supply(
    delegation: &mut Delegation<'_>,
    stacks: &Stacks<'_>,
    files: &Files<'_>,
    source: &Locked,
    dockerfile: &Dockerfile,
    platforms: &[Platform],
) -> Result<(), BuildError> {
    let (options, file) = (stacks.options, &source.file);
    let invocation = Invocation {
        target: options.target.as_deref(),
        build_args: &options.build_args,
        platforms,
        build_platform: stacks.gateway.build_platform(),
        has_context: &|name, platform| options.has_context(name, platform),
    };
    let images = |reach| dockerfile.images(&invocation, reach).unwrap_or_default();
    let needed = match options.get("requestid") {
        None | Some(subrequests::CONVERT_LLB) => match dockerfile.images(&invocation, Reach::Built) {
            Ok(images) => images,
            Err(mistake) if source.lock.is_some() => return Err(quote_mistakes(&[mistake], &file.source)),
            Err(mistake) => return warn_of_unreadable(stacks, file, &[mistake]).await,
        },
        // Its rules read the variables of each base.
        Some(subrequests::LINT) => images(Reach::Checked),
        Some(subrequests::OUTLINE) => Vec::new(),
        Some(_) => return Ok(()),
    };
    let looked_up = images(Reach::LookedUp);
    if let Some(mistake) = dockerfile.recipe_name_clash(&needed) {
        return Err(quote_mistakes(&[mistake], &file.source));
    }
    // The daemon looks these up without using them, and would fail on one that is in no registry.
    for image in looked_up.iter().filter(|image| may_be_in_no_registry(image)) {
        let key = image.key();
        if !needed.iter().any(|other| other.key() == key) && !dockerfile.has_stage(&key.name) {
            delegation.supply_nothing(&key);
        }
    }
    let (of_recipe, others): (Vec<_>, Vec<_>) = needed.iter().partition(|image| image.recipe().is_some());
    let pinning =
        others.iter().map(|image| pin(stacks, source, image, dockerfile.has_stage(&image.key().name)));
    for (key, context) in try_join_all(pinning).await?.into_iter().flatten() {
        delegation.set_context(&key, context);
    }
    let replacing = others.into_iter().into_group_map_by(|image| image.key().name);
    let replacing = replacing.values().map(|uses| replacements(stacks, source, dockerfile, uses));
    let (recipes, replaced) = try_join(recipes(stacks, files, of_recipe), try_join_all(replacing)).await?;
    for (key, built) in recipes.into_iter().chain(replaced.concat()) {
        // The Dockerfile frontend would keep our date for an image with newer steps.
        delegation.supply(&key, &built.filesystem, &built.config.derived());
    }
    Ok(())
}

fn is_question(options: &Options) -> bool {
    options.get("requestid").is_some_and(|request| request != subrequests::CONVERT_LLB)
}

/// The context that holds an image to its locked digest, if it is used as it is.
async fn pin(
    stacks: &Stacks<'_>,
    source: &Locked,
    image: &Reference,
    names_a_stage: bool,
) -> Result<Option<(ContextKey, String)>, BuildError> {
    if is_question(stacks.options) {
        return Ok(None);
    }
    let Some(lock) = stacks.lock_of(source)? else { return Ok(None) };
    let blame = |message| quote_mistakes(&[Mistake::new(image.line, message)], &source.file.source);
    let name = image.name.parse::<ImageName>().map_err(|error| blame(error.to_string()))?;
    let chosen = stacks.pins(source, lock, (&name, None), &image.platform).map_err(blame)?;
    // A context would replace that stage too, so the tag has to be right by itself.
    if names_a_stage {
        let found = bases::look_up(stacks, &name, &image.platform).await;
        return match found.is_ok_and(|found| found.image.digest == chosen.pins.base.digest) {
            true => Ok(None),
            false => Err(blame(format!(
                "{name} cannot be held to its locked digest while a stage has its name; rename the stage"
            ))),
        };
    }
    if chosen.pins.stack.is_some() {
        return Ok(None);
    }
    stacks.locked_base(chosen, &image.platform).await.map_err(blame)?;
    let exact = chosen.pins.base.reference();
    let vendored = stacks.options.context(&exact, &image.platform).map(Into::into);
    Ok(Some((image.key(), vendored.unwrap_or(format!("docker-image://{exact}")))))
}

fn may_be_in_no_registry(image: &Reference) -> bool {
    image.recipe().is_some()
        || image.name.parse::<ImageName>().is_ok_and(|name| nvidia_cuda_tag(&name).is_some())
}

async fn recipes(
    stacks: &Stacks<'_>,
    files: &Files<'_>,
    uses: Vec<&Reference>,
) -> Result<Supplies, BuildError> {
    let Some(first) = uses.first() else { return Ok(Vec::new()) };
    let file = &files.main;
    let recipe = files.recipe().await.map_err(|error| error.at(&file.source.line(first.line)))?;
    let targets = uses.iter().filter_map(|image| Some((image.recipe()?.target, &image.platform)));
    recipe.check_agreement(targets, &stacks.options.build_args)?;
    let by_target =
        uses.into_iter().into_group_map_by(|image| image.recipe().and_then(|recipe| recipe.target));
    let by_target = by_target.into_iter().sorted_by_key(|(target, _)| *target).collect_vec();
    let platforms = |uses: &[&Reference]| uses.iter().map(|image| image.platform.clone()).collect_vec();
    let orders = by_target
        .iter()
        .map(|(target, uses)| order(*target, &platforms(uses), Some(file.source.line(uses[0].line))));
    let built = stacks.recipe(&recipe, &orders.collect::<Result<Vec<_>, _>>()?).await?;
    let mut supplies = Supplies::new();
    for ((_, uses), built) in by_target.iter().zip(built) {
        let built = by_platform(&built, &platforms(uses))?;
        supplies.extend(uses.iter().map(|image| (image.key(), built[&image.platform].clone())));
    }
    Ok(supplies)
}

/// `uses` are those of one image.
async fn replacements(
    stacks: &Stacks<'_>,
    source: &Locked,
    dockerfile: &Dockerfile,
    uses: &[&Reference],
) -> Result<Supplies, BuildError> {
    let (file, first, name) = (&source.file, uses[0], uses[0].key().name);
    let Ok(image) = first.name.parse::<ImageName>() else { return Ok(Vec::new()) };
    let uses =
        uses.iter().filter_map(|used| Some((used.key(), Arch::try_from(&used.platform).ok()?))).collect_vec();
    let arches = uses.iter().map(|&(_, arch)| arch).unique().collect_vec();
    let built = stacks.replacement(source, first.line, &image, &arches).await?;
    // A context replaces a stage of its name too, instructions and all.
    if !built.is_empty() && dockerfile.has_stage(&name) {
        let message =
            format!("{image} is used as it is after all, because a stage has its name; rename the stage");
        stacks.gateway.warn(&message, Some(&file.source.line(first.line))).await?;
        return Ok(Vec::new());
    }
    Ok(uses.into_iter().filter_map(|(key, arch)| Some((key, built.get(&arch)?.clone()))).collect())
}
