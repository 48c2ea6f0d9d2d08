//! Records what a request bears on in its base.

use gpufile_model::component::Component;
use gpufile_model::nvidia::repository;
use gpufile_model::package::{Dependency, PackageMetadata, is_foreign_namesake};
use gpufile_model::request::Requirements;
use gpufile_model::resolution::Selection;
use gpufile_model::resolution::satisfaction::BaseFacts;
use gpufile_model::resolution::satisfaction::demands;
use gpufile_model::resolve::BaseState;
use itertools::{Itertools, chain};

use crate::package::Base;

/// `ours` describes every package of the stack.
pub fn base_facts(
    requirements: &Requirements,
    start: &BaseState,
    base: &Base,
    selection: &Selection,
    ours: &[PackageMetadata],
) -> BaseFacts {
    let demands = demands(requirements, selection, start.rebuild.as_ref());
    let wanted = demands.iter().flat_map(|demand| &demand.requirement.0).collect_vec();
    let bears_on = |record: &&PackageMetadata| {
        let library = Component::owning(&record.name);
        (library != Component::CUDA && selection.versions.contains_key(&library))
            || wanted.iter().any(|it| it.name == record.name || is_foreign_namesake(&record.name, &it.name))
    };
    let absent = wanted.iter().map(|wanted| (wanted.name.clone(), None));
    let present = base.installed.iter().filter(bears_on);
    let present = present.map(|record| (record.name.clone(), Some(record.version.clone())));

    let staying = base.installed.iter().filter(|record| !selection.remove.contains(&record.name));
    let records = chain(ours, staying).collect_vec();
    let is_provided = |wanted: &&Dependency| {
        records.iter().any(|record| record.name != wanted.name && record.satisfies(wanted, base.family))
    };
    BaseFacts {
        distro: repository::folder(&base.os),
        holds: start.holds.clone(),
        packages: absent.chain(present).collect(),
        provided: wanted.iter().copied().filter(is_provided).cloned().collect(),
    }
}
