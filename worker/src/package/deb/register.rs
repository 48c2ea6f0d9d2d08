//! Has dpkg finish installing packages whose files are in place.

use gpufile_model::package::Family;
use gpufile_model::package::deb::scripts::{dpkg, start};
use gpufile_model::shell::Script;

use crate::package::manifest::Registration;
use crate::package::owners;

pub fn register(packages: &[Registration]) -> Script {
    let mut script = start();
    let mut round: Vec<&Registration> = Vec::new();
    for package in packages {
        if round.iter().any(|earlier| package.manifest.dpkg.pre_depends.contains(&earlier.name)) {
            register_together(&std::mem::take(&mut round), &mut script);
        }
        round.push(package);
    }
    register_together(&round, &mut script);
    script
}

fn register_together(packages: &[&Registration], script: &mut Script) {
    let own_files = packages.iter().flat_map(|package| &package.manifest.dpkg.own_files);
    let quoted = |path: &str| {
        path.chars()
            .flat_map(|c| r"*?[\".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    let included = own_files.map(|path| format!("--path-include={}", quoted(path)));
    let metadata_package = packages.iter().map(|package| package.metadata_package.clone());
    dpkg(script, &["--unpack", "--no-triggers", "--path-exclude=*"], included.chain(metadata_package));
    for Registration { name, manifest, .. } in packages {
        if manifest.dpkg.may_divert {
            // Its file has taken the place of the one that the script meant to move aside.
            let refusal = format!(
                "{name} diverts a path that it installs itself, which gpufile cannot do; install it in a RUN step"
            );
            script
                .code("if")
                .run_then(["dpkg-query", "--listfiles", name], "| grep '^package diverts others' >&2; then");
            script.run_then(["echo", &refusal], ">&2; exit 1; fi");
        }
        owners::set(&manifest.listing, Family::Deb, script);
    }
    dpkg(script, &["--configure", "--pending"], []);
}
