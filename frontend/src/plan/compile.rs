//! Cross-compiles components with one native toolchain.

use gpufile_llb::llb::{CacheKey, Mount, Sharing, State};
use gpufile_model::arch::Arch;
use gpufile_model::compiled::is_in_sysroot_of;
use gpufile_model::layout::{Layout, PathFilter};
use gpufile_model::package::{Family, PackageFile};
use gpufile_model::protocol::{Purpose, paths};
use gpufile_model::resolution::{Build, Selection, Toolchain};
use gpufile_model::toolkit;

use super::layers::{Layer, Unpacking};
use super::online::fetch;
use super::package::package_build;
use super::planner::{Planner, Task};

const PRELUDE: &str = include_str!("compile-prelude.sh");
const SCRIPT: &str = "build.sh";
/// How the name of a component's build script ends.
const BUILD: &str = "sh";
/// The same for a first step, which installs only what its dependants are compiled against.
const INTERFACE: &str = "interface.sh";
/// Packages of distros with and without a merged `/usr` both fit into this.
const SYSROOT_LINKS: [(&str, &str); 2] = [("/lib", "/usr/lib"), ("/lib64", "/usr/lib64")];
const SYSROOT_PATHS: [&str; 6] = [
    "/lib*",
    "/usr/lib/*",
    "/usr/lib64/*",
    "/usr/include/*",
    "/usr/local/cuda*/lib64",
    "/usr/local/cuda*/include",
];
const CUDA_TARGETS: &str = "/usr/local/cuda*/targets/*";

struct Compiled {
    /// What its dependants are compiled against.
    development_tree: State,
    installed: State,
}

/// The packages are only unpacked: a compiler needs no database entries and no scripts.
pub fn assemble_toolchain(planner: &Planner, toolchain: &Toolchain, what: &str) -> State {
    let Toolchain { platform, image, layout, files } = toolchain;
    let unpacking = Unpacking {
        scope: &"toolchain",
        family: Family::Deb,
        layout,
        purpose: Purpose::Layer,
        converted_from_rpm: Vec::new(),
    };
    let image = planner.image(image, &platform.platform(), None);
    let task = Task::new("toolchain", format_args!("assemble {what}"), None);
    planner.merge_layers(&image, unpacking.trees(planner, files, what), &task)
}

/// A layer for each of the stack's builds. A sysroot has only what its component depends on,
/// so a change compiles only the dependants again.
pub fn compile_all(
    planner: &Planner,
    selection: &Selection,
    sysroot: &[PackageFile],
    toolchain: &Toolchain,
) -> Vec<Layer> {
    let compiler = assemble_toolchain(planner, toolchain, "the compiler");
    let mut development_trees = Vec::new();
    let mut layers = Vec::new();
    for build in &selection.builds {
        let of_distro = sysroot.iter().filter(|file| is_in_sysroot_of(build.component, &file.name));
        let of_distro: Vec<_> = of_distro.cloned().collect();
        let mut parts =
            sysroot_parts(planner, selection.platform, selection.family, &of_distro, "the sysroot");
        let dependencies = build.component.all_dependencies();
        let of_dependencies =
            development_trees.iter().filter(|(component, _)| dependencies.contains(component));
        parts.extend(of_dependencies.map(|(_, tree)| State::clone(tree)));
        if let Some(cuda) = &build.cuda {
            let family = if cuda.converted_from_rpm { Family::Rpm } else { selection.family };
            parts.extend(sysroot_parts(planner, selection.platform, family, &cuda.files, "CUDA's headers"));
        }
        let task =
            Task::new(selection.platform, format_args!("assemble the sysroot of {}", build.component), None);
        let sysroot = planner.merge_layers(&State::scratch(), parts, &task);
        let Compiled { development_tree, installed } =
            compile(planner, selection, build, &compiler, &sysroot);
        development_trees.push((build.component, development_tree));
        layers.push(package_build(planner, selection, build, &installed));
    }
    layers
}

