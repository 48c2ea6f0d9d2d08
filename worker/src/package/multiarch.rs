//! A base's packages for other architectures than its own. They go by `NAME:ARCH`, and stand in for nothing.

use gpufile_model::arch::Arch;
use gpufile_model::package::{Family, PackageMetadata, is_foreign_namesake};

use super::base::Base;

/// The first of these that a base has is of its own architecture.
const ALWAYS_NATIVE: [&str; 3] = ["dpkg", "rpm", "bash"];
const ANY_ARCHITECTURE: [&str; 3] = ["all", "noarch", ""];

/// Each of `installed` comes with its architecture.
pub(super) fn records(installed: Vec<(PackageMetadata, String)>) -> Vec<PackageMetadata> {
    let specific =
        installed.iter().filter(|(_, architecture)| !ANY_ARCHITECTURE.contains(&architecture.as_str()));
    let architecture_of = |name: &&str| specific.clone().find(|(record, _)| record.name == *name);
    let native = ALWAYS_NATIVE.iter().find_map(architecture_of).map(|(_, architecture)| architecture.clone());
    let is_foreign = |architecture: &str| {
        !ANY_ARCHITECTURE.contains(&architecture)
            && native.as_ref().is_some_and(|native| native != architecture)
    };
    let named = |(record, architecture): (PackageMetadata, String)| match is_foreign(&architecture) {
        true => PackageMetadata {
            name: format!("{}:{architecture}", record.name),
            provides: Vec::new(),
            ..record
        },
        false => record,
    };
    installed.into_iter().map(named).collect()
}

impl Base<'_> {
    pub fn has_only_foreign(&self, name: &str) -> bool {
        self.package(name).is_none()
            && self.installed.iter().any(|record| is_foreign_namesake(&record.name, name))
    }

    /// What to ask the package manager for. To rpm a package of any architecture meets a bare name, and
    /// each also provides that name with its `%_isa`.
    pub fn native_name(&self, name: &str, arch: Arch) -> String {
        match self.family {
            Family::Rpm if self.has_only_foreign(name) => format!("{name}({})", arch.rpm_isa()),
            _ => name.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use gpufile_model::package::Dependency;

    use super::*;

    #[test]
    fn another_architectures_package_meets_neither_its_name_nor_what_it_provides() {
        for (family, manager, [native, foreign, any]) in [
            (Family::Deb, "dpkg", ["amd64", "i386", "all"]),
            (Family::Rpm, "rpm", ["x86_64", "i686", "noarch"]),
        ] {
            let installed = |(name, architecture): (&str, &str)| {
                let provides = vec![Dependency::any(format!("virtual-{name}"))];
                (
                    PackageMetadata {
                        name: name.into(),
                        version: "1-1".into(),
                        requires: Vec::new(),
                        provides,
                    },
                    architecture.into(),
                )
            };
            let all =
                [("alone", foreign), ("both", foreign), ("both", native), ("data", any), (manager, native)];
            let records = records(all.map(installed).into());
            let is_met =
                |name: &str| records.iter().any(|record| record.satisfies(&Dependency::any(name), family));
            assert!(["both", "virtual-both", "data", &format!("alone:{foreign}")].into_iter().all(is_met));
            assert!(!is_met("alone") && !is_met("virtual-alone"));
        }
    }
}
