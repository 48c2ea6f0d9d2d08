//! What a lock must meet beyond its types. It may have been edited or merged, and planning trusts it.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Entry, Lock};
use crate::layout::Layout;
use crate::limits::{TooMany, at_most};
use crate::package::{FileContents, ImageFile, PackageFile, plain};
use crate::resolution::Stack;

const MAX_BUILDS: usize = 1000;
const MAX_ENTRIES: usize = 2000;
/// Of builders, and of one build.
const MAX_PLATFORMS: usize = 16;
/// Of one build.
const MAX_ARGUMENTS: usize = 100;
/// Of one entry, in which each is a layer.
const MAX_ARCHIVES: usize = 16;

impl Lock {
    pub(super) fn check_limits(&self) -> Result<(), TooMany> {
        at_most(MAX_BUILDS, self.builds.len(), "builds")?;
        at_most(MAX_ENTRIES, self.entries.len(), "entries")?;
        at_most(MAX_PLATFORMS, self.builders.len(), "builders")?;
        for build in &self.builds {
            at_most(MAX_PLATFORMS, build.platforms.len(), "platforms in one build")?;
            at_most(MAX_ARGUMENTS, build.args.len(), "arguments in one build")?;
        }
        let mut stacks = self.entries.iter().flat_map(Entry::all_pins).flat_map(|pins| &pins.stack);
        stacks.try_for_each(|stack| at_most(MAX_ARCHIVES, stack.archives.len(), "archives in one entry"))
    }

    pub(super) fn check_soundness(&self) -> Result<(), String> {
        let mut seen = HashMap::new();
        for entry in &self.entries {
            let is_contradicted = seen.insert(entry.request.key(), entry).is_some_and(|twin| twin != entry);
            let checked = require(!is_contradicted, "there are two, and they differ").and(check_entry(entry));
            let request = &entry.request;
            checked
                .map_err(|why| format!("in the entry for {} on {}, {why}", request.base, request.platform))?;
        }
        for (builder, toolchain) in &self.toolchains {
            require(toolchain.platform == *builder, "a compiler is listed under another platform")?;
            check_layout(&toolchain.layout)?;
            toolchain.files.iter().try_for_each(check_package)?;
        }
        Ok(())
    }
}

fn check_entry(entry: &Entry) -> Result<(), String> {
    for pins in entry.all_pins() {
        require(pins.base.digest.is_some(), "the base has no digest")?;
        let distro = [&pins.distro.before, &pins.distro.after, &pins.distro.sysroot];
        distro.into_iter().flatten().try_for_each(check_package)?;
        let Some(stack) = &pins.stack else { continue };
        check_components(stack)?;
        check_names(stack)?;
        check_paths(stack)?;
    }
    Ok(())
}

fn check_components(stack: &Stack) -> Result<(), String> {
    let compiled = stack.builds.iter().map(|build| build.component);
    let made = compiled.chain(stack.prebuilt.iter().map(|release| release.component)).collect_vec();
    require(made.iter().all_unique(), "a component is there twice")?;
    made.iter().try_for_each(|component| {
        require(component.build_script().is_some(), &format!("{component} comes only from NVIDIA"))?;
        require(stack.versions.contains_key(component), &format!("{component} has no version"))
    })
}

fn check_names(stack: &Stack) -> Result<(), String> {
    let headers = stack.builds.iter().flat_map(|build| &build.cuda).flat_map(|cuda| &cuda.files);
    stack.vendor.iter().map(|package| &package.file).chain(headers).try_for_each(check_package)?;
    let borrowed = stack.vendor.iter().flat_map(|package| &package.borrowed);
    borrowed
        .chain(stack.prebuilt.iter().flat_map(|release| &release.packages))
        .try_for_each(plain::record)?;
    stack.own_packages().chain(&stack.remove).try_for_each(|name| plain::word(name))
}

fn check_paths(stack: &Stack) -> Result<(), String> {
    check_layout(&stack.layout)?;
    stack.repairs.iter().chain(&stack.setup.files).try_for_each(check_file)?;
    let folders = stack.archives.iter().flat_map(|archive| &archive.extract).map(|extraction| &extraction.to);
    folders.chain(stack.setup.links.keys()).try_for_each(|path| plain::image_path(path))
}

fn check_package(package: &PackageFile) -> Result<(), String> {
    plain::word(&package.name).and(plain::word(package.version.as_str()))
}

fn check_layout(layout: &Layout) -> Result<(), String> {
    let mut paths = layout.links.iter().flat_map(|(link, target)| [link, target]);
    paths.try_for_each(|path| plain::image_path(&path.to_string_lossy()))
}

fn check_file(file: &ImageFile) -> Result<(), String> {
    plain::image_path(&file.path)?;
    let is_readable = file.contents == FileContents::Withheld || file.bytes().is_ok();
    require(is_readable && file.mode <= 0o777, &format!("{} has impossible contents or mode", file.path))
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
