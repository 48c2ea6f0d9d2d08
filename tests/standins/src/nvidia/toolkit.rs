//! The packages of one CUDA release.

use anyhow::{Result, bail};

use super::Recipe;
use super::library::{Library, VersionCall, numbers};
use super::repository::Repository;
use crate::architecture::Architecture;
use crate::package::{Dependency, Ldconfig, Package};
use crate::table;
use crate::tree::Tree;

const VERSIONS: &str = include_str!("../../tables/cuda-versions.txt");
const PACKAGES: &str = include_str!("../../tables/cuda-packages.txt");
const LIBRARIES: &str = include_str!("../../tables/cuda-libraries.txt");
const SONAMES: &str = include_str!("../../tables/cuda-sonames.txt");

pub const DEFINITION: [&str; 5] = [include_str!("toolkit.rs"), VERSIONS, PACKAGES, LIBRARIES, SONAMES];

const LAST_RELEASE_FOR_PPC64LE: [u32; 3] = [12, 4, 1];

const CONFIG_PACKAGES: &str =
    "cuda-toolkit-config-common cuda-toolkit-{major}-config-common cuda-toolkit-*-config-common";

/// A release, as one repository has it.
#[derive(Clone, Copy)]
struct Toolkit {
    major: u32,
    minor: u32,
    release: &'static str,
    repository: Repository,
}

pub fn recipes(release: &'static str, repository: Repository) -> Vec<Recipe> {
    if repository.architecture == Architecture::Ppc64le && numbers(release) > LAST_RELEASE_FOR_PPC64LE {
        return Vec::new();
    }
    let [major, minor, _] = numbers(release);
    let toolkit = Toolkit { major, minor, release, repository };
    table::rows(PACKAGES).filter_map(|row| toolkit.recipe(row)).collect()
}

impl Toolkit {
    fn recipe(self, [name, component, contents, dependencies]: [&'static str; 4]) -> Option<Recipe> {
        let version = self.version(component)?;
        let mut package = Package::new(&self.name(name), version, "1");
        package.fits_any_architecture = name.ends_with("config-common");
        let dependencies = dependencies.split_whitespace().flat_map(|word| match word {
            "config" => CONFIG_PACKAGES.split(' '),
            word => word.split(' '),
        });
        package.depends = dependencies.filter_map(|word| self.dependency(word)).collect();
        if contents.contains("library:") || contents.contains("loader-path") || contents == "driver" {
            package.ldconfig = Ldconfig::Script;
        }
        if contents.contains("stub:") {
            // A stub must not pass for the driver's library.
            package.rpm.tags.push("AutoProv: no".into());
        }
        if contents == "alternatives" {
            self.register_alternatives(&mut package);
        }
        let fill = move |tree: &Tree| {
            contents.split_whitespace().try_for_each(|content| self.add_content(tree, content, version))?;
            self.link_target_folders(tree)
        };
        Some(Recipe { package, fill: Box::new(fill) })
    }

    fn version(self, component: &str) -> Option<&'static str> {
        cell::<10>(VERSIONS, component, self.release)
    }

    fn name(self, pattern: &str) -> String {
        let dev = self.repository.dev();
        let name = match (self.major, pattern) {
            (10, "libcublas-*") if self.has_cublas_apart() => "libcublas10".into(),
            (10, "libcublas-dev-*") if self.has_cublas_apart() => format!("libcublas-{dev}"),
            (10, _) => pattern.strip_prefix("lib").map_or(pattern.into(), |rest| format!("cuda-{rest}")),
            _ => pattern.replace("-dev-", &format!("-{dev}-")),
        };
        name.replace('*', &format!("{}-{}", self.major, self.minor))
            .replace("{major}", &self.major.to_string())
            .replace("{nsight}", self.nsight_release().unwrap_or_default())
    }

    /// In 10.1 and 10.2, cuBLAS has no release in its name and lies in the system's folders.
    fn has_cublas_apart(self) -> bool {
        self.major == 10 && self.minor > 0
    }

