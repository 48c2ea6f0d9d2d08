//! `init`, which writes a first recipe.

use std::fs::File;
use std::io::{ErrorKind, Write, stdout};

use anyhow::{Context, Result, bail};
use gpufile_model::arch::Arch;
use gpufile_model::component::{Component, Library};
use gpufile_model::dockerfile::RECIPE_FILE;
use gpufile_model::tags::Rebuild;
use gpufile_model::version::Version;

use crate::tag_commands;
use crate::tag_commands::pinned_version;

const HEAD: &str = "\
# syntax=gpufile
# Build it with: docker buildx build -f gpufile.yaml -t NAME .
";

const STARTER: &str = concat!("\n", include_str!("starter-stack.yaml"));
const TAIL: &str = concat!("\n", include_str!("starter-options.yaml"));

#[derive(clap::Args)]
pub struct InitArgs {
    /// An `nvidia/cuda` tag whose contents the recipe should have
    tag: Option<String>,
    /// The platform whose versions to take from the tag [default: this machine's]
    #[arg(long, requires = "tag")]
    platform: Option<Arch>,
}

impl InitArgs {
    pub fn run(&self) -> Result<()> {
        let recipe = self.recipe()?;
        let file = File::create_new(RECIPE_FILE);
        if file.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
            bail!("{RECIPE_FILE} already exists; move it away, or run this in another folder");
        }
        file.and_then(|mut file| file.write_all(recipe.as_bytes()))
            .with_context(|| format!("cannot write {RECIPE_FILE}"))?;
        Ok(writeln!(stdout(), "wrote {RECIPE_FILE}")?)
    }

    fn recipe(&self) -> Result<String> {
        let Some(tag) = &self.tag else { return Ok([HEAD, STARTER, TAIL].concat()) };
        let image = tag_commands::image(tag)?;
        let platform = self.platform.unwrap_or_else(|| tag_commands::default_platform(&image));
        let rebuild = tag_commands::rebuild(&image, platform)?;
        let stack = if fits_components(&rebuild) { as_components(&rebuild) } else { as_base(&rebuild) };
        Ok(format!("{HEAD}\n{stack}\n# Versions must agree across these.\nplatforms: [{platform}]\n{TAIL}"))
    }
}

/// Components come from the distro's own CUDA repository, and only some of it.
fn fits_components(rebuild: &Rebuild) -> bool {
    let is_cuda = |url: &str| url.contains("/compute/cuda/");
    rebuild.cuda.major() >= 10
        && rebuild.downloads.is_empty()
        && rebuild.repositories.iter().all(|repository| is_cuda(&repository.url))
        && version_of(rebuild, "tensorrt").is_none()
}

fn as_components(rebuild: &Rebuild) -> String {
    let Rebuild { tag, base, flavor, cuda, .. } = rebuild;
    let line = |(component, library): (Component, &Library)| {
        let version = library.prefixes.iter().find_map(|prefix| version_of(rebuild, prefix))?;
        Some(format!("{component}: {version}\n"))
    };
    let libraries: String = Component::libraries().filter_map(line).collect();
    format!(
        "# The distro and versions of nvidia/cuda:{tag}.\n\
         # For its variables and entrypoint too, make that tag the base.\n\
         base: {base}\n\
         # base, runtime, or devel for compilers and headers.\n\
         flavor: {flavor}\n\n\
         # A version, the start of one, or `latest`.\n\
         cuda: {cuda}\n{libraries}"
    )
}

fn as_base(Rebuild { tag, flavor, .. }: &Rebuild) -> String {
    format!(
        "# This tag holds files that no component stands for, so it is the base.\n\
         # If the registry no longer has it, it is rebuilt from NVIDIA's packages.\n\
         base: nvidia/cuda:{tag}\n\
         flavor: {flavor}\n"
    )
}

fn version_of(rebuild: &Rebuild, name_prefix: &str) -> Option<Version> {
    pinned_version(rebuild.packages.iter().find(|package| package.name.starts_with(name_prefix))?)?.upstream()
}

#[cfg(test)]
mod tests {
    use gpufile_model::recipe::Recipe;
    use serde_json::{Value, json};

    use super::*;

    /// Read as `show` would, with the commented-out settings left off.
    fn request(tag: Option<&str>) -> Value {
        let text = InitArgs { tag: tag.map(Into::into), platform: Some(Arch::Amd64) }.recipe().unwrap();
        let (request, _) =
            Recipe::parse(text.as_bytes()).unwrap().request(None, &Default::default()).unwrap();
        serde_json::to_value(request).unwrap()
    }

    #[test]
    fn the_starter_is_a_valid_recipe() {
        assert_eq!(request(None)["components"]["cuda"]["version"], "12.4");
    }

    #[test]
    fn a_tag_becomes_its_distro_and_versions() {
        let request = request(Some("11.8.0-cudnn8-devel-ubuntu20.04"));
        assert_eq!((&request["base"], &request["flavor"]), (&json!("ubuntu:20.04"), &json!("devel")));
        let version = |name: &str| request["components"][name]["version"].clone();
        assert_eq!(["cuda", "cudnn", "nccl"].map(version), ["11.8.0", "8.9.6.50", "2.16.2"]);
    }

    #[test]
    fn a_tag_with_other_sources_stays_the_base() {
        for tag in ["10.0-cudnn7-devel-centos7", "10.0-runtime-centos7", "8.0-devel-centos6"] {
            let request = request(Some(tag));
            assert_eq!(request["base"], format!("nvidia/cuda:{tag}"));
            assert_eq!(request["components"], json!({}));
        }
    }
}
