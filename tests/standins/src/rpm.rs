//! Packing a tree with rpmbuild.

use std::fmt::Write;
use std::fs::{self, Metadata};
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;

use crate::architecture::Architecture;
use crate::command::{Run, offline};
use crate::package::{Dependency, Ldconfig, Package, is_configuration};
use crate::table;
use crate::tree::Tree;

/// What the package `filesystem` holds, and so no other owns.
pub const FILESYSTEM: &str = include_str!("../tables/el-filesystem.txt");

pub const DEFINITION: [&str; 2] = [include_str!("rpm.rs"), FILESYSTEM];

const MACROS: [&str; 5] = [
    "_build_id_links none",
    "_buildhost lab.test",
    "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
    "clamp_mtime_to_source_date_epoch 1",
    "use_source_date_epoch_as_buildtime 1",
];

/// Writes the package into the folder `destination`. Works in a folder beside `tree`.
pub fn pack(package: &Package, tree: &Tree, architecture: Architecture, destination: &Path) -> Result<()> {
    let work = tree.root().with_added_extension("rpmbuild");
    fs::create_dir_all(work.join("fileattrs"))?;
    // Dependencies come from ELF files alone, not from the interpreters of Debian's scripts.
    symlink("/usr/lib/rpm/fileattrs/elf.attr", work.join("fileattrs/elf.attr"))?;
    fs::write(work.join("package.spec"), preamble(package)? + &scripts(package)? + &files(package, tree)?)?;

    let folders = [("_topdir", &*work), ("_fileattrsdir", &work.join("fileattrs")), ("_rpmdir", destination)];
    let payload = if package.rpm.is_uncompressed { "w.ufdio" } else { "w0.xzdio" };
    offline("rpmbuild")
        .args(["-bb", "--quiet", "--nodeps", "--target", architecture.rpm()])
        .args(MACROS.map(|definition| format!("--define={definition}")))
        .args(folders.map(|(name, folder)| format!("--define={name} {}", folder.display())))
        .arg(format!("--define=_binary_payload {payload}"))
        .arg("--buildroot")
        .args([tree.root(), &work.join("package.spec")])
        .run()
}

fn preamble(package: &Package) -> Result<String> {
    let Package { name, version, release, .. } = package;
    let mut text = format!("Name: {name}\nVersion: {version}\nRelease: {release}\n");
    writeln!(text, "Summary: Stand-in for {name}\nLicense: Various")?;
    writeln!(text, "AutoReq: {}", if package.rpm.requires_sonames { "yes" } else { "no" })?;
    if package.fits_any_architecture {
        writeln!(text, "BuildArch: noarch")?;
    }
    for dependency in &package.depends {
        match dependency {
            Dependency::Any(name) => writeln!(text, "Requires: {name}"),
            Dependency::AtLeast(name, version) => writeln!(text, "Requires: {name} >= {version}"),
            Dependency::Exactly(name, version) => writeln!(text, "Requires: {name} = {version}"),
        }?;
    }
    writeln!(text, "{}\n%description\nMade for tests.", package.rpm.tags.join("\n"))?;
    Ok(text)
}

fn scripts(package: &Package) -> Result<String> {
    let mut text = String::from(package.rpm.sections);
    if package.ldconfig != Ldconfig::Never {
        writeln!(text, "%post -p /sbin/ldconfig\n%postun -p /sbin/ldconfig")?;
    }
    let skip_upgrades = "[ \"$1\" = 0 ] || exit 0\n";
    for (section, guard, commands) in [
        ("pre", "", &package.scripts.before_install),
        ("post", "", &package.scripts.after_install),
        ("preun", skip_upgrades, &package.scripts.before_removal),
        ("postun", skip_upgrades, &package.scripts.after_removal),
    ] {
        if let Some(commands) = commands {
            writeln!(text, "%{section}\n{guard}{commands}")?;
        }
    }
    Ok(text)
}

fn files(package: &Package, tree: &Tree) -> Result<String> {
    let system: Vec<&str> = table::rows(FILESYSTEM).map(|[path, _]| path).collect();
    let mut text = String::from("%files\n%defattr(-,root,root,-)\n");
    for (path, metadata) in tree.entries()? {
        if package.name == "filesystem" || !system.contains(&path.as_str()) {
            writeln!(text, "{} \"{path}\"", attributes(package, &path, &metadata))?;
        }
    }
    for path in &package.rpm.ghosts {
        writeln!(text, "%ghost %attr(0644,root,root) {path}")?;
    }
    Ok(text)
}

fn attributes(package: &Package, path: &str, metadata: &Metadata) -> String {
    match &package.foreign_file {
        Some(file) if file.path == path => format!("%attr(-,{0},{0})", file.user),
        _ if metadata.is_dir() => "%dir".into(),
        _ if is_configuration(path, metadata) => "%config(noreplace)".into(),
        _ => String::new(),
    }
}