    fn nsight_release(self) -> Option<&'static str> {
        Some(self.version("nsight")?.rsplit_once('.')?.0)
    }

    fn dependency(self, word: &str) -> Option<Dependency> {
        let word = match word.split_once(':') {
            Some((format, word)) => (format == self.repository.pick("deb", "rpm")).then_some(word)?,
            None => word,
        };
        let pattern = word.trim_end_matches(">=");
        let Some([_, component, ..]) = table::rows::<4>(PACKAGES).find(|row| row[0] == pattern) else {
            return Some(Dependency::Any(word.into()));
        };
        let (name, version) = (self.name(pattern), self.version(component)?);
        Some(if pattern == word { Dependency::Any(name) } else { Dependency::AtLeast(name, version.into()) })
    }

    fn register_alternatives(self, package: &mut Package) {
        let (home, priority) = (self.home(), self.major * 10 + self.minor);
        let names = ["cuda".into(), format!("cuda-{}", self.major)];
        let install =
            |name| format!("update-alternatives --install /usr/local/{name} {name} {home} {priority}");
        let remove = |name| format!("update-alternatives --remove {name} {home}");
        package.scripts.after_install = Some(names.each_ref().map(install).join("\n"));
        package.scripts.before_removal = Some(names.each_ref().map(remove).join("\n"));
    }

    fn home(self) -> String {
        format!("/usr/local/cuda-{}.{}", self.major, self.minor)
    }

    fn target_folder(self, home: &str, folder: &str) -> String {
        format!("{home}/targets/{}/{folder}", self.repository.target())
    }

    /// Adds what one word of the table's `contents` stands for.
    fn add_content(self, tree: &Tree, content: &str, version: &str) -> Result<()> {
        let home = self.home();
        let (lib, include) = if self.has_cublas_apart() && content.contains(":cublas") {
            (self.repository.system_libraries(), "/usr/include".into())
        } else {
            (self.target_folder(&home, "lib"), self.target_folder(&home, "include"))
        };
        let driver_library = |name| Library::new(name, "1", version, self.repository.architecture);
        let loader_path = |file: &str, home: &str| {
            tree.file(&format!("/etc/ld.so.conf.d/{file}.conf"), 0o644, &self.target_folder(home, "lib\n"))
        };
        match content.split_once(':').unwrap_or((content, "")) {
            ("library" | "development", name) if self.interface(name).is_none() => Ok(()),
            ("library", name) => self.library(name, version).add_shared(tree, &lib),
            ("link", name) => self.library(name, version).add_link(tree, &lib),
            ("development", name) => {
                let (library, [.., header, _]) = (self.library(name, version), library_row(name));
                library.add_link(tree, &lib)?;
                library.add_static(tree, &format!("{lib}/lib{name}_static.a"))?;
                library.add_header(tree, &format!("{include}/{header}"), &self.definitions(name))
            }
            ("stub", name) => driver_library(name).link(tree, &format!("{lib}/stubs/lib{name}.so")),
            ("header", path) => tree.file(&format!("{include}/{path}"), 0o644, &self.plain_header(path)),
            ("program", path) => self.add_program(tree, &format!("{home}/{path}"), version),
            ("nsight", _) => {
                let path =
                    format!("/opt/nvidia/nsight-compute/{}/ncu", self.nsight_release().unwrap_or(version));
                self.add_program(tree, &path, version)
            }
            ("compat", _) => {
                driver_library("cuda").add_shared(tree, &format!("{home}/compat"))?;
                driver_library("cuda").add_link(tree, &format!("{home}/compat"))
            }
            ("driver", _) => driver_library("cuda").add_shared(tree, &self.repository.system_libraries()),
            ("loader-path", _) => loader_path("000_cuda", "/usr/local/cuda"),
            // Later releases leave this to their config-common packages.
            ("early-loader-path", _) => match self.version("config") {
                None => loader_path(&format!("cuda-{}-{}", self.major, self.minor), &home),
                Some(_) => Ok(()),
            },
            ("major-loader-path", _) => {
                let major = self.major;
                loader_path(&format!("{}_cuda-{major}", 1000 - major), &format!("/usr/local/cuda-{major}"))
            }
            ("alternatives", _) => tree.directory(&home),
            _ => bail!("`{content}` is not a kind of content"),
        }
    }

    /// Every package with files in one of the target's folders also ships the link to it.
    fn link_target_folders(self, tree: &Tree) -> Result<()> {
        let home = self.home();
        for (link, folder) in [("lib64", "lib"), ("include", "include")] {
            if tree.on_disk(&self.target_folder(&home, folder)).exists() {
                let target = format!("targets/{}/{folder}", self.repository.target());
                tree.symlink(&format!("{home}/{link}"), &target)?;
            }
        }
        Ok(())
    }

    fn library(self, name: &str, version: &str) -> Library {
        let [_, call, _, needs] = library_row(name);
        let version = if name == "nvToolsExt" { "1.0.0" } else { version };
        let interface = self.interface(name).expect("the release has the library");
        let mut library = Library::new(name, interface, version, self.repository.architecture);
        library.call = match call {
            "" => None,
            "cudaRuntimeGetVersion" => Some(VersionCall::Stores(call, self.number())),
            _ => Some(VersionCall::Property(call, numbers(version))),
        };
        let soname = |name| Some(format!("lib{name}.so.{}", self.interface(name)?));
        library.needs = needs.split_whitespace().filter_map(soname).collect();
        library
    }

    fn interface(self, library: &str) -> Option<&'static str> {
        cell::<9>(SONAMES, library, &format!("{}.{}", self.major, self.minor))
    }

    fn number(self) -> u32 {
        self.major * 1000 + self.minor * 10
    }

    fn definitions(self, library: &str) -> String {
        if library == "cudart" {
            format!("#define CUDART_VERSION {}\n", self.number())
        } else {
            String::new()
        }
    }

    fn plain_header(self, path: &str) -> String {
        match path {
            "cuda.h" => format!("#define CUDA_VERSION {}\n", self.number()),
            "cuda_runtime.h" => "#include \"cuda_runtime_api.h\"\n".into(),
            _ => "/* A stand-in. */\n".into(),
        }
    }

    fn add_program(self, tree: &Tree, path: &str, version: &str) -> Result<()> {
        let Self { major, minor, .. } = self;
        let text = format!(
            "#!/bin/sh\n\
             [ \"$1\" = --version ] || {{ echo \"$0 is a stand-in: it only knows --version\" >&2; exit 1; }}\n\
             echo 'Cuda compilation tools, release {major}.{minor}, V{version}'\n"
        );
        tree.file(path, 0o755, &text)
    }
}

