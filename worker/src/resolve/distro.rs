//! What a stack needs from its distro, and the step that has apt or dnf list it.

use anyhow::{Result, bail};
use gpufile_model::catalog::{CATALOG, DistroPackages, PerFamily};
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::package::InstallPurpose::{Dependencies, Sysroot, UserPackages};
use gpufile_model::package::{PackageFile, Query, Record, Relation, Requirement, Wish};
use gpufile_model::problem::{Key, Problem, Warned};
use gpufile_model::protocol::Needs;
use gpufile_model::request::Contents;
use gpufile_model::resolution::satisfaction::demands;
use gpufile_model::resolution::{DistroFiles, Stack};
use gpufile_model::resolve::Start;
use gpufile_model::site::Site;
use gpufile_model::version::Wanted;
use itertools::{Itertools, chain};

use super::fallbacks;
use crate::fetch::Fetcher;
use crate::fs::Root;
use crate::package::{Answer, Base, Listing};
use crate::{own_packages, package};

/// `ours` describes every package of the stack.
pub fn needs_of(
    contents: &Contents,
    start: &Start,
    base: &Base,
    stack: &Stack,
    ours: Vec<Record>,
) -> Result<Option<Needs>, Problem> {
    let family = base.family;
    let distro_rdma =
        contents.components.get(&Component::RdmaCore).is_some_and(|r| r.version == Wanted::Distro);
    // The distro's packages of the same names are installed over these.
    let superseded =
        own_packages::made_by_us(Component::RdmaCore, base).filter(|_| distro_rdma).collect_vec();
    let remove = stack.remove.iter().chain(superseded.iter().copied()).cloned().collect_vec();
    let kept = base.installed.iter().filter(|record| !remove.contains(&record.name));
    let present = ours.iter().chain(kept).collect_vec();
    let is_met = |wanted: &Relation| {
        present.iter().any(|record| record.satisfies(wanted, family))
            || (wanted.name.starts_with('/') && base.root.find(&wanted.name).is_some())
    };
    let unmet = |all: Vec<&Requirement>| {
        all.into_iter()
            .filter(|any| !any.0.iter().any(is_met))
            .unique_by(ToString::to_string)
            .cloned()
            .collect_vec()
    };

    let rdma = &CATALOG.distro_rdma;
    let is_devel = contents.flavor == Flavor::Devel;
    let is_rebuilt_as_devel = start.rebuild.as_ref().is_some_and(|rebuild| rebuild.flavor == Flavor::Devel);
    let compiles = !stack.builds.is_empty();
    let lists = |lists: &[(bool, &'static PerFamily<DistroPackages>)]| {
        lists.iter().filter(|(applies, _)| *applies).flat_map(|(_, list)| &list.get(family).0).collect_vec()
    };
    let mut before = lists(&[
        (is_devel && !is_rebuilt_as_devel, &CATALOG.compilers),
        (distro_rdma, &rdma.runtime),
        (distro_rdma, &rdma.tools),
        (distro_rdma && is_devel, &rdma.devel),
    ]);
    before.extend(ours.iter().flat_map(|record| &record.requires));
    let rebuilt = start.rebuild.iter().flat_map(|rebuild| rebuild.packages.iter().cloned());
    let by_name =
        rebuilt.chain(superseded.into_iter().map(Relation::any)).map(Requirement::from).collect_vec();
    if stack.setup.needs_https {
        before.extend(&CATALOG.https.get(family).0);
    }
    before.extend(&by_name);
    let mut before = unmet(before);
    let sysroot = lists(&[
        (compiles, &CATALOG.sysroot.install),
        (compiles && distro_rdma, &rdma.sysroot),
        (compiles && !distro_rdma, &CATALOG.sysroot.for_rdma_core),
    ]);

    let mut after = Vec::new();
    for wanted in contents.packages.iter().filter(|wanted| !is_met(wanted)) {
        if let Some(own) = ours.iter().find(|record| record.name == wanted.name) {
            let message = format!("the recipe's components already bring {} {}", own.name, own.version);
            return Err(Problem::new(Key::Package(wanted.name.clone()), message));
        }
        after.push(Requirement::from(wanted.clone()));
    }
    if before.is_empty() && after.is_empty() && !compiles {
        return Ok(None);
    }
    // Only the recipe's packages and the base's can need the libraries that we compile.
    let uncompiled =
        stack.own_packages().filter(|_| !after.is_empty() || !remove.is_empty()).cloned().collect();
    let wished = chain(&before, &after).flat_map(|requirement| &requirement.0).collect_vec();
    // apt lets another architecture's program stand in, which the recipe does not mean.
    let is_taken_by_foreign =
        |wanted| contents.packages.contains(wanted) && base.has_only_foreign(&wanted.name);
    let demands = demands(contents, stack, start.rebuild.as_ref());
    let demanded = demands.iter().flat_map(|demand| &demand.requirement.0);
    let demanded = demanded.filter(|wanted| wished.contains(wanted) && !is_taken_by_foreign(*wanted));
    let demanded = demanded.cloned().collect();

    // Otherwise what is installed could upgrade a package of which the recipe names the base's version.
    let is_held = |wanted: &&Relation| {
        let has_version = |record: &Record| wanted.allows(&record.version, family);
        wanted.bound.is_some()
            && base.package(&wanted.name).is_some_and(has_version)
            && !remove.contains(&wanted.name)
    };
    let held = contents.packages.iter().filter(is_held).cloned().map(Requirement::from).collect_vec();
    if !before.is_empty() {
        before.extend(held.iter().cloned());
    }
    if !after.is_empty() {
        after.extend(if before.is_empty() { held } else { before.clone() });
    }
    for wanted in chain(&mut before, &mut after).flat_map(|requirement| &mut requirement.0) {
        wanted.name = base.native_name(&wanted.name, stack.platform);
    }
    let wishes =
        [(before, Dependencies), (after, UserPackages), (sysroot.into_iter().cloned().collect(), Sysroot)]
            .map(|(requirements, purpose)| Wish { requirements, purpose });
    let ours = ours.iter().map(|record| Record { requires: Vec::new(), ..record.clone() }).collect();
    let query = Query { arch: stack.platform, ours, uncompiled, remove, wishes: wishes.into() };
    Ok(Some(Needs { family, distro: base.os.to_string(), query, demanded }))
}

pub fn list(needs: &Needs, base: Root, site: &Site, fetcher: &Fetcher) -> Result<Warned<DistroFiles>> {
    let Listing { answers, passed_over } = package::answer(needs.family, &needs.query, base, fetcher, site)?;
    if let Some(Err(reason)) = answers.first()
        && let Some(tool) = missing_tool(needs, reason)
    {
        let mut listed = list(&without(needs, tool), base, site, fetcher)?;
        let message = format!(
            "{tool} is left out, because the base's repositories cannot provide it; to have all of rdma-core's tools, \
             give `rdma-core` a version"
        );
        let warning = Problem::new(Component::RdmaCore, message).on(needs.query.arch);
        listed.value.warnings.push(warning.clone());
        listed.warnings.push(warning);
        return Ok(listed);
    }
    let Some(answers) = answers.into_iter().collect_tuple() else {
        bail!("the package manager did not answer every question");
    };
    match files(needs, answers) {
        Ok(files) => Ok(fallbacks::passing_over(files, &passed_over, needs.query.arch)),
        Err(mut refusal) => {
            // What is missing may be in one of these.
            refusal.message.extend(passed_over.iter().map(|left_out| format!("\nNote that {left_out}")));
            Err(refusal.into())
        }
    }
}

fn files(needs: &Needs, (before, after, sysroot): (Answer, Answer, Answer)) -> Result<DistroFiles, Problem> {
    let before = granted(needs, before, Key::Base, "what the components need");
    let before = before.map_err(|refusal| with_rdma_remedy(needs, refusal))?;
    let culprit = culprit(needs, after.as_ref().err().map_or("", String::as_str));
    let mut after = granted(needs, after, culprit, "the recipe's packages")?;
    after.retain(|file| !before.contains(file));
    let sysroot = granted(needs, sysroot, Key::Base, "the headers and libraries to compile against");
    let mut sysroot = sysroot.map_err(|refusal| with_rdma_remedy(needs, refusal))?;
    sysroot.retain(|file| CATALOG.sysroot.keep.matches(&file.name));
    let has_file = |wanted: &&Relation| chain(&before, &after).any(|file| file.name == wanted.name);
    let provided = needs.demanded.iter().filter(|wanted| !has_file(wanted)).cloned().collect();
    Ok(DistroFiles { before, after, sysroot, provided, warnings: Vec::new() })
}

fn granted(needs: &Needs, answer: Answer, key: Key, what: &str) -> Result<Vec<PackageFile>, Problem> {
    let refusal = |reason: String| {
        Problem::new(key.clone(), format!("{} cannot provide {what}:\n{reason}", needs.distro))
            .on(needs.query.arch)
    };
    let files = answer.map_err(refusal)?;
    if let Some(driver) = files.iter().find(|file| CATALOG.nvidia.drivers.matches(&file.name)) {
        return Err(refusal(format!(
            "that takes {}, part of NVIDIA's driver, which must come from the host",
            driver.name
        )));
    }
    if let Some(own) = needs.query.ours.iter().find(|own| files.iter().any(|file| file.name == own.name)) {
        return Err(refusal(format!("that takes another {} than the recipe's {}", own.name, own.version)));
    }
    Ok(files.into_iter().sorted_by(|left, right| left.name.cmp(&right.name)).collect())
}

/// Some distros' free repositories have only part of rdma-core.
fn missing_tool(needs: &Needs, reason: &str) -> Option<&'static Requirement> {
    let tools = CATALOG.distro_rdma.tools.get(needs.family).0.iter();
    let mut wished = tools.filter(|tool| needs.query.requirements(Dependencies).contains(tool));
    wished.find(|tool| tool.0.iter().any(|wanted| mentions(reason, wanted)))
}

