//! The step that has apt or dnf list what a stack needs from its distro.

use anyhow::{Result, bail};
use gpufile_model::catalog::CATALOG;
use gpufile_model::compiled::is_in_sysroot_of;
use gpufile_model::component::{Component, OfDistro};
use gpufile_model::package::{Alternatives, Dependency, PackageFile};
use gpufile_model::protocol::DistroQuery;
use gpufile_model::request_error::{Key, RequestError, Warned};
use gpufile_model::resolution::DistroFiles;
use gpufile_model::site::Site;
use itertools::{Itertools, chain};

use super::fallbacks;
use crate::fetch::Fetcher;
use crate::fs::Root;
use crate::package::{self, Listing, Solution};

pub fn list(needs: &DistroQuery, base: Root, site: &Site, fetcher: &Fetcher) -> Result<Warned<DistroFiles>> {
    let Listing { answers, passed_over } =
        package::answer(needs.family, &needs.query(), base, fetcher, site)?;
    if let Some(Err(reason)) = answers.first()
        && let Some((component, tool)) = missing_tool(needs, reason)
    {
        let mut listed = list(&without(needs, tool), base, site, fetcher)?;
        let message = format!(
            "{tool} is left out, because the base's repositories cannot provide it; to have all of {component}'s tools, \
             give `{component}` a version"
        );
        let warning = RequestError::new(component, message).on(needs.platform);
        listed.value.warnings.push(warning.clone());
        listed.warnings.push(warning);
        return Ok(listed);
    }
    let Some(answers) = answers.into_iter().collect_tuple() else {
        bail!("the package manager did not answer every question");
    };
    match files(needs, answers) {
        Ok(files) => Ok(fallbacks::passing_over(files, &passed_over, needs.platform)),
        Err(mut refusal) => {
            // What is missing may be in one of these.
            refusal.message.extend(passed_over.iter().map(|left_out| format!("\nNote that {left_out}")));
            Err(refusal.into())
        }
    }
}

fn files(
    needs: &DistroQuery,
    (dependencies, user_packages, sysroot): (Solution, Solution, Solution),
) -> Result<DistroFiles, RequestError> {
    let dependencies = granted(needs, dependencies, Key::Base, "what the components need");
    let dependencies = dependencies.map_err(|refusal| with_remedy(needs, refusal))?;
    let culprit = culprit(needs, user_packages.as_ref().err().map_or("", String::as_str));
    let mut user_packages = granted(needs, user_packages, culprit, "the recipe's packages")?;
    user_packages.retain(|file| !dependencies.contains(file));
    let sysroot = granted(needs, sysroot, Key::Base, "the headers and libraries to compile against");
    let mut sysroot = sysroot.map_err(|refusal| with_remedy(needs, refusal))?;
    sysroot.retain(|file| needs.compiled.iter().any(|&component| is_in_sysroot_of(component, &file.name)));
    let has_file =
        |wanted: &&Dependency| chain(&dependencies, &user_packages).any(|file| file.name == wanted.name);
    let provided = needs.demanded.iter().filter(|wanted| !has_file(wanted)).cloned().collect();
    Ok(DistroFiles { dependencies, user_packages, sysroot, provided, warnings: Vec::new() })
}

fn granted(
    needs: &DistroQuery,
    answer: Solution,
    key: Key,
    what: &str,
) -> Result<Vec<PackageFile>, RequestError> {
    let refusal = |reason: String| {
        RequestError::new(key.clone(), format!("{} cannot provide {what}:\n{reason}", needs.distro))
            .on(needs.platform)
    };
    let files = answer.map_err(refusal)?;
    if let Some(driver) = files.iter().find(|file| CATALOG.nvidia.drivers.matches(&file.name)) {
        return Err(refusal(format!(
            "that takes {}, part of NVIDIA's driver, which must come from the host",
            driver.name
        )));
    }
    if let Some(own) = needs.ours.iter().find(|own| files.iter().any(|file| file.name == own.name)) {
        return Err(refusal(format!("that takes another {} than the recipe's {}", own.name, own.version)));
    }
    Ok(files.into_iter().sorted_by(|left, right| left.name.cmp(&right.name)).collect())
}

fn of_distro(needs: &DistroQuery) -> impl Iterator<Item = (Component, &'static OfDistro)> {
    needs.of_distro.iter().filter_map(|&component| Some((component, component.definition().distro.as_ref()?)))
}

/// Some distros' free repositories have only part of a component.
fn missing_tool(needs: &DistroQuery, reason: &str) -> Option<(Component, &'static Alternatives)> {
    of_distro(needs).find_map(|(component, packages)| {
        let mut asked =
            packages.tools.get(needs.family).0.iter().filter(|tool| needs.dependencies.contains(tool));
        Some((component, asked.find(|tool| tool.0.iter().any(|wanted| mentions(reason, wanted)))?))
    })
}

/// The recipe's packages come first in their list, so one that the recipe names stays wanted.
fn without(needs: &DistroQuery, tool: &Alternatives) -> DistroQuery {
    let mut fewer = needs.clone();
    for requirements in [&mut fewer.dependencies, &mut fewer.user_packages] {
        if let Some(place) = requirements.iter().rposition(|wanted| wanted == tool) {
            requirements.remove(place);
        }
    }
    fewer
}

/// Blames a component that the distro was to supply, if the refusal mentions one of its packages.
fn with_remedy(needs: &DistroQuery, refusal: RequestError) -> RequestError {
    let asked = chain!(&needs.dependencies, &needs.user_packages, &needs.sysroot).collect_vec();
    for (component, OfDistro { runtime, devel, sysroot, .. }) in of_distro(needs) {
        let own = [runtime, devel, sysroot].into_iter().flat_map(|list| &list.get(needs.family).0);
        if own
            .filter(|any| asked.contains(any))
            .flat_map(|any| &any.0)
            .any(|it| mentions(&refusal.message, it))
        {
            let message = format!(
                "{refusal}\nTo compile {component} in place of the distro's, give it a version, as in \
                 `{component}: latest`; or use a base whose repositories have it"
            );
            return RequestError::new(component, message);
        }
    }
    refusal
}

/// The first of the recipe's packages that a refusal mentions.
fn culprit(needs: &DistroQuery, reason: &str) -> Key {
    let mut wanted = needs.user_packages.iter().flat_map(|requirement| &requirement.0);
    let mentioned = wanted.find(|wanted| mentions(reason, wanted));
    mentioned.map_or(Key::Packages, |wanted| Key::Package(wanted.name.clone()))
}

fn mentions(reason: &str, wanted: &Dependency) -> bool {
    let with_version = |word: &str| {
        word.strip_prefix(&wanted.name).is_some_and(|rest| {
            rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        })
    };
    reason.split_whitespace().any(|word| word == wanted.name || with_version(word))
}