/// Looks in a table whose first row names releases. A dash gives `None`.
fn cell<const N: usize>(table: &'static str, name: &str, release: &str) -> Option<&'static str> {
    let column = table::rows::<N>(table).next().and_then(|row| row.iter().position(|cell| *cell == release));
    let row = table::rows::<N>(table).find(|row| row[0] == name).expect("the name is in the table");
    Some(row[column.expect("the release is in the table")]).filter(|cell| *cell != "-")
}

fn library_row(name: &str) -> [&'static str; 4] {
    table::rows(LIBRARIES).find(|row| row[0] == name).expect("the library is in the table")
}

#[cfg(test)]
mod tests {
    use super::super::repository::REPOSITORIES;
    use super::*;

    #[test]
    fn only_the_compiler_comes_from_outside_a_release() {
        let [_, releases @ ..] = table::rows::<10>(VERSIONS).next().unwrap();
        for (release, repository) in releases.iter().flat_map(|release| REPOSITORIES.map(|r| (release, r))) {
            let packages: Vec<Package> =
                recipes(release, repository).into_iter().map(|r| r.package).collect();
            for dependency in packages.iter().flat_map(|package| &package.depends) {
                let is_met = match dependency {
                    Dependency::Any(name) => {
                        name == repository.pick("build-essential", "gcc-c++")
                            || packages.iter().any(|package| package.name == *name)
                    }
                    Dependency::AtLeast(name, version) | Dependency::Exactly(name, version) => {
                        packages.iter().any(|package| package.name == *name && package.version == *version)
                    }
                };
                assert!(is_met, "{dependency:?} in {release} for {}", repository.folder);
            }
        }
    }
}
