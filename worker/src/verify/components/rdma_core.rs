//! libibverbs finds its providers. It loads those that a file in its settings folder names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gpufile_model::checks::Check;
use gpufile_model::checks::facts::file_name;
use gpufile_model::component::Component;
use gpufile_model::version::Version;

use super::Modules;
use crate::verify::image::{Image, Object};
use crate::verify::survey::Survey;

/// Every build has it, and most clusters need it.
const MAIN_PROVIDER: &str = "mlx5";
const SAME_BUILD: &str = "take libibverbs and its providers from one build of rdma-core";

pub fn providers(survey: &Survey, _: Component, _: bool) -> Modules {
    let mut modules = Modules::default();
    let Some(library) = survey.installed("libibverbs").into_iter().next() else { return modules };
    // The libibverbs of before rdma-core has no such version, and other rules.
    let private_version = |version: &String| version.strip_prefix("IBVERBS_PRIVATE_")?.parse::<u32>().ok();
    let Some(abi) = library.binary.versions.iter().find_map(private_version) else { return modules };
    let (folder, settings) = folders(survey.image, &library);
    let configured = configured(survey.image, &settings);
    let mut report = |file: &Path, problem: String, remedy: &str| {
        modules.findings.push(Check::VerbsProvider.found(file, problem, remedy));
    };

    let mut with_other_abi = Vec::new();
    for file in survey.image.list(&folder) {
        let Some((name, its_abi)) = name_and_abi(&file) else { continue };
        if its_abi != abi {
            let problem = format!("has ABI {its_abi}, and {} loads only ABI {abi}", library.name());
            report(&file, problem, SAME_BUILD);
            with_other_abi.push(name);
        } else if !configured.contains_key(&name) {
            let problem = format!("is never loaded, because no file in {} names it", settings.display());
            report(&file, problem, &format!("write `driver {name}` to {}/{name}.driver", settings.display()));
        }
    }

    let main = &MAIN_PROVIDER.to_owned();
    let names = configured.keys().chain((!configured.contains_key(main)).then_some(main));
    for name in names.filter(|name| !with_other_abi.contains(name)) {
        // An absolute name is the start of a path.
        let file = format!("{}{name}-rdmav{abi}.so", if name.starts_with('/') { "" } else { "lib" });
        match survey.image.object(&folder.join(&file)).or_else(|| survey.loader.open(&file)) {
            Some(provider) => modules.present.push(provider),
            None => {
                let named = configured.get(name).map(|by| format!(" although {} names it", by.display()));
                let problem =
                    format!("is missing{}, so RDMA passes over its adapters", named.unwrap_or_default());
                report(
                    &folder.join(file),
                    problem,
                    "install rdma-core's providers (ibverbs-providers on Ubuntu)",
                );
            }
        }
    }
    modules
}

/// Those of the providers and of their settings, which are compiled in.
fn folders(image: &Image, library: &Object) -> (PathBuf, PathBuf) {
    let compiled_in = |pick: fn(&str) -> Option<&str>| {
        let absolute = |text: &str| pick(text).filter(|folder| folder.starts_with('/')).map(PathBuf::from);
        image.constants(&library.path, absolute).into_iter().next()
    };
    let providers = compiled_in(|text| Some(text.split_once("/lib%s-rdmav")?.0));
    let settings = compiled_in(|text| text.ends_with("/libibverbs.d").then_some(text));
    (
        providers.unwrap_or_else(|| library.folder().join("libibverbs")),
        settings.unwrap_or_else(|| "/etc/libibverbs.d".into()),
    )
}

/// Each provider's name, with the file that has it.
fn configured(image: &Image, settings: &Path) -> BTreeMap<String, PathBuf> {
    let mut names = BTreeMap::new();
    for file in image.list(settings) {
        for line in image.text(&file).lines() {
            let mut words = line.split_whitespace();
            if let (Some("driver"), Some(name)) = (words.next(), words.next()) {
                names.insert(name.to_owned(), file.clone());
            }
        }
    }
    names
}

fn name_and_abi(file: &Path) -> Option<(String, u32)> {
    let name = file_name(file);
    let (name, abi) = name.strip_prefix("lib")?.strip_suffix(".so")?.rsplit_once("-rdmav")?;
    Some((name.to_owned(), abi.parse().ok()?))
}

/// The release follows the library's own two numbers, as in `libibverbs.so.1.14.56.1`.
pub fn version(survey: &Survey, libibverbs: &Object) -> Option<Version> {
    let name = survey.full_name(libibverbs)?;
    let release = name.split_once(".so.")?.1.splitn(3, '.').nth(2)?.parse::<Version>().ok();
    release.filter(|release| release.parts().len() > 1)
}
