//! How a repaired source list gets into the image.

use gpufile_llb::llb::{FileAction, Mount, State};
use gpufile_model::arch::Arch;
use gpufile_model::package::{FileContents, ImageFile};
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::problem::Key;
use gpufile_model::protocol::{Job, paths};

use super::builder::{Builder, Task};

impl Builder<'_> {
    pub(super) fn repair(&self, file: &ImageFile, base: &PinnedImage, platform: Arch) -> FileAction {
        if file.contents != FileContents::Withheld {
            return FileAction::write(&file.path, file.mode.cast_signed(), file.bytes().unwrap_or_default());
        }
        let task = Task::new(platform, "repair the source lists that hold a login", Some(Key::Base));
        let repaired = self
            .job(&Job::Repair(platform), &task)
            .mount(paths::INPUT, self.whole_image(&self.base(base, platform), Mount::read_only))
            .run(&State::scratch(), self.step(&task));
        FileAction::copy(&repaired.at(paths::OUT), &file.path, &file.path)
    }
}
