//! Cross-compiles rdma-core and UCX with one native toolchain.

use gpufile_llb::llb::{CacheKey, Mount, Sharing, State};
use gpufile_model::arch::Arch;
use gpufile_model::layout::{Layout, PathFilter};
use gpufile_model::package::{Family, PackageFile};
use gpufile_model::protocol::{Purpose, paths};
use gpufile_model::resolution::{Build, Stack, Toolchain};
use gpufile_model::toolkit;

use super::layers::{Layer, Unpacking};
use super::online::fetch;
use super::package::package_build;
use super::planner::{Planner, Task};

const PRELUDE: &str = include_str!("../../../components/build-prelude.sh");
const LIBTOOL: &str = include_str!("../../../components/build-libtool.sh");
const SCRIPT: &str = "build.sh";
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
    /// What later builds are compiled against.
    interface: Option<State>,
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
        borrowed: Vec::new(),
    };
    let image = planner.image(image, &platform.platform(), None);
    let task = Task::new("toolchain", format_args!("assemble {what}"), None);
    planner.merge_layers(&image, unpacking.trees(planner, files, what), &task)
}

/// A layer for each of the stack's builds. Each can use the interfaces of those before it.
pub fn compile_all(
    planner: &Planner,
    stack: &Stack,
    sysroot: &[PackageFile],
    toolchain: &Toolchain,
) -> Vec<Layer> {
    let compiler = assemble_toolchain(planner, toolchain, "the compiler");
    let mut shared = sysroot_parts(planner, stack.platform, stack.family, sysroot, "the sysroot");
    let mut layers = Vec::new();
    for build in &stack.builds {
        let mut parts = shared.clone();
        if let Some(cuda) = &build.cuda {
            let family = if cuda.borrowed { Family::Rpm } else { stack.family };
            parts.extend(sysroot_parts(planner, stack.platform, family, &cuda.files, "CUDA's headers"));
        }
        let task =
            Task::new(stack.platform, format_args!("assemble the sysroot of {}", build.component), None);
        let sysroot = planner.merge_layers(&State::scratch(), parts, &task);
        let Compiled { interface, installed } = compile(planner, stack, build, &compiler, &sysroot);
        shared.extend(interface);
        layers.push(package_build(planner, stack, build, &installed));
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
    let unpacking =
        Unpacking { scope: &arch, family, layout: &layout, purpose: Purpose::Sysroot, borrowed: Vec::new() };
    unpacking.trees(planner, files, what)
}

/// Every input counts by its contents and our binary is not among them, so neither a new base
/// nor a new gpufile compiles anything again.
fn compile(planner: &Planner, stack: &Stack, build: &Build, compiler: &State, sysroot: &State) -> Compiled {
    let (Build { component, version, .. }, arch) = (build, stack.platform);
    let key = Some((*component).into());
    let download = Task::new("source", format_args!("download {component} {version}"), key.clone());
    let source = fetch(planner, [("archive".to_owned(), build.source.clone())].into(), &download);
    let run = |action: &str, script: &str, work: Mount| {
        let task = Task::new(arch, format_args!("{action} {component} {version}"), key.clone());
        let script = task.file(SCRIPT, [PRELUDE, script].concat());
        let mut args = vec!["sh".to_owned(), format!("{}/{SCRIPT}", paths::JOB_FOLDER)];
        args.extend(build.configure.clone());
        let cuda_home = build.cuda.as_ref().map(|cuda| toolkit::home(&cuda.version));
        planner
            .command(args, &planner.daemon().platform)
            .env("TRIPLET", arch.triplet())
            .env("PROCESSOR", arch.rpm())
            .env("LIBDIR", stack.family.library_directory(arch))
            .env("CUDA_HOME", cuda_home.unwrap_or_default())
            .mount(paths::JOB_FOLDER, Mount::read_only(&script))
            .mount("/libtool", Mount::read_only(&task.file("libtool.sh", LIBTOOL)))
            .mount("/source", Mount::read_only(&source))
            .mount("/sysroot", Mount::read_only(sysroot))
            .mount("/ccache", planner.cache(&format!("ccache/{}", arch.deb()), Sharing::Shared))
            .mount(paths::TEMPORARY, work)
            .mount(paths::OUT, Mount::output(&State::scratch()))
            .root_keyed_by(planner.cache_key(CacheKey::Contents))
            .run(compiler, planner.step(&task))
    };
    let (mut interface, mut work) = (None, State::scratch());
    if let Some(script) = component.interface_script() {
        let outputs = run("compile the interface of", script, Mount::output(&work));
        interface = Some(outputs.at(paths::OUT));
        work = outputs.at(paths::TEMPORARY);
    }
    let outputs = run("compile", component.build_script().unwrap_or_default(), Mount::disposable(&work));
    Compiled { interface, installed: outputs.at(paths::OUT) }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::LIBTOOL;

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
