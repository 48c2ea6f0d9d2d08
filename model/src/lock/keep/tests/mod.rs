//! The real keeping, against repositories in memory.

mod sequences;
mod world;

use itertools::Itertools;

use self::world::World;
use super::update::{Part, Update};
use crate::arch::Arch;
use crate::component::Component;
use crate::dockerfile::Kind;
use crate::lock::Lock;
use crate::lock::changes;
use crate::lock::lock_keys::{Build, LockKey, ParsedBuildFile};

const FAMILIES: [&str; 2] = ["ubuntu2004", "rhel8"];

/// Each recipe stands for a target, and is for amd64 unless it says otherwise.
fn lock_keys(recipes: &[impl AsRef<str>]) -> Vec<LockKey> {
    let builder = Arch::Amd64.platform();
    let of_recipe = |recipe: &str| {
        let subject = ParsedBuildFile::parse(Kind::Recipe, recipe.as_bytes(), "", None).unwrap();
        subject.lock_keys(&subject.essential(&Build::default(), &builder).unwrap(), &builder).unwrap().own
    };
    recipes.iter().flat_map(|recipe| of_recipe(recipe.as_ref())).unique_by(LockKey::key).collect()
}

struct Project {
    world: World,
    lock: Lock,
}

impl Project {
    fn new(distro: &'static str, day: usize, recipes: &[&str]) -> Self {
        let mut project = Self { world: World { day, ..World::on(distro) }, lock: Lock::default() };
        project.lock(recipes, &[]).unwrap();
        project
    }

    /// What moved in the entries that have a predecessor.
    fn lock(&mut self, recipes: &[&str], update: &[Part]) -> Result<Vec<String>, String> {
        let new =
            self.world.lock(&self.lock, &lock_keys(recipes), &Update(update.iter().copied().collect()))?;
        let lines = changes(&std::mem::replace(&mut self.lock, new), &self.lock);
        Ok(lines.iter().filter_map(|line| line.strip_prefix("  ")).map(Into::into).collect())
    }

    fn versions(&self, component: Component) -> String {
        self.lock.entries.iter().filter_map(|entry| entry.version(component)).sorted().dedup().join(" ")
    }
}

#[test]
fn a_new_pin_moves_its_package_alone_and_so_does_its_removal() {
    for distro in FAMILIES {
        let plain = "base: one\ncuda: 12\nnccl: 2";
        let mut project = Project::new(distro, 0, &[plain]);
        project.world.day = 2;
        let pinned = format!("{plain}\npackages: [libcufft=11.9-1]");
        assert_eq!(project.lock(&[&pinned], &[]).unwrap(), ["libcufft 11.4-1 -> 11.9-1"]);
        assert_eq!(project.lock(&[plain], &[]).unwrap(), ["libcufft 11.9-1 -> 11.4-1"]);
    }
}

#[test]
fn a_pin_on_what_a_component_needs_from_the_distro_counts() {
    for distro in FAMILIES {
        let mut project = Project::new(distro, 0, &["base: one\ncuda: 12\nrdma-core: 56"]);
        let moved = project.lock(&["base: one\ncuda: 12\nrdma-core: 56\npackages: [libnl=1.2-1]"], &[]);
        assert_eq!(moved.unwrap(), ["libnl 1.5-1 -> 1.2-1"]);
    }
}

#[test]
fn a_base_of_another_distro_brings_its_own_builds_of_the_same_versions() {
    for (from, to) in [("ubuntu2004", "ubuntu2204"), ("rhel8", "ubuntu2004"), ("ubuntu2004", "rhel8")] {
        let recipe = "base: one\ncuda: 12\nnccl: 2";
        let mut project = Project::new(from, 0, &[recipe]);
        project.world = World { day: 2, ..World::on(to) };
        project.lock(&[recipe], &[Part::Base]).unwrap();
        assert!(!project.lock.to_text().contains(from));
        assert_eq!(
            [Component::CUDA, "nccl".parse::<Component>().unwrap()].map(|it| project.versions(it)),
            ["12.4.0", "2.19.3"]
        );
    }
}

#[test]
fn a_version_that_the_hardware_rules_out_moves_and_the_others_stay() {
    let recipe = "base: one\ncuda: latest\nnccl: 2.21\nrdma-core: latest";
    let mut project = Project::new("rhel8", 0, &["base: one\ncuda: latest\nrdma-core: latest"]);
    project.world.day = 3;
    project.lock(&[recipe], &[Part::Component(Component::CUDA)]).unwrap();
    assert_eq!(project.versions(Component::CUDA), "13.0.0");
    project.lock(&[&format!("{recipe}\ngpus: [sm_70]")], &[]).unwrap();
    assert_eq!(
        [Component::CUDA, "rdma-core".parse::<Component>().unwrap()].map(|it| project.versions(it)),
        ["12.6.0", "56.0"]
    );
}

