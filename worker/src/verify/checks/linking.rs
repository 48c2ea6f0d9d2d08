//! Each library and symbol version that a file needs is there when the loader looks for it.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use gpufile_model::checks::facts::{FACTS, component_of};
use gpufile_model::checks::{Check, Finding, LIBRARY_PATH};
use gpufile_model::component::Component;
use gpufile_model::request_error::listed;
use itertools::Itertools;

use crate::package::inventory;
use crate::verify::image::Object;
use crate::verify::loader::Need;
use crate::verify::survey::{Place, Survey};

pub fn check(survey: &Survey, modules: &[Rc<Object>]) -> Vec<Finding> {
    let objects = survey.image.objects.iter().filter(|object| !FACTS.optional.matches(&object.name()));
    let (programs, libraries): (Vec<_>, Vec<_>) = objects.partition(|object| object.binary.is_program);
    let placed = programs.into_iter().chain(libraries).map(|object| (object, survey.place(&object.path)));
    let firsts = placed.chain(modules.iter().map(|module| (module, Place::OnPath)));

    let lenient = LazyCell::new(|| inventory::files_with_optional_libraries(survey.image.root));
    let mut used_by_programs = BTreeSet::new();
    let mut findings = BTreeSet::new();
    for (first, place) in firsts.filter(|(first, _)| first.is_native) {
        // Such a library was judged with its program, whose search path it may rely on.
        if used_by_programs.contains(&first.path) && component_of(&first.path).is_none() {
            continue;
        }
        let start = BaseState { survey, first, place };
        for need in start.needs(modules) {
            if first.binary.is_program && place != Place::Private {
                used_by_programs.extend(need.found.iter().map(|library| library.path.clone()));
            }
            let Some(finding) = start.judge(&need) else { continue };
            let is_by_design = component_of(&need.of.path).is_none()
                && need.found.is_none()
                && lenient.contains(&need.of.path);
            findings.insert(Finding { library: Some(need.name), ..finding.warning_if(is_by_design) });
        }
    }
    findings.into_iter().collect()
}

/// A program that is started, or a library that is opened.
struct BaseState<'a> {
    survey: &'a Survey<'a>,
    first: &'a Rc<Object>,
    place: Place,
}

impl BaseState<'_> {
    fn needs(&self, modules: &[Rc<Object>]) -> Vec<Need> {
        let Survey { image, loader, .. } = self.survey;
        let interpreter = self.first.binary.interpreter.as_ref().filter(|_| self.first.binary.is_program);
        match interpreter.map(|name| (name, image.native(Path::new(name)))) {
            Some((name, None)) => vec![Need { of: self.first.clone(), name: name.clone(), found: None }],
            Some((_, Some(own))) if loader.is_replaced_by(&own) => Vec::new(),
            _ => loader.load(self.first, modules),
        }
    }

    fn judge(&self, need: &Need) -> Option<Finding> {
        let Need { of, name, found } = need;
        let lacks = |library: &Object| lacking_versions(need, library);
        let lacking = found.as_deref().map(lacks);
        if lacking.as_ref().is_some_and(Vec::is_empty)
            || FACTS.driver.matches(name)
            || FACTS.injected.matches(name)
        {
            return None;
        }
        let fitting = self.survey.image.copies(name).find(|copy| lacks(copy).is_empty());
        let is_library = !self.first.binary.is_program;
        let is_excused = match self.place {
            _ if self.is_left_to_the_host(need) => true,
            Place::OnPath => is_library && FACTS.hosts.matches(name),
            // Whatever opens a plug-in may have loaded the library already.
            Place::Elsewhere => is_library && (fitting.is_some() || FACTS.hosts.matches(name)),
            Place::Private => fitting.is_some() || component_of(Path::new(name)).is_none(),
        };
        if is_excused {
            return None;
        }
        let reach_it = fitting.map(|copy| {
            let folder = copy.folder().display();
            format!("it is in {folder}: add that to {LIBRARY_PATH}, or to /etc/ld.so.conf.d and run ldconfig")
        });
        let finding = match found.as_ref().zip(lacking) {
            None => Check::Library.found(
                &of.path,
                format!("needs {name}, which the loader cannot find"),
                reach_it.unwrap_or_else(|| format!("install the package that has {name}")),
            ),
            Some((library, lacking)) => Check::SymbolVersion.found(
                &of.path,
                format!("needs {}, which {} lacks", listed(lacking), library.path.display()),
                reach_it.unwrap_or_else(|| {
                    format!("use a build of it for this {name}, or the {name} it was built for")
                }),
            ),
        };
        let is_undeclared = component_of(&of.path) == Some(Component::CUDA) && FACTS.undeclared.matches(name);
        Some(finding.warning_if(self.place == Place::Private || is_undeclared))
    }

    /// conda's packages bring all that they need but the desktop's libraries, such as X11 for Python's Tk.
    fn is_left_to_the_host(&self, Need { of, name, found }: &Need) -> bool {
        let is_environment = |folder: &Path| self.survey.image.root.find(folder.join("conda-meta")).is_some();
        found.is_none() && FACTS.desktop.matches(name) && of.path.ancestors().skip(1).any(is_environment)
    }
}

/// The loader accepts a library that has no versions at all.
fn lacking_versions<'a>(need: &'a Need, library: &Object) -> Vec<&'a String> {
    let defined = &library.binary.versions;
    let wanted = need.of.binary.needed_versions.iter().filter(|(name, _)| *name == need.name);
    let wanted = wanted.map(|(_, version)| version);
    wanted.filter(|version| !defined.is_empty() && !defined.contains(version)).sorted().collect()
}
