//! Programs and libraries are for the image's processor.

use std::rc::Rc;

use gpufile_model::checks::facts::FACTS;
use gpufile_model::checks::{Check, Finding};

use crate::verify::image::Object;
use crate::verify::survey::{Place, Survey};

pub fn check(survey: &Survey, modules: &[Rc<Object>]) -> Vec<Finding> {
    let platform = survey.image.platform;
    let ours = FACTS.processor(platform);
    let judge = |object: &Rc<Object>| {
        let theirs = FACTS.processors.iter().find(|processor| object.binary.is_for(processor))?;
        let is_module = modules.iter().any(|module| module.path == object.path);
        let place = if is_module { Place::OnPath } else { survey.place(&object.path) };
        let path = object.path.to_string_lossy().to_lowercase();
        let says_so = |part: &str| theirs.words.iter().any(|word| part.contains(word.as_str()));
        let is_on_purpose = match place {
            // Debian's multiarch folders.
            Place::OnPath => path.split('/').any(|part| part.contains("-linux-gnu") && says_so(part)),
            _ => says_so(&path) || theirs.bits == 32,
        };
        if is_on_purpose || ours.companion == Some(theirs.machine) {
            return None;
        }
        let order = if theirs == ours { "big-endian machines" } else { &theirs.name };
        let problem = format!("is built for {order}, and the image is for {}", ours.name);
        let remedy = format!("use a build of it for {platform}");
        Some(Check::Architecture.found(&object.path, problem, remedy).warning_if(place == Place::Private))
    };
    survey.image.objects.iter().filter(|object| !object.is_native).filter_map(judge).collect()
}
