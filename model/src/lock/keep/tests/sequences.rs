//! After any sequence of edits, new bases and updates, the lock satisfies the recipe, and only what had
//! to move has moved.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::lock_keys;
use super::world::{BASES, DISTROS, SHELL, World, distro_of};
use crate::component::Component;
use crate::lock::keep::update::{Part, Update};
use crate::lock::lock_keys::LockKey;
use crate::lock::{Entry, Lock};
use crate::package::{Operator, PackageFile};
use crate::request::Requirements;

const VALUES: [(&str, &[&str]); 8] = [
    ("base", &BASES),
    ("flavor", &["base", "runtime"]),
    ("platforms", &["amd64", "ppc64le", "[amd64, ppc64le]"]),
    ("cuda", &["latest", "12", "12.4", "11"]),
    ("nccl", &["false", "2", "2.19"]),
    ("rdma-core", &["false", "latest", "56"]),
    ("gpus", &["false", "sm_70"]),
    (
        "packages",
        &["[]", "jq", "jq=1.1-1", "[bash, jq]", "libcufft=11.8-2", "libcufft=11.9-1", "libnl=1.2-1"],
    ),
];

type Target = BTreeMap<&'static str, &'static str>;

#[derive(Debug, Clone)]
enum Step {
    /// A target that is not there yet starts as a copy of the first.
    Edit {
        target: usize,
        key: &'static str,
        value: &'static str,
    },
    DropTarget,
    NextDay,
    MoveTag {
        base: usize,
        distro: &'static str,
    },
    Update(Vec<Part>),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let settings = VALUES.iter().flat_map(|(key, values)| values.iter().map(move |value| (*key, *value)));
    let parts = chain(components().map(Part::Component), [Part::Base, Part::Packages]).collect_vec();
    let step = prop_oneof![
        10 => (0..3usize, select(settings.collect_vec())).prop_map(|(target, (key, value))| Step::Edit { target, key, value }),
        1 => Just(Step::DropTarget),
        3 => Just(Step::NextDay),
        2 => (0..2usize, select(&DISTROS[..])).prop_map(|(base, distro)| Step::MoveTag { base, distro }),
        4 => subsequence(parts, 1..=2).prop_map(Step::Update),
    ];
    prop::collection::vec(step, 1..24)
}

fn lock_keys_of(targets: &[Target]) -> Vec<LockKey> {
    let recipe = |target: &Target| target.iter().map(|(key, value)| format!("{key}: {value}")).join("\n");
    lock_keys(&targets.iter().map(recipe).collect_vec())
}

fn requirements(entry: &Entry) -> &Requirements {
    entry.request.requirements.as_ref().unwrap()
}

fn vendor_files(entry: &Entry, owner: Option<Component>) -> Vec<&PackageFile> {
    let vendor = &entry.pins.selection.as_ref().unwrap().nvidia;
    vendor.iter().filter(|package| package.component == owner).map(|package| &package.file).collect()
}

fn distro_files(entry: &Entry) -> Vec<&PackageFile> {
    chain(&entry.pins.distro.dependencies, &entry.pins.distro.user_packages).collect()
}

fn distro(entry: &Entry) -> &'static str {
    distro_of(entry.pins.base.digest.unwrap())
}

/// Whether two entries write the same for the component, and for the CUDA that it depends on.
fn same_words([left, right]: [&Entry; 2], component: Component) -> bool {
    let same = |component| {
        requirements(left).components.get(&component) == requirements(right).components.get(&component)
    };
    same(component) && (component == "rdma-core".parse::<Component>().unwrap() || same(Component::CUDA))
}

/// Judged by the world, and not by the function that the keeping itself relies on.
fn assert_as_requested(entry: &Entry, world: &World) {
    let (base, cuda) = (entry.pins.base.digest.unwrap(), entry.version(Component::CUDA));
    for component in components() {
        let (request, version) = (requirements(entry).components.get(&component), entry.version(component));
        assert_eq!(request.is_some(), version.is_some());
        let Some((request, version)) = request.zip(version) else { continue };
        assert!(request.version.accepts(version));
        assert!(world.releases(component, base, &entry.request, cuda).contains(version));
    }
    let owners = components().map(Some).into_iter().chain([None]);
    let files = owners.flat_map(|owner| vendor_files(entry, owner)).chain(distro_files(entry)).collect_vec();
    assert!(files.iter().all(|file| file.download.url.contains(distro(entry))), "{files:?}");
    for wanted in &requirements(entry).packages {
        let Some(file) = files.iter().find(|file| file.name == wanted.name) else {
            assert!(wanted.name == SHELL && distro(entry) != "ubuntu2204", "{wanted} is missing");
            continue;
        };
        assert!(
            wanted.limit(Operator::Exactly).is_none_or(|version| *version == file.version),
            "{wanted}: {file:?}"
        );
    }
}

fn assert_agreement(lock: &Lock) {
    for ([left, right], component) in lock.entries.iter().array_combinations().cartesian_product(components())
    {
        let same_place =
            left.request.base == right.request.base && requirements(left).gpus == requirements(right).gpus;
        if same_place && same_words([left, right], component) {
            assert_eq!(left.version(component), right.version(component));
        }
    }
}

/// One run of `gpufile lock`.
struct Run<'a> {
    world: &'a World,
    old: &'a Lock,
    new: &'a Lock,
    update: &'a Update,
}

