//! The packages that we make of a component, whoever compiled their files.

use crate::component::{Component, OwnPackage};
use crate::package::{Dependency, Family, PackageMetadata};
use crate::toolkit;
use crate::version::Version;

pub fn all(component: Component, family: Family) -> &'static [OwnPackage] {
    component.source().packages.get(family)
}

/// What a package database will say about each of the `shipped` packages.
pub fn records(
    component: Component,
    version: &Version,
    shipped: &[String],
    cuda: Option<&Version>,
    family: Family,
) -> Vec<PackageMetadata> {
    let version = family.own_version(version);
    let at_our_version = |name: &String| Dependency::exactly(name, version.clone());
    let record = |package: &OwnPackage| {
        let needs = package.needs.iter();
        let needs = needs
            .map(|name| if shipped.contains(name) { at_our_version(name) } else { Dependency::any(name) });
        let runtime = cuda.filter(|_| package.cuda);
        let runtime = runtime.map(|cuda| Dependency::any(format!("cuda-cudart-{}", toolkit::suffix(cuda))));
        PackageMetadata {
            name: package.name.clone(),
            version: version.clone(),
            requires: needs.chain(runtime).map(Into::into).collect(),
            provides: package.replaces.iter().map(at_our_version).collect(),
        }
    };
    all(component, family).iter().filter(|package| shipped.contains(&package.name)).map(record).collect()
}

/// The packages, besides those of our own names, that cannot stay in an image which gets our build.
pub fn displaced<'a>(component: Component, family: Family) -> impl Iterator<Item = &'a String> {
    let replaced = all(component, family).iter().flat_map(|package| &package.replaces);
    replaced.chain(component.source().tied.get(family))
}
