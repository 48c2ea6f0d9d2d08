//! Finds libraries as glibc's loader would, without running it.

use std::collections::{BTreeMap, HashMap};
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gpufile_model::checks::LIBRARY_PATH;
use gpufile_model::checks::facts::FACTS;
use gpufile_model::template::replace_variable;
use itertools::Itertools;

use super::image::{Image, Object};
use super::loader_cache;

const SETTINGS: &str = "/etc/ld.so.conf";
const MORE_SETTINGS: &str = "/etc/ld.so.conf.d";

pub struct Loader<'a> {
    image: &'a Image<'a>,
    /// The image's own copy of the real one.
    system: Option<Rc<Object>>,
    library_path: Vec<PathBuf>,
    cache: BTreeMap<String, Vec<PathBuf>>,
    default_folders: Vec<PathBuf>,
    /// The folders of the run-time path, in order, each with the setting that puts it there.
    pub folders: Vec<(PathBuf, String)>,
}

/// An object in a process.
pub struct Loaded {
    pub object: Rc<Object>,
    /// What `$ORIGIN` stands for: where a library was found, even if that is a link.
    origin: PathBuf,
    /// The first to need it.
    parent: Option<usize>,
}

/// A library that an object in a process needs.
pub struct Need {
    pub of: Rc<Object>,
    pub name: String,
    pub found: Option<Rc<Object>>,
}

impl<'a> Loader<'a> {
    pub fn new(image: &'a Image<'a>, library_path: &str) -> Self {
        let system = image.native(&FACTS.interpreters[&image.platform]);
        let library_path = absolute_folders(library_path).collect_vec();
        let cache = loader_cache::parse(&image.bytes(Path::new(loader_cache::PATH)));
        let default_folders = default_folders(image, system.as_deref());

        let mut folders =
            library_path.iter().map(|folder| (folder.clone(), LIBRARY_PATH.into())).collect_vec();
        // These count once `ldconfig` has run, and the container runtime runs it at every start.
        let more = image.list(Path::new(MORE_SETTINGS));
        let more = more.into_iter().filter(|file| file.extension().is_some_and(|end| end == "conf"));
        for file in more.chain([SETTINGS.into()]) {
            let text = image.text(&file);
            let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
            folders
                .extend(lines.flat_map(absolute_folders).map(|folder| (folder, file.display().to_string())));
        }
        folders.extend(default_folders.iter().map(|folder| (folder.clone(), "the loader's defaults".into())));
        let cached = cache.values().flatten().filter_map(|path| path.parent()).unique();
        folders.extend(cached.map(|folder| (folder.to_owned(), loader_cache::PATH.into())));
        let folders = folders.into_iter().unique_by(|(folder, _)| image.root.resolve(folder).ok()).collect();
        Self { image, system, library_path, cache, default_folders, folders }
    }

    /// A program with a loader of its own, as under Nix or Homebrew, follows rules that we do not know.
    pub fn is_replaced_by(&self, interpreter: &Object) -> bool {
        self.system.as_ref().is_some_and(|system| system.path != interpreter.path)
    }

    /// The setting that puts a folder on the run-time path. `folder` has no links.
    pub fn setting_for(&self, folder: &Path) -> Option<&str> {
        let is_it = |named: &PathBuf| self.image.root.resolve(named).is_ok_and(|named| named == folder);
        self.folders.iter().find(|(named, _)| is_it(named)).map(|(_, setting)| setting.as_str())
    }

    /// What `dlopen` finds in a program without a search path of its own.
    pub fn open(&self, name: &str) -> Option<Rc<Object>> {
        let in_folders = |folders: &[PathBuf]| folders.iter().map(|folder| folder.join(name)).collect_vec();
        let cached = self.cache.get(name).cloned().unwrap_or_default();
        let places = [in_folders(&self.library_path), cached, in_folders(&self.default_folders)].concat();
        places.iter().find_map(|path| self.image.native(path))
    }

