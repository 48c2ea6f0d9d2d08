use std::collections::BTreeMap;

use super::*;
use crate::flavor::Flavor;
use crate::recipe::Recipe;

fn image(variables: &[(&str, &str)]) -> ImageConfig {
    let mut config = ImageConfig::default();
    variables.iter().for_each(|(name, value)| config.set_env(name, value));
    config
}

/// The oldest driver, then the exceptions.
fn admitted(variables: &[(&str, &str)]) -> String {
    let Admitted { oldest, exceptions, .. } = Admitted::by(&image(variables));
    oldest.iter().chain(&exceptions).join(" ")
}

fn requirements(recipe: &str) -> Requirements {
    let recipe = Recipe::parse(format!("base: a\n{recipe}").as_bytes()).unwrap();
    recipe.request(None, &BTreeMap::new()).unwrap().0.requirements
}

fn of_recipe(cuda: &str, recipe: &str) -> String {
    like_nvidias(&cuda.parse().unwrap(), &requirements(recipe), Arch::Amd64)
}

#[test]
fn a_recipe_starts_wherever_any_of_nvidias_images_of_its_release_does() {
    let mut compared = 0;
    for (tag, platforms) in tags::all() {
        if tag.flavor != Flavor::Base {
            continue;
        }
        for arch in platforms {
            let name = format!("nvidia/cuda:{tag}").parse().unwrap();
            let nvidias = tags::rebuild(&name, arch).unwrap().unwrap();
            let ours = like_nvidias(&nvidias.cuda, &Requirements::default(), arch).to_lowercase();
            let theirs = nvidias.env.get(VARIABLE).cloned().unwrap_or_default();
            for alternative in theirs.to_lowercase().split_whitespace() {
                assert!(ours.split(' ').contains(&alternative), "{tag} on {arch} has {alternative}");
                compared += 1;
            }
        }
    }
    assert!(compared > 5000, "{compared}");
}

/// As in NVIDIA's image recipe for 13.2, which the catalog of tags does not have.
#[test]
fn a_newer_release_admits_the_branches_before_it() {
    let requirement = of_recipe("13.2.1", "");
    assert!(requirement.starts_with("cuda>=13.2 "));
    for alternative in ["brand=tesla,driver>=535,driver<536", "brand=vws,driver>=580,driver<581"] {
        assert!(requirement.contains(alternative), "{alternative}");
    }
    assert!(requirement.ends_with(" brand=cloudgaming,driver>=590"));
}

#[test]
fn without_compat_only_drivers_of_the_same_major_version_are_admitted() {
    let with = |recipe| admitted(&[(VARIABLE, &of_recipe("12.4.1", recipe))]);
    assert_eq!(with("cuda: 12.4"), "550 470 525 535");
    assert_eq!(with("cuda: {version: 12.4, compat: false}"), "550 525 535");
}

#[test]
fn every_variable_counts_as_the_runtime_reads_it() {
    let tesla = "cuda>=12.2 brand=tesla,driver>=470,driver<471 brand=tesla,driver>=525,driver<526";
    assert_eq!(admitted(&[]), "");
    assert_eq!(admitted(&[("CUDA_VERSION", "11.8.0")]), "520");
    assert_eq!(admitted(&[(VARIABLE, "CUDA>=12.3")]), "545");
    assert_eq!(
        admitted(&[(VARIABLE, "cuda>=11.3 brand=tesla,driver>=418,driver<419 driver>=450")]),
        "450 418"
    );
    assert_eq!(admitted(&[(VARIABLE, tesla), ("NVIDIA_REQUIRE_DRIVER", "driver>=500")]), "535 525");
    assert_eq!(admitted(&[(VARIABLE, tesla), ("NVIDIA_REQUIRE_ARCH", "arch>=7.0")]), "535 470 525");
    assert_eq!(admitted(&[(VARIABLE, tesla), (DISABLE, "true")]), "");
    assert_eq!(admitted(&[("NVIDIA_REQUIRE_JETPACK_HOST_MOUNTS", "driver>=999")]), "");
    assert!(Admitted::by(&image(&[(VARIABLE, "cuda>=99.1")])).is_partly_unknown);
}

#[test]
fn a_recipes_driver_only_ever_admits_more() {
    let with_driver = |requirement: &str, driver: &str| {
        let mut config = image(&[("CUDA_VERSION", "12.4.1"), (VARIABLE, requirement)]);
        admit_oldest_driver(&mut config, &requirements(&format!("driver: {driver}")));
        config.env(VARIABLE).unwrap().to_owned()
    };
    let tesla = "brand=tesla,driver>=470,driver<471";
    assert_eq!(with_driver(&format!("cuda>=12.4 {tesla}"), "535"), format!("cuda>=12.2 {tesla}"));
    assert_eq!(with_driver("cuda>=12.4", "550.54.14"), "cuda>=12.4");
    assert_eq!(with_driver("cuda>=9.0", "535"), "cuda>=9.0");
    assert_eq!(with_driver("", "535"), "cuda>=12.2");
}
