//! A Dockerfile as the build file. The Dockerfile frontend builds it, on the images that we supply.

use futures_util::future::{try_join, try_join_all};
use gpufile_llb::docker::{BuildFile, Options, subrequests};
use gpufile_llb::gateway::{BuildResult, Delegation};
use gpufile_model::arch::Arch;
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::dockerfile::{Dockerfile, Invocation, Reach, Reference, chosen_frontend};
use gpufile_model::tags::nvidia_cuda_tag;
use gpufile_oci::{ContextKey, ImageName, Platform};
use itertools::Itertools;

use super::failure::quote_diagnostics;
use super::files::{Files, Locked};
use super::recipe::{Order, build_targets, by_platform, check_agreement};
use super::session::Session;
use super::target::Built;
use super::{Result, bases, locked, replacement};

/// Set for the frontend image that a file chooses, which may be gpufile under another name.
const HANDED_ON_OPTION: &str = "gpufile-handed-on";

type Supplies = Vec<(ContextKey, Built)>;

/// Whether gpufile has already done its part of this build.
pub fn is_handed_back(options: &Options) -> bool {
    options.get(HANDED_ON_OPTION).is_some()
}

pub async fn build(session: &Session<'_>, files: &Files<'_>, platforms: &[Platform]) -> Result<BuildResult> {
    let mut source = files.locked(&files.main).await?;
    // A question about the file may concern stages that nobody builds or locks.
    if is_question(session.options) {
        source.lock = None;
    }
    let file = &source.file;
    let mut delegation = Delegation::new(session.gateway, session.options);
    delegation.confine(source.confinement());
    // Whether a file is valid is for the Dockerfile frontend to say.
    match Dockerfile::parse(&file.source.data) {
        Ok(dockerfile) => supply(&mut delegation, session, files, &source, &dockerfile, platforms).await?,
        Err(diagnostics) if locked::lock_of(session, &source)?.is_some() => {
            return Err(quote_diagnostics(&diagnostics, &file.source));
        }
        Err(diagnostics) => warn_of_unreadable(session, file, &diagnostics).await?,
    }
    let own_image = session.options.get("source").unwrap_or_default();
    let Some(image) = chosen_frontend(&file.source.data, own_image) else {
        return delegation.to_built_in().await;
    };
    let frontend = Reference::frontend(&image, session.gateway.build_platform());
    if !session.options.has_context(&frontend.name, &frontend.platform)
        && let Some((key, context)) = pin(session, &source, &frontend, false).await?
    {
        delegation.set_context(&key, context);
    }
    delegation.set(HANDED_ON_OPTION, "true");
    match delegation.clone().to_image(&image).await {
        Err(error) if error.is_missing_capability() => {
            let message = format!(
                "{image} is too old for this build ({error}); using the daemon's Dockerfile frontend"
            );
            session.gateway.warn(&message, None).await?;
            delegation.to_built_in().await
        }
        outcome => outcome,
    }
}

async fn warn_of_unreadable(
    session: &Session<'_>,
    file: &BuildFile,
    diagnostics: &[Diagnostic],
) -> Result<()> {
    let reasons = diagnostics.iter().map(|diagnostic| diagnostic.describe(&file.source.name)).join("; ");
    let message = format!("gpufile supplies no images, because it cannot read {reasons}");
    session.gateway.warn(&message, None).await
}

