use glob::Pattern;
use gpufile_model::arch::Arch;
use gpufile_model::component::Component;
use gpufile_model::holds::{Verb, of_selection};
use gpufile_model::lock::Lock;
use gpufile_model::resolution::Selection;

use super::apt::PREFERENCES;
use super::dnf::without_own_excludes;
use super::*;

fn holds(lines: &str, lifted: &[Component]) -> Holds {
    Holds { rules: lines.lines().map(|line| Rule::parse(line).unwrap()).collect(), lifted: lifted.into() }
}

/// The files that `holds` gives a base which has `files`, by path.
fn written(holds: &Holds, family: Family, files: &[(&str, &str)]) -> Vec<(String, String)> {
    let base = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = base.path().join(&path[1..]);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    let with_text = |file: ImageFile| (file.path.clone(), String::from_utf8(file.bytes().unwrap()).unwrap());
    super::files(holds, Root(base.path()), family).into_iter().map(with_text).collect()
}

fn microdnf_settings(holds: &Holds, settings: &str) -> String {
    let files = [("/usr/bin/microdnf", ""), ("/etc/dnf/dnf.conf", settings)];
    written(holds, Family::Rpm, &files).pop().unwrap().1
}

/// The stacks of the released lock.
fn locked_selections() -> Vec<Selection> {
    let lock = Lock::parse("a.lock", include_bytes!("../../../model/src/lock/format-1.lock")).unwrap();
    let platform = Arch::Amd64.platform();
    let resolved = lock.entries.iter().filter_map(|entry| lock.resolved(&entry.pins, &platform).ok()?);
    resolved.map(|resolved| resolved.selection).collect()
}

#[test]
fn the_packages_that_a_lock_has_are_the_ones_held() {
    let mut selections = locked_selections();
    selections.retain(|selection| !selection.nvidia.is_empty());
    assert!(!selections.is_empty());
    for mut selection in selections {
        // As after resolving chose a later build, and the lock kept its own.
        selection.setup.toolkit_builds.insert(selection.nvidia[0].file.name.clone(), "99-1".into());
        let rules = of_selection(&selection, Some(&"10.1.243".parse().unwrap())).with_inherited("");
        let versions = |name: &str| {
            let own = rules.iter().filter(|rule| rule.name == name && rule.is_exclusive());
            own.map(|rule| (rule.verb, rule.version.clone())).collect_vec()
        };
        for file in selection.nvidia.iter().map(|package| &package.file) {
            assert_eq!(versions(&file.name), [(Verb::Hold, file.version.to_string())], "{}", file.name);
        }
        for name in selection.own_packages() {
            assert!(
                matches!(&versions(name)[..], [(Verb::Hold, version)] if version.ends_with("gpufile")),
                "{name}"
            );
        }
    }
}

#[test]
fn a_bases_rules_stay_unless_they_are_lifted_or_contradicted() {
    let inherited = "# A comment of four\ncuda hold cudart 1-1\ncuda hold nvtx 1-1\ncuda take nvcc 1-1\n\
        rdma-core hold libibverbs 5-1\nrdma-core refuse librdmacm1t64 *\n";
    let own = holds(
        "cuda take cudart 2-1\ncuda hold nvcc 2-1\ncuda hold nvtx 2-1",
        &["rdma-core".parse::<Component>().unwrap()],
    );
    let lines = own.with_inherited(inherited).iter().map(Rule::line).join("");
    assert_eq!(lines, "cuda hold nvcc 2-1\ncuda hold nvtx 2-1\ncuda hold cudart 1-1\n");
}

#[test]
fn lifting_changes_only_a_base_that_has_rules() {
    let lifting = holds("", &["rdma-core".parse::<Component>().unwrap()]);
    assert_eq!(written(&lifting, Family::Deb, &[]), []);
    let files = written(&lifting, Family::Deb, &[(RULES, "rdma-core hold libibverbs1 5-1\n")]);
    assert_eq!(files.iter().map(|(path, _)| path).collect_vec(), [RULES, PREFERENCES]);
    assert!(files.iter().all(|(_, text)| !text.contains("libibverbs1")));
}

#[test]
fn each_package_manager_gets_the_rules_in_a_form_that_it_reads() {
    for (program, file) in [
        (
            "/usr/lib/python3.6/site-packages/dnf/base.py",
            "/usr/lib/python3.6/site-packages/dnf-plugins/gpufile.py",
        ),
        ("/usr/share/yum-cli/cli.py", "/usr/lib/yum-plugins/gpufile.py"),
        ("/usr/bin/microdnf", "/etc/dnf/dnf.conf"),
        ("/usr/bin/dnf5", "/etc/dnf/dnf.conf"),
    ] {
        assert_eq!(written(&holds("ucx hold ucx 1-1", &[]), Family::Rpm, &[(program, "")])[1].0, file);
    }
}

#[test]
fn excludes_match_every_build_but_the_held_one() {
    let rules = "nccl hold libnccl 2.21.5-1+cuda12.5\nnccl refuse libnccl* *cuda12.5\nnccl refuse libnccl* *cuda13.*\n\
        cuda hold cuda-12-4 12.4.0-1\ncuda hold cuda-*12-4 *";
    let settings = microdnf_settings(&holds(rules, &[]), "");
    let is_excluded = |build: &str| {
        let build = format!("{build}.x86_64");
        settings.split_whitespace().skip(2).any(|glob| Pattern::new(glob).unwrap().matches(&build))
    };
    for kept in ["libnccl-0:2.21.5-1+cuda12.5", "cuda-12-4-0:12.4.0-1", "cuda-nvcc-12-4-0:12.4.99-1"] {
        assert!(!is_excluded(kept), "{kept}");
    }
    for other in ["2.21.5-1+cuda12.4", "2.21.50-1+cuda12.5", "2.21.5-2+cuda12.5", "3.0.0-1+cuda12.5"] {
        assert!(is_excluded(&format!("libnccl-0:{other}")), "{other}");
    }
    assert!(is_excluded("cuda-12-4-0:12.4.0-10") && is_excluded("libnccl-static-0:2.29.7-1+cuda13.2"));
}

#[test]
fn our_excludes_join_the_bases_own_and_replace_our_earlier_ones() {
    for (settings, start) in [
        ("[main]\nbest=1\n[other]\nexcludepkgs=a\n", "[main]\nexcludepkgs=held-by-gpufile ucx-"),
        ("[main]\nexcludepkgs = a\n  b\n", "[main]\nexcludepkgs = a\n held-by-gpufile ucx-"),
    ] {
        let earlier = microdnf_settings(&holds("rdma-core hold libibverbs 5-1", &[]), settings);
        let later = microdnf_settings(&holds("ucx hold ucx 1-1", &[]), &earlier);
        assert!(later.starts_with(start) && !later.contains("libibverbs"), "{later}");
        assert_eq!(without_own_excludes(&later), settings);
    }
}
