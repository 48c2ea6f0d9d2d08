//! Unpacks one of NVIDIA's old tar archives as `tar` would have, after the packages.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use serde::{Deserialize, Serialize};
use tar::EntryType;

use super::paths;
use crate::distro::Receipt;
use crate::fetch::Fetcher;
use crate::resolve::Archive;
use crate::tags::Extraction;
use crate::tree::{Attributes, Kind, Layout, Role, Tree, decompress};

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub archive: Archive,
    pub layout: Layout,
    /// The links that registration will make.
    pub links: BTreeMap<String, String>,
    /// The packages whose links it may write through, and the numbers of their layers.
    pub packages: Vec<(String, usize)>,
}

impl Job {
    pub fn run(&self, fetcher: &Fetcher, out: &Path) -> Result<()> {
        let file = fetcher.get(&self.archive.download)?;
        let mut links = self.layout.links.clone();
        links.extend(self.links.iter().map(|(link, target)| (link.into(), target.into())));
        for (name, layer) in &self.packages {
            for entry in Receipt::read(&paths::receipts(*layer), name)?.listing {
                if let Role::Symlink(target) = entry.role {
                    links.insert(entry.path.into(), target.into());
                }
            }
        }
        let mut tree = Tree::new(out, &Layout { links, filters: Vec::new() })?;
        extract(&file, &self.archive.extract, &mut tree)
            .with_context(|| format!("cannot unpack {}", self.archive.download.url))?;
        Receipt { listing: tree.take_listing(), ..Receipt::default() }
            .write(paths::RECEIPTS, self.archive.name())?;
        tree.finish()
    }
}

fn extract(archive: &Path, extractions: &[Extraction], tree: &mut Tree) -> Result<()> {
    let mut unused: Vec<_> = extractions.iter().collect();
    for entry in tar::Archive::new(decompress(BufReader::new(File::open(archive)?))?).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        let Some(extraction) = extractions.iter().find(|extraction| selects(extraction, &name)) else {
            continue;
        };
        unused.retain(|other| *other != extraction);
        let place = |name: &Path| {
            Path::new(&extraction.to).join(name.iter().skip(extraction.strip).collect::<PathBuf>())
        };
        let header = entry.header();
        let attributes = Attributes { modified: header.mtime()?, ..Attributes::root(header.mode()? & 0o777) };
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match header.entry_type() {
            // Folders are made as files need them, so that those which exist keep their modes.
            EntryType::Directory | EntryType::XGlobalHeader => {}
            _ if name.iter().count() <= extraction.strip => {}
            EntryType::Symlink => tree.add(&place(&name), Kind::Symlink(&target), attributes)?,
            EntryType::Link => tree.add(&place(&name), Kind::HardLink(&place(&target)), attributes)?,
            EntryType::Regular => tree.add(&place(&name), Kind::File(&mut entry), attributes)?,
            other => {
                bail!("{} is a special file ({other:?}), which is not allowed in a layer", name.display())
            }
        }
    }
    ensure!(unused.is_empty(), "it has nothing that matches {}", unused[0].members.join(" "));
    Ok(())
}

fn selects(extraction: &Extraction, name: &Path) -> bool {
    let matches = |member: &String| {
        Pattern::new(member).is_ok_and(|pattern| name.ancestors().any(|part| pattern.matches_path(part)))
    };
    extraction.members.is_empty() || extraction.members.iter().any(matches)
}