/// The recipe's packages come first in their wish, so one that the recipe names stays wanted.
fn without(needs: &Needs, tool: &Requirement) -> Needs {
    let mut fewer = needs.clone();
    for Wish { requirements, .. } in &mut fewer.query.wishes {
        if let Some(place) = requirements.iter().rposition(|wanted| wanted == tool) {
            requirements.remove(place);
        }
    }
    fewer
}

fn with_rdma_remedy(needs: &Needs, refusal: Problem) -> Problem {
    let rdma = &CATALOG.distro_rdma;
    let of_rdma = [&rdma.runtime, &rdma.devel, &rdma.sysroot].map(|list| &list.get(needs.family).0);
    let is_wished =
        |wanted: &&Requirement| needs.query.wishes.iter().any(|wish| wish.requirements.contains(wanted));
    let mut wished = of_rdma.into_iter().flatten().filter(is_wished).flat_map(|wanted| &wanted.0);
    if !wished.any(|wanted| mentions(&refusal.message, wanted)) {
        return refusal;
    }
    let remedy = "To compile rdma-core in place of the distro's, give it a version, as in `rdma-core: latest`; \
        or use a base whose repositories have it";
    Problem::new(Component::RdmaCore, format!("{refusal}\n{remedy}"))
}

/// The first of the recipe's packages that a refusal mentions.
fn culprit(needs: &Needs, reason: &str) -> Key {
    let mut wanted = needs.query.requirements(UserPackages).flat_map(|requirement| &requirement.0);
    let mentioned = wanted.find(|wanted| mentions(reason, wanted));
    mentioned.map_or(Key::Packages, |wanted| Key::Package(wanted.name.clone()))
}

fn mentions(reason: &str, wanted: &Relation) -> bool {
    let with_version = |word: &str| {
        word.strip_prefix(&wanted.name).is_some_and(|rest| {
            rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        })
    };
    reason.split_whitespace().any(|word| word == wanted.name || with_version(word))
}
