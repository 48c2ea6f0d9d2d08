//! `tags`, and `show` for a tag.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write, stdout};
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::flavor::Flavor;
use gpufile_model::package::{Dependency, NvidiaRepository, Operator, PackageVersion};
use gpufile_model::request_error::listed;
use gpufile_model::resolution::ENTRYPOINT;
use gpufile_model::tags;
use gpufile_model::tags::{LooseFile, Rebuild, nvidia_cuda_platform, nvidia_cuda_tag};
use gpufile_model::version::Version;
use gpufile_oci::ImageName;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::table::table;

pub fn list(pattern: Option<&str>) -> Result<()> {
    let written = pattern.unwrap_or_default();
    let pattern = written.rsplit_once(':').map_or(written, |(_, tag)| tag);
    let glob = pattern.contains(['*', '?', '[']).then(|| glob::Pattern::new(pattern)).transpose();
    let glob = glob.with_context(|| format!("`{pattern}` is not a pattern"))?;
    let matches = |tag: &str| glob.as_ref().map_or_else(|| tag.contains(pattern), |glob| glob.matches(tag));
    let rows = tags::all().into_iter().map(|(tag, platforms)| (tag.to_string(), platforms));
    let rows = rows.filter(|(tag, _)| matches(tag)).collect_vec();
    let width = rows.iter().map(|(tag, _)| tag.len()).max().with_context(|| {
        format!("no tag matches `{written}`; give part of one, or a pattern such as '11.8*-devel-ubuntu*'")
    })?;
    let mut out = BufWriter::new(stdout().lock());
    for (tag, platforms) in rows {
        writeln!(out, "{tag:width$}  {}", platforms.iter().join(","))?;
    }
    Ok(out.flush()?)
}

/// The image that an argument means, unless it is a file or was probably meant as one.
pub fn named_by(argument: &Path) -> Option<ImageName> {
    let text = argument.to_str().filter(|_| !argument.is_file())?;
    let release = text.split('-').next()?;
    let is_tag = text == "latest" || release.parse::<Version>().is_ok() || text.contains(':');
    let is_build_file = [".yaml", ".yml", "Dockerfile"].iter().any(|end| text.ends_with(end));
    image(text).ok().filter(|image| !is_build_file && (is_tag || image.to_string() == text))
}

/// A tag, with or without its repository.
pub fn image(text: &str) -> Result<ImageName> {
    let whole = if text.contains(['/', ':']) { text.to_owned() } else { format!("nvidia/cuda:{text}") };
    let image: ImageName = whole.parse().map_err(Error::msg)?;
    ensure!(
        nvidia_cuda_tag(&image).is_some(),
        "`{text}` is not a tag of `nvidia/cuda`; `gpufile tags` lists them"
    );
    Ok(image)
}

/// The platform of the image's repository if it has only one, else this machine's.
pub fn default_platform(image: &ImageName) -> Arch {
    nvidia_cuda_platform(image).unwrap_or(Arch::native())
}

pub fn rebuild(image: &ImageName, arch: Arch) -> Result<Rebuild> {
    let pinned = || format!("`{image}` cannot be rebuilt, because no rebuild has that digest; leave it out");
    tags::rebuild(image, arch).with_context(pinned)?.map_err(Error::msg)
}

pub fn show(image: &ImageName, platforms: &[Arch], json: bool) -> Result<()> {
    ensure!(platforms.len() < 2, "a tag differs by platform; give one, not {}", listed(platforms));
    let platform = platforms.first().copied().unwrap_or_else(|| default_platform(image));
    let rebuild = rebuild(image, platform)?;
    let shown = Shown::new(&rebuild, platform);
    let text = if json { serde_json::to_string_pretty(&shown)? } else { shown.table() };
    Ok(writeln!(stdout(), "{text}")?)
}

pub fn pinned_version(package: &Dependency) -> Option<&PackageVersion> {
    package.limit(Operator::Exactly)
}

/// The output is a promise to scripts, so it does not follow changes to [`Rebuild`] by itself.
#[derive(Serialize)]
struct Shown<'a> {
    tag: &'a str,
    platform: Arch,
    base: &'a ImageName,
    flavor: Flavor,
    cuda: &'a Version,
    env: &'a IndexMap<String, String>,
    labels: &'a BTreeMap<String, String>,
    packages: Vec<ShownPackage<'a>>,
    repositories: &'a [NvidiaRepository],
    downloads: &'a [LooseFile],
    loader_paths: &'a BTreeMap<String, Vec<String>>,
    links: &'a BTreeMap<String, String>,
    entrypoint: bool,
}

#[derive(Serialize)]
struct ShownPackage<'a> {
    name: &'a str,
    version: Option<&'a PackageVersion>,
}

impl<'a> Shown<'a> {
    fn new(rebuild: &'a Rebuild, platform: Arch) -> Self {
        let package =
            |package: &'a Dependency| ShownPackage { name: &package.name, version: pinned_version(package) };
        Self {
            tag: &rebuild.tag,
            platform,
            base: &rebuild.base,
            flavor: rebuild.flavor,
            cuda: &rebuild.cuda,
            env: &rebuild.env,
            labels: &rebuild.labels,
            packages: rebuild.packages.iter().map(package).collect(),
            repositories: &rebuild.repositories,
            downloads: &rebuild.downloads,
            loader_paths: &rebuild.loader_paths,
            links: &rebuild.links,
            entrypoint: rebuild.entrypoint,
        }
    }

    fn table(&self) -> String {
        let mut rows = vec![
            ("tag", self.tag.to_owned()),
            ("platform", self.platform.to_string()),
            ("base", self.base.to_string()),
            ("flavor", self.flavor.to_string()),
            ("cuda", self.cuda.to_string()),
        ];
        rows.extend(self.repositories.iter().map(|repository| ("repository", repository.url.clone())));
        rows.extend(self.packages.iter().map(|ShownPackage { name, version }| {
            ("package", version.map_or_else(|| name.to_string(), |version| format!("{name}={version}")))
        }));
        rows.extend(self.downloads.iter().map(|file| ("download", file.url.clone())));
        rows.extend(self.loader_paths.values().flatten().map(|folder| ("loader", folder.clone())));
        rows.extend(self.links.iter().map(|(link, target)| ("link", format!("{link} -> {target}"))));
        rows.extend(self.env.iter().map(|(name, value)| ("env", format!("{name}={value}"))));
        rows.extend(self.labels.iter().map(|(name, value)| ("label", format!("{name}={value}"))));
        rows.extend(self.entrypoint.then(|| ("entrypoint", ENTRYPOINT.to_owned())));
        table(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_file_is_not_taken_for_a_tag() {
        let named = |argument: &str| named_by(Path::new(argument)).map(|image| image.to_string());
        for tag in ["11.8.0-devel-ubi8", "nvidia/cuda:11.8.0-devel-ubi8"] {
            assert_eq!(named(tag).unwrap(), "nvidia/cuda:11.8.0-devel-ubi8");
        }
        assert!(named("latest").is_some() && named("nvidia/cuda").is_some());
        for file in ["gpufile.yaml", "recipe", "11.8-devel.yaml", "11-a.Dockerfile", "a/b", "ubuntu:22.04"] {
            assert_eq!(named(file), None, "{file}");
        }
    }
}