fn sysroot_parts(
    planner: &Planner,
    arch: Arch,
    family: Family,
    files: &[PackageFile],
    what: &str,
) -> Vec<State> {
    let included =
        SYSROOT_PATHS.iter().chain([&CUDA_TARGETS]).map(|&pattern| PathFilter::Include(pattern.into()));
    let layout = Layout {
        links: SYSROOT_LINKS.iter().map(|&(link, target)| (link.into(), target.into())).collect(),
        filters: [PathFilter::Exclude("*".into())].into_iter().chain(included).collect(),
    };
    let unpacking = Unpacking {
        scope: &arch,
        family,
        layout: &layout,
        purpose: Purpose::Sysroot,
        converted_from_rpm: Vec::new(),
    };
    unpacking.trees(planner, files, what)
}

/// Every input counts by its contents and our binary is not among them, so neither a new base
/// nor a new gpufile compiles anything again.
fn compile(
    planner: &Planner,
    selection: &Selection,
    build: &Build,
    compiler: &State,
    sysroot: &State,
) -> Compiled {
    let (Build { component, version, .. }, arch) = (build, selection.platform);
    let key = Some((*component).into());
    let download = Task::new("source", format_args!("download {component} {version}"), key.clone());
    let source = fetch(planner, [("archive".to_owned(), build.source.clone())].into(), &download);
    let mut helpers = component.scripts();
    let (interface_script, build_script) = (helpers.remove(INTERFACE), helpers.remove(BUILD));
    let run = |action: &str, script: &str, work: Mount| {
        let task = Task::new(arch, format_args!("{action} {component} {version}"), key.clone());
        let script = task.file(SCRIPT, [PRELUDE, script].concat());
        let mut args = vec!["sh".to_owned(), format!("{}/{SCRIPT}", paths::JOB_FOLDER)];
        args.extend(build.configure.clone());
        let cuda_home = build.cuda.as_ref().map(|cuda| toolkit::home(&cuda.version));
        let mut command = planner.command(args, &planner.daemon().platform);
        for (name, text) in &helpers {
            let directory = format!("/{}", name.trim_end_matches(".sh"));
            command = command.mount(directory, Mount::read_only(&task.file(name, *text)));
        }
        command
            .env("TRIPLET", arch.triplet())
            .env("PROCESSOR", arch.rpm())
            .env("LIBDIR", selection.family.library_directory(arch))
            .env("CUDA_HOME", cuda_home.unwrap_or_default())
            .mount(paths::JOB_FOLDER, Mount::read_only(&script))
            .mount("/source", Mount::read_only(&source))
            .mount("/sysroot", Mount::read_only(sysroot))
            .mount("/ccache", planner.cache(&format!("ccache/{}", arch.deb()), Sharing::Shared))
            .mount(paths::TEMPORARY, work)
            .mount(paths::OUT, Mount::output(&State::scratch()))
            .root_keyed_by(planner.cache_key(CacheKey::Contents))
            .run(compiler, planner.step(&task))
    };
    let (mut interface, mut work) = (None, State::scratch());
    if let Some(script) = interface_script {
        let outputs = run("compile the interface of", script, Mount::output(&work));
        interface = Some(outputs.at(paths::OUT));
        work = outputs.at(paths::TEMPORARY);
    }
    let outputs = run("compile", build_script.unwrap_or_default(), Mount::disposable(&work));
    let installed = outputs.at(paths::OUT);
    Compiled { development_tree: interface.unwrap_or_else(|| installed.clone()), installed }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    const LIBTOOL: &str = include_str!("../../../components/ucx.libtool.sh");

    #[test]
    fn libtool_leaves_the_linkers_own_options_alone() {
        let (folder, flags) = (tempfile::tempdir().unwrap(), "-Xlinker -rpath -Xlinker /opt/x");
        let arguments = format!("libtool --mode=link echo {flags} -o libx.la -rpath /usr/lib a.lo");
        let mut libtool = Command::new("sh");
        libtool.args(["-c", LIBTOOL]).args(arguments.split(' ')).env("LIBDIR", "/usr/lib");
        let printed = String::from_utf8(libtool.current_dir(&folder).output().unwrap().stdout).unwrap();
        assert_eq!(printed, format!("{flags} a.lo -shared -Wl,-soname,libx.so.0 -o .libs/libx.so.0.0.0\n"));
    }
}
