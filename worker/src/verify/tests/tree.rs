//! A small image in a temporary folder.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use gpufile_model::arch::Arch;
use gpufile_model::checks::facts::FACTS;
use gpufile_model::checks::{Expected, Report, Settings};
use gpufile_model::component::Component;
use gpufile_model::component::statement::Statement;
use gpufile_oci::ImageConfig;
use itertools::Itertools;
use tempfile::TempDir;

use crate::fs::{Root, under};
use crate::verify::{OldReport, inspect};

pub const TOOLKIT: &str = "/usr/local/cuda-12.4/lib64";
/// ELF's numbers for machines that no test runs on.
pub const S390X: u16 = 22;
pub const CUDA: u16 = 190;

pub struct Tree {
    folder: TempDir,
    pub settings: Settings,
}

/// A program or library under construction.
#[must_use]
pub struct Linked<'a> {
    tree: &'a Tree,
    path: String,
    work: TempDir,
    source: String,
    arguments: Vec<String>,
}

impl Tree {
    /// It has a loader that searches `/usr/lib`, and nothing else.
    pub fn new() -> Self {
        let settings = Settings {
            asked: Default::default(),
            platform: Arch::native(),
            path: "/usr/local/cuda/bin:/usr/bin".into(),
            library_path: String::new(),
            statements: Vec::new(),
            admitted: Default::default(),
        };
        let tree = Self { folder: TempDir::new().unwrap(), settings };
        tree.library(tree.interpreter()).says("/usr/lib/").link();
        tree
    }

    pub fn with_cuda() -> Self {
        let mut tree = Self::new();
        tree.versioned(TOOLKIT, "libcudart.so.12", ".4.127").link();
        tree.symlink("/usr/local/cuda", "cuda-12.4");
        tree.settings.library_path = "/usr/local/nvidia/lib:/usr/local/cuda/lib64".into();
        tree
    }

    fn interpreter(&self) -> &'static str {
        FACTS.interpreters[&self.settings.platform].to_str().unwrap()
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// Where `path` is on the disk, in a folder that exists.
    pub fn place(&self, path: &str) -> PathBuf {
        let file = under(self.root(), Path::new(path));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        file
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.place(path), contents).unwrap();
    }

    pub fn symlink(&self, path: &str, target: &str) {
        symlink(target, self.place(path)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.place(path)).unwrap();
    }

    pub fn set_machine(&self, path: &str, machine: u16) {
        const AT: u64 = 18;
        let file = OpenOptions::new().write(true).open(self.place(path)).unwrap();
        file.write_all_at(&machine.to_le_bytes(), AT).unwrap();
    }

    pub fn program(&self, path: &str) -> Linked<'_> {
        self.linked(path).flag(&format!("-Wl,-e,0,--dynamic-linker={}", self.interpreter()))
    }

    pub fn library(&self, path: &str) -> Linked<'_> {
        self.linked(path).flag("-shared").flag(&format!("-Wl,-soname,{}", path.rsplit('/').next().unwrap()))
    }

    /// A library whose file has more numbers than its soname, which is a link.
    pub fn versioned(&self, folder: &str, soname: &str, more: &str) -> Linked<'_> {
        self.symlink(&format!("{folder}/{soname}"), &format!("{soname}{more}"));
        self.library(&format!("{folder}/{soname}{more}")).flag(&format!("-Wl,-soname,{soname}"))
    }

    fn linked(&self, path: &str) -> Linked<'_> {
        let (work, source, arguments) = (TempDir::new().unwrap(), String::new(), Vec::new());
        Linked { tree: self, path: path.into(), work, source, arguments }
    }

    /// Replaces all that the image states.
    pub fn state(&mut self, variables: &[(&str, &str)]) {
        let mut config = ImageConfig::default();
        variables.iter().for_each(|(name, value)| config.set_env(name, value));
        self.settings.statements = Statement::all(&config);
    }

    /// As a recipe whose build installs the component. Text that is no version stands for any.
    pub fn install(&mut self, component: Component, version: &str) {
        self.settings
            .asked
            .components
            .insert(component, Expected { version: version.parse().ok(), is_new: true });
    }

    /// The same, on a base that has it.
    pub fn keep(&mut self, component: Component, version: &str) {
        self.settings
            .asked
            .components
            .insert(component, Expected { version: version.parse().ok(), is_new: false });
    }

    pub fn ldconfig(&self, format: &str) {
        run(Command::new("/sbin/ldconfig").args(["-X", "-c", format, "-r"]).arg(self.root()));
    }

    pub fn report(&self) -> Report {
        inspect(Root(self.root()), &self.settings, OldReport::Compared).unwrap()
    }

    /// Each finding must have the severity, check and file that start its line, and the rest in its text.
    #[track_caller]
    pub fn assert_finds(&self, expected: &[&str]) {
        assert_has_findings(&self.report(), expected);
    }
}

#[track_caller]
pub fn assert_has_findings(report: &Report, expected: &[&str]) {
    let found = report.findings.iter().map(|each| format!("{} {} {each}", each.severity, each.check));
    let found = found.collect_vec();
    let fits = |(found, expected): (&String, &&str)| {
        let (start, rest) = expected.split_once(" … ").unwrap_or((expected, ""));
        found.starts_with(start) && found.contains(rest)
    };
    let is_as_expected = found.len() == expected.len() && found.iter().zip(expected).all(fits);
    assert!(is_as_expected, "found {found:#?}, expected {expected:#?}");
}

impl Linked<'_> {
    pub fn flag(mut self, flag: &str) -> Self {
        self.arguments.push(flag.into());
        self
    }

    pub fn rpath(self, folders: &str) -> Self {
        self.flag(&format!("-Wl,--disable-new-dtags,-rpath,{folders}"))
    }

    pub fn runpath(self, folders: &str) -> Self {
        self.flag(&format!("-Wl,--enable-new-dtags,-rpath,{folders}"))
    }

    /// Compiles a C string in.
    pub fn says(mut self, text: &str) -> Self {
        self.source += &format!(".section .rodata\n.byte 0\n.asciz \"{text}\"\n");
        self
    }

    pub fn defines(mut self, version: &str) -> Self {
        self.source += ".data\n.globl thing\n.type thing, %object\n.size thing, 8\nthing: .quad 0\n";
        let script = self.work.path().join("versions");
        fs::write(&script, format!("{version} {{ thing; }};")).unwrap();
        self.flag(&format!("-Wl,--version-script={}", script.display()))
    }

    pub fn needs(self, soname: &str) -> Self {
        self.linked_with(soname, |library| library)
    }

    pub fn needs_version(mut self, soname: &str, version: &str) -> Self {
        self.source += ".data\n.quad thing\n";
        self.linked_with(soname, |library| library.defines(version))
    }

    fn linked_with(self, soname: &str, fill: impl FnOnce(Linked) -> Linked) -> Self {
        let library = self.work.path().join(soname);
        fill(self.tree.library(soname)).link_to(&library);
        self.flag(library.to_str().unwrap())
    }

    pub fn link(self) {
        let file = self.tree.place(&self.path);
        self.link_to(&file);
    }

    fn link_to(self, file: &Path) {
        let source = self.work.path().join("source.s");
        fs::write(&source, &self.source).unwrap();
        let mut command = Command::new("cc");
        run(command
            .args(["-nostdlib", "-Wl,--no-as-needed", "-o"])
            .args([file, &source])
            .args(&self.arguments));
    }
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