const ON_INTEL: &str = "base: one\ncuda: 12\nnccl: 2";
const ON_POWER: &str = "base: one\ncuda: 12\nnccl: 2\nflavor: base\nplatforms: [ppc64le]";

#[test]
fn targets_for_different_platforms_get_versions_that_all_have() {
    for distro in FAMILIES {
        let project = Project::new(distro, 3, &[ON_INTEL, &ON_POWER.replace("one", "two")]);
        assert_eq!(
            [Component::CUDA, "nccl".parse::<Component>().unwrap()].map(|it| project.versions(it)),
            ["12.4.1", "2.21.5"]
        );
    }
}

#[test]
fn a_new_target_moves_no_other_unless_that_is_allowed() {
    let mut project = Project::new("rhel8", 2, &[ON_INTEL]);
    let refusal = project.lock(&[ON_INTEL, ON_POWER], &[]).unwrap_err();
    for part in ["12.6.0 on one:latest for linux/amd64", "`gpufile lock --update cuda` lets it move"] {
        assert!(refusal.contains(part), "{refusal}");
    }
    project.lock(&[ON_INTEL, ON_POWER], &[Part::Component(Component::CUDA)]).unwrap();
    assert_eq!(project.versions(Component::CUDA), "12.4.1");
}

#[test]
fn targets_for_other_hardware_agree_if_they_can_and_otherwise_cannot_share_a_build() {
    let (plain, old_driver) = ("base: one\ncuda: latest", "base: one\ncuda: latest\ndriver: 470");
    assert_eq!(Project::new("rhel8", 3, &[plain, old_driver]).versions(Component::CUDA), "11.8.0");

    let project = Project::new("rhel8", 3, &[&format!("{plain}\ngpus: [sm_100]"), old_driver]);
    assert_eq!(
        (project.versions(Component::CUDA), project.lock.faults()),
        ("11.8.0 13.0.0".into(), Vec::new())
    );
    let refusal = Lock::disagreement(&project.lock.entries.iter().collect_vec(), "a.yaml").unwrap();
    assert!(refusal.ends_with("give each target its own version"), "{refusal}");
}

#[test]
fn entries_that_disagree_are_a_fault_which_locking_mends() {
    let mut project = Project::new("ubuntu2004", 2, &[ON_INTEL]);
    project.lock.entries.extend(Project::new("ubuntu2004", 2, &[ON_POWER]).lock.entries);
    let fault = "has several versions for `cuda: 12`: \
                 12.4.1 on one:latest for linux/ppc64le, 12.6.0 on one:latest for linux/amd64";
    assert_eq!(project.lock.faults(), [fault]);
    project.lock(&[ON_INTEL, ON_POWER], &[]).unwrap();
    assert_eq!((project.lock.faults(), project.versions(Component::CUDA)), (Vec::new(), "12.4.1".to_owned()));
}

#[test]
fn an_entry_without_facts_of_its_base_keeps_its_pins_if_the_base_bears_it_out() {
    let recipe = "base: one\ncuda: 12\nnccl: 2\npackages: [bash, jq]";
    let relocked = |distro| {
        let mut project = Project::new(distro, 0, &[recipe]);
        let pins = &mut project.lock.entries[0].pins;
        pins.selection.as_mut().unwrap().base = None;
        pins.distro.user_packages.retain(|file| file.name == "jq");
        project.world.day = 1;
        project.lock(&[recipe], &[]).unwrap()
    };
    assert_eq!(FAMILIES.map(relocked), [[""; 0]; 2]);
    assert_eq!(relocked("ubuntu2204"), ["bash 1.6-1 added", "jq 1.5-1 -> 1.6-1"]);
}

#[test]
fn an_entry_without_facts_of_its_base_loses_the_files_of_another_distro() {
    let mut project = Project::new("ubuntu2004", 0, &[ON_INTEL]);
    let moved_on = Project::new("ubuntu2204", 0, &[ON_INTEL]).lock;
    let pins = &mut project.lock.entries[0].pins;
    pins.selection.as_mut().unwrap().base = None;
    pins.base.clone_from(&moved_on.entries[0].pins.base);
    project.lock(&[ON_INTEL], &[]).unwrap();
    assert_eq!(project.lock, moved_on);
}
