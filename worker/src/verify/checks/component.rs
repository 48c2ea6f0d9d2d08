//! For each component that a recipe names, programs get the library that it asks for.

use std::path::Path;
use std::rc::Rc;

use gpufile_model::checks::facts::{component_of, file_name};
use gpufile_model::checks::{Check, Expected, Finding, LIBRARY_PATH};
use gpufile_model::component::Component;
use gpufile_model::component::statement::agree;
use gpufile_model::toolkit;
use gpufile_model::version::Version;
use itertools::Itertools;

use crate::verify::image::Object;
use crate::verify::stack;
use crate::verify::survey::Survey;

/// Where packages have their libraries, unlike what `make install`, conda or pip leaves.
const PACKAGED: [&str; 4] = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"];

pub struct Named<'a> {
    pub survey: &'a Survey<'a>,
    pub component: Component,
    pub expected: &'a Expected,
}

impl Named<'_> {
    /// `found` is the version that the report gives.
    pub fn check(&self, found: Option<&Version>) -> Option<Finding> {
        let Some(own) = self.own_copy() else { return self.lacking() };
        match self.survey.loaded_for(&own) {
            Some(loaded) if loaded.path != own.path && !self.fits(&loaded) => Some(self.hides(&loaded, &own)),
            None if self.survey.loader.setting_for(own.folder()).is_none() => {
                let remedy = format!("add its folder to {LIBRARY_PATH}, or to /etc/ld.so.conf.d in the base");
                Some(Check::Component.found(&own.path, "is where the loader does not look", remedy))
            }
            _ => self.hidden_part(&own).or_else(|| self.other_release(&own, found?)),
        }
    }

    /// Whether a file is that copy, or a library or module which came with it.
    pub fn owns(&self, file: &Path) -> bool {
        let is_part = |own: &Rc<Object>| {
            let folder = file.parent().unwrap_or(file);
            let is_near = folder.ancestors().take(2).any(|folder| folder == own.folder());
            let numbers = |file: &Path| stack::numbers(&file_name(file));
            is_near
                && (!self.component.definition().verify.majors_side_by_side
                    || numbers(file) == numbers(&own.path))
        };
        let is_named_so = component_of(Path::new(&file_name(file))) == Some(self.component);
        is_named_so && self.own_copy().as_ref().is_some_and(is_part)
    }

    fn copies(&self) -> Vec<Rc<Object>> {
        self.survey.installed(&self.component.definition().verify.library)
    }

    /// The copy that answers the recipe, whether or not the loader takes it.
    fn own_copy(&self) -> Option<Rc<Object>> {
        let copies = self.copies();
        let fitting = copies.iter().filter(|copy| self.fits(copy)).min_by_key(|copy| !self.is_packaged(copy));
        let only_packaged = copies.iter().filter(|copy| self.is_packaged(copy)).exactly_one().ok();
        fitting.or(only_packaged.filter(|copy| self.expected.is_new && self.is_near(copy))).cloned()
    }

    /// A package need not be numbered quite like its file.
    fn is_near(&self, copy: &Object) -> bool {
        let found = stack::version_of(self.survey, self.component, copy);
        let is_in_series = |(found, wanted): (Version, Version)| agree(&found, &wanted.shortened(2));
        !self.component.is_from_nvidia() || found.zip(self.wanted()).is_none_or(is_in_series)
    }

    fn is_packaged(&self, copy: &Object) -> bool {
        if self.component == Component::CUDA {
            return toolkit::series_around(&copy.path).is_some();
        }
        let triplet = self.survey.image.platform.triplet();
        let is_in = |folder: &Path| copy.folder() == folder || copy.folder() == folder.join(triplet);
        PACKAGED.map(Path::new).into_iter().any(is_in)
    }

    /// Another build of what we compile may have other modules, whatever its version.
    fn fits(&self, copy: &Object) -> bool {
        if !self.component.is_from_nvidia() && !self.is_packaged(copy) {
            return false;
        }
        let Some(wanted) = self.wanted() else { return true };
        let tells_all = self.survey.full_name(copy).is_some();
        let version = stack::version_of(self.survey, self.component, copy);
        version.is_some_and(|version| version.starts_with(&wanted) || tells_all && agree(&version, &wanted))
    }

    /// As much of the version as the library's name has.
    fn wanted(&self) -> Option<Version> {
        let version = self.expected.version.clone()?;
        match self.component {
            Component::CUDA => Some(version.shortened(2)),
            _ if self.component.definition().verify.name_lacks_version => None,
            _ => Some(version),
        }
    }

    fn lacking(&self) -> Option<Finding> {
        let component = self.component;
        let copies = self.copies();
        let Some(first) = copies.first() else {
            let library = format!("{}.so", component.definition().verify.library);
            let problem = format!("is not on the loader's path, and the recipe asks for {component}");
            let remedy = "use a base from which it has not been deleted";
            return Some(Check::Component.found(Path::new(&library), problem, remedy));
        };
        let wanted = self.wanted();
        let version = |copy: &Rc<Object>| stack::version_of(self.survey, component, copy);
        let may_be_it =
            |copy| version(copy).zip(wanted.as_ref()).is_none_or(|(it, wanted)| agree(&it, wanted));
        if !self.expected.is_new && copies.iter().any(may_be_it) {
            return None;
        }
        Some(self.is_another(first, version(first).as_ref()))
    }

    fn is_another(&self, copy: &Object, version: Option<&Version>) -> Finding {
        let with = |version: Option<&Version>| match version {
            Some(version) => format!("{} {version}", self.component),
            None => format!("its own {}", self.component),
        };
        let (has, asked) = (with(version), with(self.expected.version.as_ref()));
        let problem = format!("gives the image {has}, and the recipe asks for {asked}");
        Check::Component.found(&copy.path, problem, "ask for what the base has, or use another base")
    }

    fn hides(&self, loaded: &Object, own: &Object) -> Finding {
        let component = self.component;
        let setting =
            self.survey.loader.setting_for(loaded.folder()).filter(|_| loaded.folder() != own.folder());
        let remedy = match setting {
            Some(setting) => format!("take {} out of {setting}", loaded.folder().display()),
            None => "remove it from the base".to_owned(),
        };
        let problem = format!("hides the recipe's {component} in {}", own.path.display());
        Check::Component.found(&loaded.path, problem, format!("{remedy}, or `{component}` out of the recipe"))
    }

    /// Such as conda's cuBLAS, or one part of pip's cuDNN. A library of another of NVIDIA's toolkits
    /// comes first only on request.
    fn hidden_part(&self, own: &Object) -> Option<Finding> {
        if !self.expected.is_new || !self.component.is_from_nvidia() {
            return None;
        }
        let hidden = |part: &Rc<Object>| {
            let loaded = self.survey.loaded_for(part)?;
            let is_same = self.survey.full_name(&loaded) == self.survey.full_name(part);
            (!is_same && toolkit::series_around(&loaded.path).is_none()).then(|| self.hides(&loaded, part))
        };
        let beside = self.survey.image.objects.iter().filter(|object| object.folder() == own.folder());
        beside.filter(|object| self.owns(&object.path)).find_map(hidden)
    }

    /// An upgrade in the base may have taken its CUDA past the release that it states.
    fn other_release(&self, own: &Object, found: &Version) -> Option<Finding> {
        let is_of_base = self.component == Component::CUDA && !self.expected.is_new;
        let wanted = self.expected.version.as_ref().filter(|_| is_of_base)?;
        let is_other = found.series() == wanted.series() && !agree(found, wanted);
        is_other.then(|| self.is_another(own, Some(found)))
    }
}
