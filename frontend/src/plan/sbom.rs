//! The step that lists what an image holds.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::protocol::{Job, SbomJob, paths};

use super::builder::{Builder, Task};

impl Builder<'_> {
    /// A folder with [`sbom::SBOM_FILE`].
    pub fn sbom(&self, job: SbomJob, image: &State) -> State {
        let task = Task::new(job.resolved.stack.platform, "write the SBOM", None);
        self.job(&Job::Sbom(Box::new(job)), &task)
            .mount(paths::INPUT, self.whole_image(image, Mount::read_only))
            .run(&State::scratch(), self.step(&task))
            .at(paths::OUT)
    }
}
