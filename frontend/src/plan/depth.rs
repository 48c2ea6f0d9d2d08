//! Keeps an image within Docker's limit on layers.

use gpufile_llb::llb::{FileAction, State};
use gpufile_model::limits::MAX_IMAGE_LAYERS;
use gpufile_model::request_error::{Key, RequestError};
use itertools::Itertools;

use super::layers::Layer;
use super::planner::{Daemon, Planner, Task};

/// For a Dockerfile that starts from the image.
const LAYERS_LEFT_FREE: usize = 15;

/// One state to stack, with a description for each of its layers.
pub struct Part {
    pub files: State,
    pub descriptions: Vec<String>,
}

/// The layers as they are, or with the last ones copied into one where the image's `other_layers`
/// leave too little room. Unpacking stays the same, and so does its cache.
pub fn fitted(planner: &Planner, layers: &[Layer], other_layers: usize, task: &Task) -> Vec<Part> {
    let room = (MAX_IMAGE_LAYERS - LAYERS_LEFT_FREE).saturating_sub(other_layers).max(1);
    let count = |layers: &[Layer]| layers.iter().map(|layer| layer.descriptions.len()).sum::<usize>();
    let unchanged = if count(layers) <= room {
        layers.len()
    } else {
        (1..layers.len()).take_while(|&end| count(&layers[..end]) < room).count()
    };
    let (unchanged, rest) = layers.split_at(unchanged);
    let part = |layer: &Layer| Part { files: layer.files.clone(), descriptions: layer.descriptions.clone() };
    let mut parts = unchanged.iter().map(part).collect_vec();
    if !rest.is_empty() {
        let copies = rest.iter().map(|layer| FileAction::copy(&layer.files, "/", "/"));
        let description = rest.iter().map(|layer| &layer.descriptions[0]).join(", ");
        parts.push(Part {
            files: State::scratch().apply(copies, planner.step(task)),
            descriptions: vec![description],
        });
    }
    parts
}

/// The classic store would refuse only as it exports, after all the work.
pub fn check_depth(daemon: &Daemon, base: usize, ours: usize) -> Result<(), RequestError> {
    if daemon.can_merge || base + ours <= MAX_IMAGE_LAYERS {
        return Ok(());
    }
    let message = format!(
        "the base has {base} layers and the recipe needs {ours} more, but Docker's classic image store \
         holds at most {MAX_IMAGE_LAYERS}; use a base with fewer layers, or the containerd image store"
    );
    Err(RequestError::new(Key::Base, message))
}
