//! Writes the one script that has to run as the target, from the manifests of all layers.

mod conflicts;
mod links;
mod shadowed;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use gpufile_model::nvidia::library;
use gpufile_model::package::{FileContents, ImageFile, file_name};
use gpufile_model::protocol::{RegisterJob, normalize, paths};
use gpufile_model::shell::Script;

use self::conflicts::LayerConflicts;
use self::links::Links;
use self::shadowed::ShadowedFiles;
use crate::fs::Root;
use crate::package::{Manifest, Registration};
use crate::{holds, package};

/// `below` is what the layers are stacked on.
pub fn run(job: &RegisterJob, below: &Path, out: &Path) -> Result<()> {
    let mut conflicts = LayerConflicts::new(below, job.family);
    let mut shadowed = ShadowedFiles::new(Root(below), job.family, out)?;
    let mut links = job.setup.links.clone();
    let mut toolkit = Links::new(Root(below), job.cuda.as_ref());
    let mut registrations = Vec::new();
    for (number, (name, layer)) in job.packages.iter().chain(&job.archives).enumerate() {
        let mut manifest = Manifest::read(&paths::manifests(*layer), name)?;
        conflicts.add(name, *layer, &mut manifest)?;
        toolkit.add(&manifest);
        links.extend(manifest.listing.iter().filter_map(|entry| library::plain_header(&entry.path)));
        if number < job.packages.len() {
            shadowed.add(name, &mut manifest)?;
            let metadata_package = file_name(name, job.family);
            fs::copy(
                Path::new(&paths::manifests(*layer)).join(&metadata_package),
                out.join(&metadata_package),
            )?;
            let metadata_package = format!("{}/{metadata_package}", paths::IN_IMAGE_FILES);
            registrations.push(Registration { name: name.clone(), metadata_package, manifest });
        }
    }
    let files = [job.setup.files.clone(), toolkit.loader_settings()].concat();
    let mut update_cache = Script::new();
    update_cache.code("ldconfig");
    let parts = [
        conflicts.restore_directories(),
        shadowed.finish()?,
        toolkit.make_way(),
        if registrations.is_empty() { Script::new() } else { package::register(job.family, &registrations) },
        finish(&links, &files, out)?,
        holds::write(&job.holds, Root(below), job.family, out)?,
        toolkit.take_back(),
        update_cache,
    ];
    let script = parts.map(|part| part.to_string()).concat();
    Ok(fs::write(out.join(paths::REGISTER_SCRIPT), normalize::script(script))?)
}

/// Adds what the packages have not.
fn finish(links: &BTreeMap<String, String>, files: &[ImageFile], out: &Path) -> Result<Script> {
    let mut script = Script::new();
    for (link, target) in links {
        script.run_then(["test", "-e", link], "||").run(["ln", "-sfn", "--", target, link]);
    }
    for (number, file) in files.iter().enumerate() {
        if matches!(file.contents, FileContents::Appended(_)) {
            continue;
        }
        fs::write(out.join(number.to_string()), file.bytes()?)?;
        let source = format!("{}/{number}", paths::IN_IMAGE_FILES);
        script.run_then(["test", "-e", &file.path], "||").run(file.install_command(&source));
    }
    Ok(script)
}
