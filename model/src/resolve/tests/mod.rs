//! Resolving against an index in memory.

mod consensus;
mod libraries;
mod made_up;
mod messages;
mod releases;

use std::collections::BTreeMap;

use gpufile_oci::Digest;

use super::start::BaseState;
use super::{choice, closure};
use crate::arch::Arch;
use crate::component::Component;
use crate::download::Download;
use crate::nvidia::repository::Repository;
use crate::package::{Family, IndexEntry, PackageMetadata};
use crate::recipe::Recipe;
use crate::request::Requirements;

const ARCH: Arch = Arch::Amd64;

struct Index(BTreeMap<Arch, Repository>);

#[derive(Debug)]
struct Outcome {
    /// `NAME VERSION` of each, in the order of installation.
    packages: Vec<String>,
    warnings: Vec<String>,
}

/// `NAME VERSION DEPENDENCIES`
fn record(line: &str) -> PackageMetadata {
    let mut words = line.trim().splitn(3, ' ');
    let (name, version) = (words.next().unwrap().into(), words.next().unwrap().into());
    let requires = words.flat_map(|all| all.split(',')).map(|one| one.parse().unwrap()).collect();
    PackageMetadata { name, version, requires, provides: Vec::new() }
}

fn requirements(recipe: &str) -> Requirements {
    let recipe = Recipe::parse(format!("base: a\n{recipe}").as_bytes()).unwrap();
    recipe.request(None, &BTreeMap::new()).unwrap().0.requirements
}

impl Index {
    /// A line that starts with `!` stands for a malformed entry.
    fn new(family: Family, lines: &str) -> Self {
        let available = |line: &str| {
            let download = if line.starts_with('!') {
                Err("torn".into())
            } else {
                Ok(Download::new("", Digest::of(""), None))
            };
            IndexEntry {
                record: record(line.trim_start_matches('!')),
                download,
                converted_from_rpm: false,
                signed_by: None,
            }
        };
        let mut repository = Repository::new(family);
        repository.extend(lines.trim().lines().map(available).collect());
        Self([(ARCH, repository)].into())
    }

    fn of_debs(lines: &str) -> Self {
        Self::new(Family::Deb, lines)
    }

    fn resolve(&self, recipe: &str) -> Result<Outcome, String> {
        self.resolve_onto(recipe, &[], None)
    }

    fn resolve_onto(
        &self,
        recipe: &str,
        installed: &[&str],
        base_cuda: Option<&str>,
    ) -> Result<Outcome, String> {
        let requirements = requirements(recipe);
        let holds =
            base_cuda.into_iter().map(|version| (Component::CUDA, version.parse().unwrap())).collect();
        let installed: Vec<_> = installed.iter().copied().map(record).collect();
        let is_series = base_cuda.is_some_and(|cuda| cuda.split('.').count() == 2);
        let runtime = is_series.then(|| installed[0].version.clone());
        let base_states = BTreeMap::from([(ARCH, BaseState { holds, rebuild: None, runtime })]);
        let outcome = choice::choose(&requirements, &base_states, &self.0).and_then(|choice| {
            let roots = choice::roots(&requirements, &base_states[&ARCH], &installed, &choice, ARCH)?;
            let closed = closure::close(&roots, &choice.releases[&ARCH], &installed)?;
            let warnings = choice.libraries.values().flat_map(|library| &library.warning);
            Ok(Outcome {
                packages: closed
                    .iter()
                    .map(|(_, record)| format!("{} {}", record.name, record.version))
                    .collect(),
                warnings: warnings.map(ToString::to_string).collect(),
            })
        });
        outcome.map_err(|problem| problem.message)
    }
}
