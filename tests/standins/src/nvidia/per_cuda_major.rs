//! The packages of the libraries in `tables/libraries.txt`.

use super::Recipe;
use super::library::{Library, VersionCall, numbers};
use super::repository::Repository;
use crate::package::{Dependency, Ldconfig, Package};
use crate::table;

const BUILDS: &str = include_str!("../../tables/libraries.txt");
pub const DEFINITION: [&str; 2] = [include_str!("per_cuda_major.rs"), BUILDS];

pub fn recipes(repository: Repository) -> Vec<Recipe> {
    let rows = table::rows(BUILDS).filter(|[_, _, _, _, folders]| repository.is_among(folders));
    rows.flat_map(|[stem, name, version, cuda, _]| packages(stem, name, version, cuda, repository)).collect()
}

fn packages(stem: &str, name: &str, version: &str, cuda: &str, repository: Repository) -> [Recipe; 2] {
    let package = |name: String| Package::new(&name, version, "1");
    let runtime = Package { ldconfig: Ldconfig::Trigger, ..package(format!("{stem}-cuda-{cuda}")) };
    let depends = vec![Dependency::Exactly(runtime.name.clone(), runtime.full_version())];
    let development = Package { depends, ..package(format!("{stem}-{}-cuda-{cuda}", repository.dev())) };

    let [major, minor, patch] = numbers(version);
    let call = Some(VersionCall::Property("standInGetProperty", [major, minor, patch]));
    let library =
        Library { call, ..Library::new(name, &major.to_string(), version, repository.architecture) };
    let directory = format!("{}/lib{name}/{cuda}", repository.system_libraries());
    let header = format!("/usr/include/lib{name}/{cuda}/{name}.h");
    let (linked, link_directory) = (library.clone(), directory.clone());
    [
        Recipe { package: runtime, fill: Box::new(move |tree| library.add_shared(tree, &directory)) },
        Recipe {
            package: development,
            fill: Box::new(move |tree| {
                linked.add_link(tree, &link_directory)?;
                linked.add_header(tree, &header, "")
            }),
        },
    ]
}
