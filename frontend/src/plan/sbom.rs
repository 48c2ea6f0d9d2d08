//! The step that lists what an image holds.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::protocol::{Job, SbomJob, paths};

use super::mount::whole_image;
use super::planner::{Planner, Task};

/// A folder with [`paths::SBOM_FILE`].
pub fn sbom(planner: &Planner, job: SbomJob, image: &State) -> State {
    let task = Task::new(job.resolved.selection.platform, "write the SBOM", None);
    planner
        .job(&Job::Sbom(Box::new(job)), &task)
        .mount(paths::INPUT, whole_image(planner, image, Mount::read_only))
        .run(&State::scratch(), planner.step(&task))
        .at(paths::OUT)
}
