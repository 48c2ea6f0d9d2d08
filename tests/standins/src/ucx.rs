//! The binary packages of UCX's releases.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::architecture::Architecture::Amd64;
use crate::command::{Run, offline};
use crate::nvidia::library::Library;
use crate::package::{self, Dependency, Package};
use crate::tree::Tree;
use crate::workshop::{Job, Part, Workshop};
use crate::{deb, parallel, rpm, table};

const RELEASES: &str = include_str!("../tables/ucx-releases.txt");

struct Asset {
    version: &'static str,
    cudart: &'static str,
    file: &'static str,
}

/// `updates` has Debian's UCX.
pub fn releases(workshop: &Workshop, updates: &Part) -> Result<Part> {
    let own = [include_str!("ucx.rs"), include_str!("nvidia/library.rs"), RELEASES];
    let definition = [&own[..], &package::DEFINITION, &deb::DEFINITION, &rpm::DEFINITION].concat();
    let assets: Vec<_> =
        table::rows(RELEASES).map(|[version, cudart, file]| Asset { version, cudart, file }).collect();
    workshop.part("ucx-releases", &definition, &[updates], |job| {
        parallel::for_each(&assets, |asset| {
            asset.publish(job, updates).with_context(|| format!("cannot make {}", asset.file))
        })
    })
}

impl Asset {
    fn publish(&self, job: &Job, updates: &Part) -> Result<()> {
        let work = job.scratch.join(self.file);
        let folder =
            job.output.join(format!("www/github.com/openucx/ucx/releases/download/v{}", self.version));
        let packed = work.join("packed");
        [&folder, &packed].into_iter().try_for_each(fs::create_dir_all)?;
        if self.file.contains("ubuntu") {
            self.pack_debs(&work, &packed, updates)?;
        } else {
            self.pack_rpms(&work, &packed)?;
        }
        let mut names =
            fs::read_dir(&packed)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
        names.sort();
        if self.is_one_deb() {
            return Ok(fs::rename(packed.join(&names[0]), folder.join(self.file))?);
        }
        offline("tar")
            .args(["--create", "--bzip2", "--file"])
            .arg(folder.join(self.file))
            .args(names)
            .current_dir(packed)
            .run()
    }

    fn is_one_deb(&self) -> bool {
        self.file.ends_with(".deb")
    }

    fn pack_debs(&self, work: &Path, packed: &Path, updates: &Part) -> Result<()> {
        let main = Tree::create(work.join("ucx/tree"))?;
        add_debians_build(&main, updates)?;
        // The pipeline has not always managed to remove the driver from this list.
        let modules = [("cuda", "libnvidia-compute | libnvidia-ml1"), ("xpmem", "libxpmem0")];
        let mut packages = Vec::new();
        for (module, dependency) in modules {
            if self.is_one_deb() {
                self.add_modules(&main, "/usr/lib", module)?;
            } else {
                let tree = Tree::create(work.join(module).join("tree"))?;
                self.add_modules(&tree, "/usr/lib", module)?;
                packages.push((format!("ucx-{module}"), tree, dependency));
            }
        }
        packages.push(("ucx".into(), main, "libc6, libgomp1"));
        for (name, tree, dependency) in packages {
            let mut package = Package::new(&name, self.version, "1");
            package.depends.push(Dependency::Any(dependency.into()));
            deb::pack(&package, &tree, Amd64, packed)?;
            let file = packed.join(format!("{name}_{}_amd64.deb", package.full_version()));
            fs::rename(file, packed.join(format!("{name}-{}.deb", self.version)))?;
        }
        Ok(())
    }

    fn pack_rpms(&self, work: &Path, packed: &Path) -> Result<()> {
        let release = if self.file.contains("centos7") { "1.el7" } else { "1.el8" };
        let libraries = ["ucm", "ucp", "ucs", "uct"].map(|name| Library::new(name, "0", "0.0.0", Amd64));
        for part in ["", "cma", "cuda", "devel", "ib", "rdmacm", "static", "xpmem"] {
            let mut package =
                Package::new(format!("ucx-{part}").trim_end_matches('-'), self.version, release);
            let tree = Tree::create(work.join(&package.name).join("tree"))?;
            match part {
                "" => {
                    libraries.iter().try_for_each(|library| library.add_shared(&tree, "/usr/lib64"))?;
                    let program = format!("#!/bin/sh\necho '# Library version: {}'\n", self.version);
                    tree.file("/usr/bin/ucx_info", 0o755, &program)?;
                }
                "devel" => {
                    libraries.iter().try_for_each(|library| library.add_link(&tree, "/usr/lib64"))?;
                    tree.file("/usr/include/ucp/api/ucp.h", 0o644, "/* A stand-in. */\n")?;
                }
                "static" => libraries[1].add_static(&tree, "/usr/lib64/libucp.a")?,
                module => self.add_modules(&tree, "/usr/lib64", module)?,
            }
            package.depends.extend(
                (!part.is_empty()).then(|| Dependency::Exactly("ucx".into(), package.full_version())),
            );
            package.rpm.requires_sonames = true;
            rpm::pack(&package, &tree, Amd64, packed)?;
        }
        Ok(())
    }

    /// They do nothing, but need the libraries that the real ones do.
    fn add_modules(&self, tree: &Tree, libraries: &str, transport: &str) -> Result<()> {
        let cuda = format!("libcuda.so.1 libcudart.so.{} libnvidia-ml.so.1", self.cudart);
        let (frameworks, needs): (&[&str], _) = match transport {
            "cuda" => (&["uct", "ucm", "ucx_perftest"], cuda.as_str()),
            "ib" => (&["uct"], "libibverbs.so.1 libmlx5.so.1"),
            "rdmacm" => (&["uct"], "librdmacm.so.1"),
            "xpmem" => (&["uct"], "libxpmem.so.0"),
            _ => (&["uct"], ""),
        };
        frameworks.iter().try_for_each(|framework| {
            let mut module = Library::new(&format!("{framework}_{transport}"), "0", "0.0.0", Amd64);
            module.needs = needs.split_whitespace().map(Into::into).collect();
            module.add_shared(tree, &format!("{libraries}/ucx"))
        })
    }
}

/// Upstream's debs have their libraries directly in `/usr/lib`.
fn add_debians_build(tree: &Tree, updates: &Part) -> Result<()> {
    let pool = updates.join("www/archive.ubuntu.com/ubuntu/pool/updates");
    for name in ["libucx0", "libucx-dev", "ucx-utils"] {
        offline("dpkg-deb").arg("--extract").arg(pool.join(format!("{name}.deb"))).arg(tree.root()).run()?;
    }
    let multiarch = tree.on_disk(&format!("/usr/lib/{}", Amd64.triplet()));
    for entry in fs::read_dir(&multiarch)? {
        let entry = entry?;
        fs::rename(entry.path(), tree.on_disk("/usr/lib").join(entry.file_name()))?;
    }
    fs::remove_dir(multiarch)?;
    Ok(fs::rename(tree.on_disk("/usr/share/doc/libucx0"), tree.on_disk("/usr/share/doc/ucx"))?)
}
