//! How a repaired source list gets into the image.

use gpufile_llb::llb::{FileAction, Mount, State};
use gpufile_model::arch::Arch;
use gpufile_model::package::{FileContents, ImageFile};
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::protocol::{Job, paths};
use gpufile_model::request_error::Key;
use gpufile_model::resolution::Selection;
use itertools::Itertools;

use super::mount::whole_image;
use super::planner::{Planner, Task};

pub fn repaired_base(planner: &Planner, base: &PinnedImage, selection: &Selection) -> State {
    with_repairs(planner, &planner.base(base, selection.platform), base, selection)
}

/// `pulled` has the files of `base`.
pub fn with_repairs(planner: &Planner, pulled: &State, base: &PinnedImage, selection: &Selection) -> State {
    let writes =
        selection.source_overrides.iter().map(|file| repair(planner, file, base, selection.platform));
    let folders =
        selection.source_overrides.iter().filter_map(|file| Some(file.path.rsplit_once('/')?.0)).unique();
    let writes = writes.chain(folders.map(FileAction::reset_time));
    let task = Task::new(selection.platform, "use the distro's archived repositories", Some(Key::Base));
    pulled.apply(writes, planner.step(&task))
}

fn repair(planner: &Planner, file: &ImageFile, base: &PinnedImage, platform: Arch) -> FileAction {
    if file.contents != FileContents::Withheld {
        return FileAction::write(&file.path, file.mode.cast_signed(), file.bytes().unwrap_or_default());
    }
    let task = Task::new(platform, "repair the source lists that hold a login", Some(Key::Base));
    let repaired = planner
        .job(&Job::Repair(platform), &task)
        .mount(paths::INPUT, whole_image(planner, &planner.base(base, platform), Mount::read_only))
        .run(&State::scratch(), planner.step(&task));
    FileAction::copy(&repaired.at(paths::OUT), &file.path, &file.path)
}
