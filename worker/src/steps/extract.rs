//! Unpacks one of NVIDIA's old tar archives as `tar` would have, after the packages.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glob::Pattern;
use gpufile_model::layout::Layout;
use gpufile_model::protocol::{ExtractJob, paths};
use gpufile_model::tags::Extraction;

use crate::fetch::Fetcher;
use crate::fs::{Attributes, Kind, Member, Role, Tree, read_tar_file};
use crate::package::Manifest;

pub fn run(job: &ExtractJob, fetcher: &Fetcher, out: &Path) -> Result<()> {
    let file = fetcher.get(&job.archive.download)?;
    let mut links = job.layout.links.clone();
    links.extend(job.links.iter().map(|(link, target)| (link.into(), target.into())));
    for (name, layer) in &job.packages {
        for entry in Manifest::read(&paths::manifests(*layer), name)?.listing {
            if let Role::Symlink(target) = entry.role {
                links.insert(entry.path.into(), target.into());
            }
        }
    }
    let mut tree = Tree::new(out, &Layout { links, filters: Vec::new() })?;
    extract(&file, &job.archive.extract, &mut tree)
        .with_context(|| format!("cannot unpack {}", job.archive.download.url))?;
    Manifest { listing: tree.take_listing(), ..Manifest::default() }
        .write(paths::MANIFESTS, job.archive.name())?;
    tree.finish()
}

fn extract(archive: &Path, extractions: &[Extraction], tree: &mut Tree) -> Result<()> {
    let mut unused: Vec<_> = extractions.iter().collect();
    read_tar_file(archive, |Member { name, kind, attributes, .. }| {
        let Some(extraction) = extractions.iter().find(|extraction| selects(extraction, name)) else {
            return Ok(());
        };
        unused.retain(|other| *other != extraction);
        let place = |name: &Path| {
            Path::new(&extraction.to).join(name.iter().skip(extraction.strip).collect::<PathBuf>())
        };
        let attributes =
            Attributes { modified: attributes.modified, ..Attributes::root(attributes.access.mode & 0o777) };
        match kind {
            // Folders are made as files need them, so that those which exist keep their modes.
            Kind::Directory => Ok(()),
            _ if name.iter().count() <= extraction.strip => Ok(()),
            Kind::HardLink(original) => tree.add(&place(name), Kind::HardLink(&place(original)), attributes),
            other => tree.add(&place(name), other, attributes),
        }
    })?;
    ensure!(unused.is_empty(), "it has nothing that matches {}", unused[0].members.join(" "));
    Ok(())
}

fn selects(extraction: &Extraction, name: &Path) -> bool {
    let matches = |member: &String| {
        Pattern::new(member).is_ok_and(|pattern| name.ancestors().any(|part| pattern.matches_path(part)))
    };
    extraction.members.is_empty() || extraction.members.iter().any(matches)
}
