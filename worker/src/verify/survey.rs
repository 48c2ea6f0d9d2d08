//! What all the checks start from: an image, its loader, and what the image offers to run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gpufile_model::checks::Settings;
use gpufile_model::checks::facts::{FACTS, file_name};
use gpufile_model::toolkit;

use super::image::{Image, Object, is_library_name};
use super::loader::{Loader, absolute_folders};

/// The toolkit's libraries belong to the stack even where nothing puts them on the loader's path.
const TOOLKIT_LIBRARIES: &str = "/usr/local/cuda/lib64";

pub struct Survey<'a> {
    pub image: &'a Image<'a>,
    pub loader: Loader<'a>,
    on_path: BTreeSet<PathBuf>,
}

/// How sure it is that a file is meant to work as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// In `PATH` or on the loader's path, or linked from there.
    OnPath,
    /// Among the helpers and plug-ins of other software.
    Private,
    /// Such as an application in `/opt`.
    Elsewhere,
}

impl<'a> Survey<'a> {
    pub fn new(image: &'a Image<'a>, settings: &Settings) -> Self {
        let loader = Loader::new(image, &settings.library_path);
        let folders = loader.folders.iter().map(|(folder, _)| folder.as_path());
        let libraries = folders.chain([Path::new(TOOLKIT_LIBRARIES)]).flat_map(|folder| image.list(folder));
        let libraries = libraries.filter(|path| is_library_name(&file_name(path)));
        let programs = absolute_folders(&settings.path).flat_map(|folder| image.list(&folder));
        let objects = libraries.chain(programs).filter_map(|path| image.object(&path));
        let on_path = objects.map(|object| object.path.clone()).collect();
        Self { image, loader, on_path }
    }

    pub fn place(&self, file: &Path) -> Place {
        match (self.on_path.contains(file), FACTS.private.matches(&file.to_string_lossy())) {
            (true, _) => Place::OnPath,
            (false, true) => Place::Private,
            (false, false) => Place::Elsewhere,
        }
    }

    /// The copies of a library, such as `libucs`, that are on the path. The one that programs get is first.
    pub fn installed(&self, stem: &str) -> Vec<Rc<Object>> {
        let start = format!("{stem}.so");
        let is_it = |object: &&Rc<Object>| object.is_native && object.name().starts_with(&start);
        let copies = self.image.objects.iter().filter(is_it).filter(|copy| self.on_path.contains(&copy.path));
        let mut copies: Vec<_> = copies.cloned().collect();
        copies.sort_by_key(|copy| !self.is_loaded(copy));
        copies
    }

    /// What a program gets that was linked with `library`.
    pub fn loaded_for(&self, library: &Object) -> Option<Rc<Object>> {
        self.loader.open(library.binary.soname.as_ref()?)
    }

    pub fn is_loaded(&self, library: &Object) -> bool {
        self.loaded_for(library).is_some_and(|loaded| loaded.path == library.path)
    }

    /// Whether a library is reached through `/usr/local/cuda`.
    pub fn is_in_toolkit(&self, library: &Object) -> bool {
        let leads_there =
            |folder| self.image.root.resolve(folder).is_ok_and(|it| library.path.starts_with(it));
        leads_there(toolkit::LINK) || leads_there(TOOLKIT_LIBRARIES)
    }

    /// The name that has a library's whole version. `COPY` makes files of links, and leaves that one beside them.
    pub fn full_name(&self, library: &Object) -> Option<String> {
        let Some(soname) = &library.binary.soname else { return Some(library.name()) };
        let is_short = |name: &String| soname.starts_with(name);
        let same_soname = || {
            let mut beside = self.image.objects.iter().filter(|object| object.folder() == library.folder());
            beside.find(|object| object.binary.soname.as_ref() == Some(soname) && !is_short(&object.name()))
        };
        Some(library.name()).filter(|name| !is_short(name)).or_else(|| Some(same_soname()?.name()))
    }
}