async fn supply(
    delegation: &mut Delegation<'_>,
    session: &Session<'_>,
    files: &Files<'_>,
    source: &Locked,
    dockerfile: &Dockerfile,
    platforms: &[Platform],
) -> Result<()> {
    let (options, file) = (session.options, &source.file);
    let invocation = Invocation {
        target: options.target.as_deref(),
        build_args: &options.build_args,
        platforms,
        build_platform: session.gateway.build_platform(),
        has_context: &|name, platform| options.has_context(name, platform),
    };
    let images = |reach| dockerfile.images(&invocation, reach).unwrap_or_default();
    let needed = match options.get("requestid") {
        None | Some(subrequests::CONVERT_LLB) => match dockerfile.images(&invocation, Reach::Built) {
            Ok(images) => images,
            Err(diagnostic) if source.lock.is_some() => {
                return Err(quote_diagnostics(&[diagnostic], &file.source));
            }
            Err(diagnostic) => return warn_of_unreadable(session, file, &[diagnostic]).await,
        },
        // Its rules read the variables of each base.
        Some(subrequests::LINT) => images(Reach::Checked),
        Some(subrequests::OUTLINE) => Vec::new(),
        Some(_) => return Ok(()),
    };
    let looked_up = images(Reach::LookedUp);
    if let Some(diagnostic) = dockerfile.recipe_name_clash(&needed) {
        return Err(quote_diagnostics(&[diagnostic], &file.source));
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
        others.iter().map(|image| pin(session, source, image, dockerfile.has_stage(&image.key().name)));
    for (key, context) in try_join_all(pinning).await?.into_iter().flatten() {
        delegation.set_context(&key, context);
    }
    let replacing = others.into_iter().into_group_map_by(|image| image.key().name);
    let replacing = replacing.values().map(|uses| replacements(session, source, dockerfile, uses));
    let (recipes, replaced) = try_join(recipes(session, files, of_recipe), try_join_all(replacing)).await?;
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
    session: &Session<'_>,
    source: &Locked,
    image: &Reference,
    names_a_stage: bool,
) -> Result<Option<(ContextKey, String)>> {
    if is_question(session.options) {
        return Ok(None);
    }
    let Some(lock) = locked::lock_of(session, source)? else { return Ok(None) };
    let blame = |message| quote_diagnostics(&[Diagnostic::new(image.line, message)], &source.file.source);
    let name = image.name.parse::<ImageName>().map_err(|error| blame(error.to_string()))?;
    let chosen = locked::choose(session, lock, &name, None, &image.platform).map_err(blame)?;
    // A context would replace that stage too, so the tag has to be right by itself.
    if names_a_stage {
        let found = bases::look_up(session, &name, &image.platform).await;
        if found.is_ok_and(|found| found.image.digest == chosen.pins.base.digest) {
            return Ok(None);
        }
        return Err(blame(format!(
            "{name} cannot be held to its locked digest while a stage has its name; rename the stage"
        )));
    }
    if chosen.pins.selection.is_some() {
        return Ok(None);
    }
    locked::look_up_base(session, chosen.pins, chosen.has_fallback, &image.platform).await.map_err(blame)?;
    let exact = chosen.pins.base.reference();
    let vendored = session.options.context(&exact, &image.platform).map(Into::into);
    Ok(Some((image.key(), vendored.unwrap_or(format!("docker-image://{exact}")))))
}

fn may_be_in_no_registry(image: &Reference) -> bool {
    image.recipe().is_some()
        || image.name.parse::<ImageName>().is_ok_and(|name| nvidia_cuda_tag(&name).is_some())
}

async fn recipes(session: &Session<'_>, files: &Files<'_>, uses: Vec<&Reference>) -> Result<Supplies> {
    let Some(first) = uses.first() else { return Ok(Vec::new()) };
    let file = &files.main;
    let recipe = files.recipe().await.map_err(|error| error.at(&file.source.line(first.line)))?;
    check_agreement(&recipe, &uses, &session.options.build_args)?;
    let by_target =
        uses.into_iter().into_group_map_by(|image| image.recipe().and_then(|recipe| recipe.target));
    let by_target = by_target.into_iter().sorted_by_key(|(target, _)| *target).collect_vec();
    let platforms = |uses: &[&Reference]| uses.iter().map(|image| image.platform.clone()).collect_vec();
    let orders = by_target
        .iter()
        .map(|(target, uses)| Order::new(*target, &platforms(uses), Some(file.source.line(uses[0].line))));
    let built = build_targets(session, &recipe, &orders.collect::<Result<Vec<_>, _>>()?).await?;
    let mut supplies = Supplies::new();
    for ((_, uses), built) in by_target.iter().zip(built) {
        let built = by_platform(&built, &platforms(uses))?;
        supplies.extend(uses.iter().map(|image| (image.key(), built[&image.platform].clone())));
    }
    Ok(supplies)
}

/// `uses` are those of one image.
async fn replacements(
    session: &Session<'_>,
    source: &Locked,
    dockerfile: &Dockerfile,
    uses: &[&Reference],
) -> Result<Supplies> {
    let (file, first, name) = (&source.file, uses[0], uses[0].key().name);
    let Ok(image) = first.name.parse::<ImageName>() else { return Ok(Vec::new()) };
    let uses =
        uses.iter().filter_map(|used| Some((used.key(), Arch::try_from(&used.platform).ok()?))).collect_vec();
    let arches = uses.iter().map(|&(_, arch)| arch).unique().collect_vec();
    let built = replacement::build(session, source, first.line, &image, &arches).await?;
    // A context replaces a stage of its name too, instructions and all.
    if !built.is_empty() && dockerfile.has_stage(&name) {
        let message =
            format!("{image} is used as it is after all, because a stage has its name; rename the stage");
        session.gateway.warn(&message, Some(&file.source.line(first.line))).await?;
        return Ok(Vec::new());
    }
    Ok(uses.into_iter().filter_map(|(key, arch)| Some((key, built.get(&arch)?.clone()))).collect())
}
