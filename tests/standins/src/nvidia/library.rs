//! Tiny libraries and headers that know only their version.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::architecture::Architecture;
use crate::command::{Run, offline};
use crate::tree::Tree;

#[derive(Clone)]
pub struct Library {
    /// `cudart` for `libcudart.so`.
    pub name: String,
    /// What ends the soname.
    pub interface: String,
    /// What ends the file's name.
    pub version: String,
    pub call: Option<VersionCall>,
    /// The sonames that it is linked with.
    pub needs: Vec<String>,
    pub architecture: Architecture,
}

/// The ways in which NVIDIA's libraries report their version.
#[derive(Clone, Copy)]
pub enum VersionCall {
    Stores(&'static str, u32),
    Returns(&'static str, u32),
    /// Stores the major, minor or patch number, as its first argument asks.
    Property(&'static str, [u32; 3]),
}

impl Library {
    pub fn new(name: &str, interface: &str, version: &str, architecture: Architecture) -> Self {
        let (name, interface, version) = (name.into(), interface.into(), version.into());
        Self { name, interface, version, call: None, needs: Vec::new(), architecture }
    }

    pub fn soname(&self) -> String {
        format!("lib{}.so.{}", self.name, self.interface)
    }

    /// Adds the library and its soname's link to `folder`.
    pub fn add_shared(&self, tree: &Tree, folder: &str) -> Result<()> {
        let file = format!("lib{}.so.{}", self.name, self.version);
        self.link(tree, &format!("{folder}/{file}"))?;
        tree.symlink(&format!("{folder}/{}", self.soname()), &file)
    }

    /// Adds the name that the linker looks for.
    pub fn add_link(&self, tree: &Tree, folder: &str) -> Result<()> {
        tree.symlink(&format!("{folder}/lib{}.so", self.name), &self.soname())
    }

    pub fn add_static(&self, tree: &Tree, path: &str) -> Result<()> {
        let object = beside(tree, "version.o");
        self.compiler(tree)?.args(["-c", "-o"]).arg(&object).run()?;
        offline(self.architecture.tool("ar")).arg("rcsD").args([tree.place(path)?, object]).run()?;
        tree.set_mode(path, 0o644)
    }

    /// Adds a header that has `definitions` and declares the version call.
    pub fn add_header(&self, tree: &Tree, path: &str, definitions: &str) -> Result<()> {
        let declaration = self.call.map(|call| call.signature() + ";\n").unwrap_or_default();
        let linkage = |line| format!("#ifdef __cplusplus\n{line}\n#endif\n");
        let (open, close) = (linkage("extern \"C\" {"), linkage("}"));
        tree.file(path, 0o644, &format!("#pragma once\n{definitions}{open}{declaration}{close}"))
    }

    /// Adds the library alone, under any name.
    pub fn link(&self, tree: &Tree, path: &str) -> Result<()> {
        let mut command = self.compiler(tree)?;
        command.args(["-shared", "-s", "-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN"]);
        for soname in &self.needs {
            // The linker copies only the soname, so an empty library will do.
            let empty = beside(tree, soname);
            let flags = ["-shared", "-nostdlib", "-xc", "/dev/null", &format!("-Wl,-soname,{soname}"), "-o"];
            offline(self.architecture.tool("gcc")).args(flags).arg(&empty).run()?;
            command.arg(empty);
        }
        command.arg(format!("-Wl,-soname,{}", self.soname())).arg("-o").arg(tree.place(path)?).run()?;
        tree.set_mode(path, 0o755)
    }

    fn compiler(&self, tree: &Tree) -> Result<Command> {
        let source = beside(tree, "version.c");
        let mark =
            format!("__attribute__((used)) static const char mark[] = \"stand-in {}\";\n", self.version);
        fs::write(&source, mark + &self.call.map(VersionCall::definition).unwrap_or_default())?;
        let mut command = offline(self.architecture.tool("gcc"));
        command.arg("-fPIC").arg(source);
        Ok(command)
    }
}

impl VersionCall {
    fn signature(self) -> String {
        match self {
            Self::Stores(name, _) => format!("int {name}(int *version)"),
            Self::Returns(name, _) => format!("unsigned long {name}(void)"),
            Self::Property(name, _) => format!("int {name}(int property, int *value)"),
        }
    }

    fn definition(self) -> String {
        let body = match self {
            Self::Stores(_, number) => format!("*version = {number}; return 0;"),
            Self::Returns(_, number) => format!("return {number};"),
            Self::Property(_, [major, minor, patch]) => {
                format!("*value = property == 0 ? {major} : property == 1 ? {minor} : {patch}; return 0;")
            }
        };
        format!("{} {{ {body} }}\n", self.signature())
    }
}

/// The first three numbers of a version from the tables.
pub fn numbers(version: &str) -> [u32; 3] {
    let mut parts = version.split('.').map(|part| part.parse().expect("the tables' versions are numbers"));
    [(); 3].map(|()| parts.next().unwrap_or(0))
}

/// A place for intermediate files, outside the package.
fn beside(tree: &Tree, name: &str) -> PathBuf {
    tree.root().with_file_name(name)
}