    /// Loads an object and, breadth first, all that it needs. A name is looked for once.
    ///
    /// `modules` are opened one after another by their library, so one of them needs no search path
    /// to find a sibling: that is in the process already.
    pub fn load(&self, first: &Rc<Object>, modules: &[Rc<Object>]) -> Vec<Need> {
        let is_module = modules.iter().any(|module| module.path == first.path);
        let sibling = |name: &String, parent| {
            let is_it = |module: &&Rc<Object>| {
                is_module && module.folder() == first.folder() && module.binary.soname.as_ref() == Some(name)
            };
            let object = modules.iter().find(is_it)?.clone();
            Some(Loaded { object, origin: first.folder().into(), parent: Some(parent) })
        };
        let mut process = vec![Loaded { object: first.clone(), origin: first.folder().into(), parent: None }];
        let mut by_name: HashMap<_, _> =
            first.binary.soname.iter().map(|name| (name.clone(), Some(first.clone()))).collect();
        let mut needs = Vec::new();
        let mut index = 0;
        while let Some(of) = process.get(index).map(|loaded| loaded.object.clone()) {
            for name in &of.binary.needed {
                if !by_name.contains_key(name) {
                    let found = sibling(name, index).or_else(|| self.search(name, &process, index));
                    by_name.insert(name.clone(), found.as_ref().map(|found| found.object.clone()));
                    let is_new =
                        |new: &Loaded| !process.iter().any(|old| Rc::ptr_eq(&old.object, &new.object));
                    if let Some(new) = found.filter(is_new) {
                        if let Some(soname) = new.object.binary.soname.clone() {
                            by_name.entry(soname).or_insert_with(|| Some(new.object.clone()));
                        }
                        process.push(new);
                    }
                }
                needs.push(Need { of: of.clone(), name: name.clone(), found: by_name[name].clone() });
            }
            index += 1;
        }
        needs
    }

    fn search(&self, name: &str, process: &[Loaded], index: usize) -> Option<Loaded> {
        let try_path = |path: PathBuf| {
            let object = self.image.native(&path)?;
            Some(Loaded { object, origin: path.parent()?.into(), parent: Some(index) })
        };
        let Loaded { object, origin, .. } = &process[index];
        if name.contains('/') {
            return self.expand(Some(name), origin).into_iter().find_map(try_path);
        }
        // An RPATH also serves all that is loaded through its object; a RUNPATH does not, and turns them off.
        let nearest = object.binary.runpath.is_none().then_some(&process[index]);
        let ancestors = successors(nearest, |loaded| process.get(loaded.parent?));
        let folders = ancestors
            .flat_map(|loaded| self.expand(loaded.object.binary.rpath.as_deref(), &loaded.origin))
            .chain(self.library_path.iter().cloned())
            .chain(self.expand(object.binary.runpath.as_deref(), origin));
        let cached = self.cache.get(name).into_iter().flatten().cloned();
        let system =
            cached.chain(self.default_folders.iter().map(|folder| folder.join(name))).filter(|path| {
                !object.binary.skips_default_folders
                    || !self.default_folders.iter().any(|folder| path.starts_with(folder))
            });
        folders.map(|folder| folder.join(name)).chain(system).find_map(try_path)
    }

    /// An object's own search path.
    pub fn own_folders(&self, object: &Object) -> Vec<PathBuf> {
        self.expand(object.binary.runpath.as_deref().or(object.binary.rpath.as_deref()), object.folder())
    }

    fn expand(&self, folders: Option<&str>, origin: &Path) -> Vec<PathBuf> {
        let Some(folders) = folders else { return Vec::new() };
        let first_default = self.default_folders.first().and_then(|folder| folder.strip_prefix("/").ok());
        let tokens = [
            ("ORIGIN", origin.to_string_lossy()),
            ("LIB", first_default.unwrap_or(Path::new("lib")).to_string_lossy()),
            ("PLATFORM", self.image.platform.rpm().into()),
        ];
        let expanded = tokens
            .iter()
            .fold(folders.to_owned(), |text, (token, value)| replace_variable(&text, token, value));
        absolute_folders(&expanded).collect()
    }
}

/// A relative folder depends on where a program is started, so nothing can rely on it.
pub fn absolute_folders(list: &str) -> impl Iterator<Item = PathBuf> {
    list.split([':', ';'])
        .filter(|folder| folder.starts_with('/'))
        .map(|text| Path::new(text).iter().collect())
}

/// They differ by distro, and are compiled into the loader with a slash at each end.
fn default_folders(image: &Image, system: Option<&Object>) -> Vec<PathBuf> {
    let folder = |text: &str| {
        let start = text.find("/usr/lib").or(text.find("/lib"))?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_-".contains(c);
        let is_folder = text.ends_with('/') && text[start..].chars().all(is_plain);
        is_folder.then(|| Path::new(&text[start..]).iter().collect())
    };
    let compiled_in = system.map(|system| image.constants(&system.path, folder)).unwrap_or_default();
    if !compiled_in.is_empty() {
        return compiled_in;
    }
    let multiarch = ["/lib", "/usr/lib"].map(|lib| Path::new(lib).join(image.platform.triplet()));
    let any_libc = ["/lib64", "/usr/lib64", "/lib", "/usr/local/lib", "/usr/lib"].map(PathBuf::from);
    multiarch.into_iter().chain(any_libc).collect()
}
