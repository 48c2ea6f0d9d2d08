//! Applies the catalog's rules to one tag on one platform.

use super::catalog::{CATALOG, Rule};
use super::coverage::Origin;
use super::rebuild::{Extraction, LooseFile, Rebuild};
use super::values::Values;
use crate::package::{Dependency, Family, NvidiaRepository};

/// Marks an image as ours, and names the tag that it stands in for.
const REBUILD_LABEL: &str = "io.gpufile.rebuild-of";
const DOWNLOADS: &str = "https://developer.download.nvidia.com/compute/";
/// All that it does is add the distro's own repository.
const KEYRING: &str = "cuda-keyring";

/// An error is a mistake in the catalog.
pub fn assemble(origin: &Origin) -> Result<Rebuild, String> {
    let (pattern, source) = match origin {
        Origin::Recorded(image) => (image, image),
        Origin::ConvertedFromRpm { pattern, fallback_distro } => (pattern, fallback_distro),
    };
    let values = Values::of(source);
    let rules = CATALOG.rules.iter().filter(|line| {
        let image = if matches!(line.item, Rule::Repository { .. }) { source } else { pattern };
        line.guard.admits(image, &|name| values.is_set(name))
    });
    let rules: Vec<_> = rules.map(|line| &line.item).collect();
    let base = rules.iter().find_map(|rule| if let Rule::From(image) = rule { Some(image) } else { None });
    let tag = &pattern.tag;
    let mut rebuild = Rebuild {
        tag: tag.to_string(),
        base: base.ok_or("its distro has no `from` line")?.parse()?,
        flavor: tag.flavor,
        cuda: values.get("cuda")?.parse()?,
        env: Default::default(),
        labels: [(REBUILD_LABEL.to_owned(), format!("nvidia/cuda:{tag}"))].into(),
        packages: Vec::new(),
        repositories: Vec::new(),
        downloads: Vec::new(),
        loader_paths: Default::default(),
        links: Default::default(),
        entrypoint: false,
    };
    for rule in rules {
        apply(rule, &values, &mut rebuild)?;
    }
    if tag.family() == Family::Deb && source.tag.family() == Family::Rpm {
        // apt cannot read the lender's repository.
        rebuild.repositories.clear();
        rebuild.packages.retain(|package| package.name != KEYRING);
    }
    Ok(rebuild)
}

fn apply(rule: &Rule, values: &Values, rebuild: &mut Rebuild) -> Result<(), String> {
    let fill = |text: &str| values.fill(text);
    let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect();
    match rule {
        Rule::From(_) => {}
        Rule::Env(name, value) => rebuild.env.extend([(name.to_string(), fill(value)?)]),
        Rule::Label(name, value) => rebuild.labels.extend([(name.to_string(), fill(value)?)]),
        Rule::Repository { path, key, file } => rebuild.repositories.push(NvidiaRepository {
            url: format!("{DOWNLOADS}{}", fill(path)?),
            key: fill(key)?,
            file: fill(file)?,
        }),
        Rule::Package { name, version } => {
            let name = fill(name)?;
            rebuild.packages.retain(|earlier| earlier.name != name);
            rebuild.packages.push(match version {
                Some(version) => Dependency::exactly(name, fill(version)?.as_str().into()),
                None => Dependency::any(name),
            });
        }
        Rule::Download(path) => {
            loose_file(rebuild, &fill(path)?)?;
        }
        Rule::Unpack { path, to, strip, members } => {
            let extraction = Extraction { to: to.to_string(), strip: *strip, members: owned(members) };
            loose_file(rebuild, &fill(path)?)?.extract.get_or_insert_default().push(extraction);
        }
        Rule::Loader { file, folders } => rebuild.loader_paths.extend([(file.to_string(), owned(folders))]),
        Rule::Link { link, target } => rebuild.links.extend([(link.to_string(), fill(target)?)]),
        Rule::Entrypoint => rebuild.entrypoint = true,
    }
    Ok(())
}

/// A file is fetched once, however many rules use it.
fn loose_file<'a>(rebuild: &'a mut Rebuild, path: &str) -> Result<&'a mut LooseFile, String> {
    let url = format!("{DOWNLOADS}{path}");
    if let Some(index) = rebuild.downloads.iter().position(|file| file.url == url) {
        return Ok(&mut rebuild.downloads[index]);
    }
    let sha256 = CATALOG.checksums.get(path).ok_or_else(|| format!("{path} has no `sha256` line"))?;
    let index = rebuild.downloads.len();
    rebuild.downloads.push(LooseFile { url, sha256: *sha256, extract: None });
    Ok(&mut rebuild.downloads[index])
}
