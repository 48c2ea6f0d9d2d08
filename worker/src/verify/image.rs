//! An image's files, by the paths that they have inside it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use gpufile_model::arch::Arch;
use gpufile_model::checks::facts::{FACTS, file_name};
use itertools::Itertools;
use walkdir::WalkDir;
use walkdir::os::unix::PermissionsExt;

use crate::elf::Binary;
use crate::fs::{Root, under};

/// A library's constants come before its GPU code, which can be gigabytes.
const MAX_READ_BYTES: u64 = 16 << 20;

pub struct Image<'a> {
    pub root: Root<'a>,
    pub platform: Arch,
    /// Every program and shared library, in order, but for stubs and [`FACTS`]' unchecked paths.
    pub objects: Vec<Rc<Object>>,
    /// Whatever is named like a shared library there, links included.
    pub libraries: BTreeMap<String, Vec<PathBuf>>,
    opened: RefCell<HashMap<PathBuf, Option<Rc<Object>>>>,
}

pub struct Object {
    /// Without links.
    pub path: PathBuf,
    pub binary: Binary,
    pub is_native: bool,
}

impl<'a> Image<'a> {
    pub fn scan(root: Root<'a>, platform: Arch) -> Result<Self> {
        let (objects, libraries, opened) = Default::default();
        let mut image = Self { root, platform, objects, libraries, opened };
        let inside = |path: &Path| Path::new("/").join(path.strip_prefix(root.0).unwrap_or(path));
        let walk = WalkDir::new(root.0).sort_by_file_name().into_iter().filter_entry(|entry| {
            !entry.file_type().is_dir() || entry.depth() == 0 || is_checked(&inside(entry.path()))
        });
        for entry in walk {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy();
            let is_library = !entry.file_type().is_dir() && is_library_name(&name);
            let is_file = entry.file_type().is_file();
            if !(is_library || is_file && entry.metadata()?.permissions().mode() & 0o111 != 0) {
                continue;
            }
            let path = inside(entry.path());
            if is_file && is_checked(&path) {
                image.objects.extend(image.object_at(&path));
            }
            if is_library {
                image.libraries.entry(name.into_owned()).or_default().push(path);
            }
        }
        Ok(image)
    }

    /// The program or library that `path` leads to.
    pub fn object(&self, path: &Path) -> Option<Rc<Object>> {
        if let Some(known) = self.opened.borrow().get(path) {
            return known.clone();
        }
        let object = self.object_at(&self.root.resolve(path).ok()?);
        self.opened.borrow_mut().insert(path.to_owned(), object.clone());
        object
    }

    /// The same, if the image's loader would accept it.
    pub fn native(&self, path: &Path) -> Option<Rc<Object>> {
        self.object(path).filter(|object| object.is_native)
    }

    /// The native libraries that have this name, wherever they are.
    pub fn copies(&self, name: &str) -> impl Iterator<Item = Rc<Object>> {
        self.libraries.get(name).into_iter().flatten().filter_map(|path| self.native(path))
    }

    fn object_at(&self, path: &Path) -> Option<Rc<Object>> {
        let read = || {
            let binary = Binary::read(&self.open(path)?)?;
            let is_native = binary.is_for(FACTS.processor(self.platform)) && !binary.is_big_endian;
            Some(Rc::new(Object { path: path.to_owned(), binary, is_native }))
        };
        self.opened.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// `path` has no links. Opening a pipe would never end.
    fn open(&self, path: &Path) -> Option<File> {
        let file = under(self.root.0, path);
        file.symlink_metadata().ok()?.is_file().then(|| File::open(file).ok())?
    }

    /// The start of a file; empty if there is none.
    pub fn bytes(&self, path: &Path) -> Vec<u8> {
        let mut bytes = Vec::new();
        let file = self.root.resolve(path).ok().and_then(|path| self.open(&path));
        file.and_then(|file| file.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok());
        bytes
    }

    pub fn text(&self, path: &Path) -> String {
        String::from_utf8_lossy(&self.bytes(path)).into_owned()
    }

    /// What `pick` makes of the C strings that are compiled into a file. Other data may run into their start.
    pub fn constants<T>(&self, path: &Path, pick: impl Fn(&str) -> Option<T>) -> Vec<T> {
        let bytes = self.bytes(path);
        let runs = bytes.split(|&byte| byte == 0).filter(|run| run.len() > 3);
        let strings = runs.filter_map(|run| run.rsplit(|byte| !(b' '..=b'~').contains(byte)).next());
        strings.filter_map(|string| pick(str::from_utf8(string).ok()?)).collect()
    }

    /// What is in a folder, in order.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = self.root.find(folder).and_then(|found| fs::read_dir(found).ok());
        entries.into_iter().flatten().flatten().map(|entry| folder.join(entry.file_name())).sorted().collect()
    }
}

pub fn is_library_name(name: &str) -> bool {
    name.ends_with(".so") || name.contains(".so.")
}

/// Stubs are for linking against, on machines without a driver.
pub fn is_stub_folder(folder: &Path) -> bool {
    file_name(folder) == "stubs"
}

fn is_checked(path: &Path) -> bool {
    !is_stub_folder(path) && !FACTS.unchecked.matches(&path.to_string_lossy())
}

impl Object {
    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}