impl Run<'_> {
    /// `was` is the same target's entry before. Where targets resemble each other, any one's pins count as kept.
    fn assert_only_needed_moves(&self, was: &Entry, entry: &Entry) {
        if was.request == entry.request && self.update.0.is_empty() {
            return assert_eq!(was, entry);
        }
        let is_alike = |old: &&Entry| old.is_alike(&entry.request);
        let alike = self.old.entries.iter().filter(is_alike).collect_vec();
        if self.update.moves(Part::Base) {
            assert_eq!(entry.pins.base.digest, Some(self.world.digest_of(&entry.request)));
        } else if !alike.is_empty() {
            assert!(alike.iter().any(|old| old.pins.base == entry.pins.base));
        }
        for component in components().into_iter().filter(|it| !self.update.moves(Part::Component(*it))) {
            let is_kept = |old: &Entry| old.version(component) == entry.version(component);
            if same_words([was, entry], component) && self.could_keep(was, entry, component) {
                assert!(self.old.entries.iter().any(is_kept), "{component} moved");
            }
            let same_cuda = was.version(Component::CUDA) == entry.version(Component::CUDA);
            let is_unaffected = is_kept(was) && same_cuda && distro(was) == distro(entry);
            let (dependencies, now) =
                (vendor_files(was, Some(component)), vendor_files(entry, Some(component)));
            if is_unaffected && is_alike(&was) && names(&dependencies) == names(&now) {
                let is_named = |file: &PackageFile| {
                    chain(&requirements(was).packages, &requirements(entry).packages)
                        .any(|it| it.name == file.name)
                };
                let old_files = alike.iter().flat_map(|old| vendor_files(old, Some(component))).collect_vec();
                assert!(
                    now.iter().all(|file| is_named(file) || old_files.contains(file)),
                    "{component}'s files moved"
                );
            }
        }
        let same_needs = requirements(was).packages == requirements(entry).packages
            && names(&distro_files(was)) == names(&distro_files(entry));
        if same_needs
            && was.pins.base == entry.pins.base
            && is_alike(&was)
            && !self.update.moves(Part::Packages)
        {
            assert!(
                alike.iter().any(|old| distro_files(old) == distro_files(entry)),
                "the distro's files moved"
            );
        }
    }

    /// Whether the old version exists for every entry that has to agree with this one.
    fn could_keep(&self, was: &Entry, entry: &Entry, component: Component) -> bool {
        let is_peer = |other: &&Entry| {
            other.request.base == entry.request.base && same_words([other, entry], component)
        };
        let has = |peer: &Entry, version| {
            let (base, cuda) = (peer.pins.base.digest.unwrap(), peer.version(Component::CUDA));
            let cuda = cuda.filter(|_| component != Component::CUDA);
            self.world.releases(component, base, &peer.request, cuda).contains(version)
        };
        was.version(component)
            .is_some_and(|old| self.new.entries.iter().filter(is_peer).all(|peer| has(peer, old)))
    }
}

fn names<'a>(files: &[&'a PackageFile]) -> BTreeSet<&'a str> {
    files.iter().map(|file| file.name.as_str()).collect()
}

fn follow(first_distro: &'static str, steps: Vec<Step>) {
    let mut world = World::on(first_distro);
    let mut targets =
        vec![Target::from([("base", "one"), ("cuda", "latest"), ("nccl", "2"), ("rdma-core", "latest")])];
    let mut lock = world.lock(&Lock::default(), &lock_keys_of(&targets), &Update::default()).unwrap();
    for step in steps {
        let (mut edited, mut update) = (targets.clone(), Update::default());
        match step {
            Step::Edit { target, key, value } => {
                let target = target.min(targets.len());
                edited.resize(targets.len().max(target + 1), targets[0].clone());
                edited[target].insert(key, value);
            }
            Step::DropTarget => edited.truncate(targets.len().max(2) - 1),
            Step::NextDay => world.day += 1,
            Step::MoveTag { base, distro } => world.tags[base] = (distro, world.tags[base].1 + 1),
            Step::Update(parts) => update.0.extend(parts),
        }
        let lock_keys = lock_keys_of(&edited);
        let new = match world.lock(&lock, &lock_keys, &update) {
            Ok(new) => new,
            // The user takes the edit back. Old pins may only be the cause if the error says so.
            Err(refusal) => {
                let mut versions = Update(components().map(Part::Component).into());
                versions.0.extend(update.0);
                assert!(
                    refusal.contains("--update") || world.lock(&lock, &lock_keys, &versions).is_err(),
                    "{refusal}"
                );
                continue;
            }
        };
        assert_eq!(new.faults(), [""; 0]);
        assert_eq!(new.entries.len(), lock_keys.len());
        lock_keys.iter().for_each(|lock_key| assert_as_requested(new.entry(lock_key).unwrap(), &world));
        assert_agreement(&new);
        let run = Run { world: &world, old: &lock, new: &new, update: &update };
        for (dependencies, now) in targets.iter().zip(&edited) {
            let [dependencies, now] =
                [dependencies, now].map(|target| lock_keys_of(std::slice::from_ref(target)));
            for lock_key in &now {
                let was = dependencies
                    .iter()
                    .find(|was| was.platform == lock_key.platform)
                    .unwrap_or(&dependencies[0]);
                run.assert_only_needed_moves(lock.entry(was).unwrap(), new.entry(lock_key).unwrap());
            }
        }
        (targets, lock) = (edited, new);
    }
    let lock_keys = lock_keys_of(&targets);
    assert_eq!(
        world.lock(&lock, &lock_keys, &Update::everything()),
        world.lock(&Lock::default(), &lock_keys, &Update::default())
    );
}

fn components() -> [Component; 3] {
    ["cuda", "nccl", "rdma-core"].map(|name| name.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 128, failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_lock_satisfies_the_recipe_and_only_what_had_to_move_has_moved(
        distro in select(&DISTROS[..]),
        steps in steps(),
    ) {
        follow(distro, steps);
    }
}
