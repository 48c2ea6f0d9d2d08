//! The files in `docs/` that are made from the definitions.

use std::path::Path;
use std::{env, fs};

use itertools::Itertools;

use crate::component::{Component, Definition};
use crate::package::Family;
use crate::recipe::schema;

const REGENERATE: &str = "GPUFILE_REGENERATE";

fn assert_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name);
    if env::var_os(REGENERATE).is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == text,
        "docs/{name} is stale; run `{REGENERATE}=1 cargo test --package gpufile-model generated`"
    );
}

fn quoted<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("`{}`", item.to_string())).unique().join(", ")
}

fn section(component: Component) -> String {
    let Definition { summary, requires, uses, variable, label, nvidia, source, distro, .. } =
        component.definition();
    let mut rows = vec![
        ("Options".to_owned(), quoted(component.options())),
        ("Implies".into(), quoted(requires.iter().map(|(other, wanted)| format!("{other}: {wanted}")))),
        ("Compiled against, if the image has it".into(), quoted(uses)),
        ("Variable".into(), quoted(variable)),
        ("Label".into(), quoted(label)),
    ];
    for family in [Family::Deb, Family::Rpm] {
        if let Some(library) = nvidia {
            let names = library.packages.values().flat_map(|names| [&names.runtime, &names.devel]);
            rows.push((format!("NVIDIA's {family}s"), quoted(names.map(|name| name.get(family)))));
        }
        if let Some(source) = source {
            let names = source.packages.get(family).iter().map(|package| &package.name);
            rows.push((format!("Its {family}s"), quoted(names)));
        }
        if let Some(distro) = distro {
            let all =
                [&distro.runtime, &distro.tools, &distro.devel].into_iter().flat_map(|it| &it.get(family).0);
            rows.push((format!("The {family}s of `distro`"), quoted(all)));
        }
    }
    if let Some(source) = source {
        rows.push(("Licence".into(), source.license.clone()));
        rows.push(("Versions with a known checksum".into(), source.checksums.keys().join(", ")));
    }
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    let list = rows.map(|(name, value)| format!("- {name}: {value}\n")).join("");
    format!("\n## {component}\n\n{summary}\n\n{list}")
}

#[test]
fn the_reference_page_is_current() {
    let head = "# Components\n\n\
        This page is generated from `components/`. [Recipes](recipes.md#keys) explains the options. In a package's name,\n\
        `{major}` is the component's major version and `{cuda}` is CUDA's.\n";
    assert_current("components.md", &(head.to_owned() + &Component::iter().map(section).join("")));
}

#[test]
fn the_schema_is_current() {
    assert_current("recipe.schema.json", &schema());
}
