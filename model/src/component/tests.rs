use super::*;
use crate::catalog::CATALOG;
use crate::checks::Check;
use crate::package::Family;

#[test]
fn an_image_may_state_more_than_a_version() {
    let mut config = ImageConfig::default();
    config.set_env("CUDA_VERSION", "12.4.1.003");
    config.set_env("NCCL_VERSION", "2.29.stable.20260109");
    config.set_label("com.nvidia.cudnn.version", "8.9.7.29+cuda12.2");
    let held: Vec<_> = Component::versions_in(&config).values().map(ToString::to_string).collect();
    assert_eq!(held, ["12.4.1", "8.9.7.29", "2.29"]);
}

#[test]
fn a_dependency_comes_first_whatever_its_name() {
    let dependencies = |item| match item {
        'a' => vec!['d'],
        'd' => vec!['c'],
        _ => Vec::new(),
    };
    assert_eq!(in_dependency_order(vec!['a', 'b', 'c', 'd'], dependencies), ['b', 'c', 'd', 'a']);
}

#[test]
#[should_panic(expected = "a circle among the dependencies of ['a', 'b']")]
fn a_circle_of_dependencies_is_named() {
    in_dependency_order(vec!['a', 'b'], |item| vec![if item == 'a' { 'b' } else { 'a' }]);
}

#[test]
fn every_script_belongs_to_a_definition() {
    let scripts: usize = Component::iter().map(|component| component.scripts().len()).sum();
    assert_eq!(scripts + Component::names().count(), FILES.len());
}

#[test]
fn every_definition_says_where_its_component_comes_from() {
    for component in Component::iter().filter(|component| *component != Component::CUDA) {
        let Definition { nvidia, source, distro, .. } = component.definition();
        assert!(nvidia.is_some() != source.is_some(), "{component} needs either `nvidia` or `source`");
        assert_eq!(component.scripts().contains_key("sh"), source.is_some(), "{component}.sh");
        let own_check = &component.definition().verify.own_check;
        assert!(
            own_check.iter().all(|name| serde_json::from_value::<Check>(name.as_str().into()).is_ok()),
            "{component}"
        );
        assert!(distro.is_none() || source.is_some(), "{component}: `distro` needs `source`");
    }
}

#[test]
fn every_library_owns_its_packages_and_loads_known_ones() {
    for (component, library) in Component::libraries() {
        for names in library.packages.values() {
            for family in [Family::Deb, Family::Rpm] {
                for name in [names.runtime.get(family), names.devel.get(family)] {
                    assert_eq!(Component::owning(name), component, "{name}");
                }
            }
        }
        assert!(library.cuda_libraries.iter().all(|name| CATALOG.cuda.libraries.contains_key(name)));
    }
}

#[test]
fn every_dependency_of_a_compile_can_reach_its_sysroot() {
    for component in Component::iter() {
        for (required, wanted) in &component.definition().requires {
            assert!(*wanted != VersionReq::Distro || required.definition().distro.is_some(), "{component}");
        }
        for dependency in component.dependencies().into_iter().filter(|it| *it != Component::CUDA) {
            let source = dependency.definition().source.as_ref();
            assert!(
                component.is_from_nvidia() || source.is_some_and(|source| source.releases.is_none()),
                "{component} depends on {dependency}, but only CUDA and what is always compiled have a development tree"
            );
        }
    }
}
