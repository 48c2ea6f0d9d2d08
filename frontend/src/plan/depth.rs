//! What an image with many layers needs, to be mounted and to stay within Docker's limit.

use gpufile_llb::llb::{CacheKey, FileAction, Mount, State, Step};
use gpufile_model::limits::MAX_IMAGE_LAYERS;
use gpufile_model::problem::{Key, Problem};
use itertools::Itertools;

use super::builder::{Builder, Task};
use super::layers::Layer;

/// A mount's options must fit in 4 KiB, and name each layer's folder. This many do even in a rootless
/// daemon's long paths.
const ALWAYS_MOUNTABLE: usize = 28;
/// Leads to `/`. Whatever searches an image leaves this folder out.
const LINK_TO_ROOT: &str = "dev/gpufile-root";
/// For a Dockerfile that starts from the image.
const LAYERS_LEFT_FREE: usize = 15;

/// One state to stack, with a description for each of its layers.
pub struct Part {
    pub files: State,
    pub descriptions: Vec<String>,
}

impl Builder<'_> {
    /// Mounts an image beside a step's root. It is too large to be worth a checksum.
    ///
    /// Before v0.14, BuildKit leaves such a mount to runc, which cuts long options short. It mounts a
    /// selected folder itself, and shortens them, but not if that folder is spelt `/`. The classic
    /// store, which cannot merge, mounts everything itself.
    pub(super) fn whole_image(&self, image: &State, mount: fn(&State) -> Mount) -> Mount {
        let may_be_deep = image.layers().is_none_or(|layers| layers > ALWAYS_MOUNTABLE);
        let mount = match self.can_merge && may_be_deep {
            true => mount(&self.with_link_to_root(image)).selecting(LINK_TO_ROOT),
            false => mount(image),
        };
        mount.keyed_by(self.cache_key(CacheKey::Origin))
    }

    /// Those daemons can make a link only by unpacking one.
    fn with_link_to_root(&self, image: &State) -> State {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        let mut archive = tar::Builder::new(Vec::new());
        archive.append_link(&mut header, LINK_TO_ROOT, "/").expect("memory takes it");
        let archive = FileAction::write("link.tar", 0o644, archive.into_inner().expect("memory takes it"));
        let step = Step::named("prepare an image's mount").in_group("job files", "").quiet();
        let folder = State::scratch().apply([archive], step.clone());
        image.apply([FileAction::extract(&folder, "link.tar", "/")], step)
    }

    /// The layers as they are, or with the last ones copied into one where the image's `other_layers`
    /// leave too little room. Unpacking stays the same, and so does its cache.
    pub(super) fn fitted(&self, layers: &[Layer], other_layers: usize, task: &Task) -> Vec<Part> {
        let room = (MAX_IMAGE_LAYERS - LAYERS_LEFT_FREE).saturating_sub(other_layers).max(1);
        let count = |layers: &[Layer]| layers.iter().map(|layer| layer.descriptions.len()).sum::<usize>();
        let unchanged = match count(layers) <= room {
            true => layers.len(),
            false => (1..layers.len()).take_while(|&end| count(&layers[..end]) < room).count(),
        };
        let (unchanged, rest) = layers.split_at(unchanged);
        let part =
            |layer: &Layer| Part { files: layer.files.clone(), descriptions: layer.descriptions.clone() };
        let mut parts = unchanged.iter().map(part).collect_vec();
        if !rest.is_empty() {
            let copies = rest.iter().map(|layer| FileAction::copy(&layer.files, "/", "/"));
            let description = rest.iter().map(|layer| &layer.descriptions[0]).join(", ");
            parts.push(Part {
                files: State::scratch().apply(copies, self.step(task)),
                descriptions: vec![description],
            });
        }
        parts
    }

    /// The classic store would refuse only as it exports, after all the work.
    pub(super) fn check_depth(&self, base: usize, ours: usize) -> Result<(), Problem> {
        if self.can_merge || base + ours <= MAX_IMAGE_LAYERS {
            return Ok(());
        }
        let message = format!(
            "the base has {base} layers and the recipe needs {ours} more, but Docker's classic image store \
             holds at most {MAX_IMAGE_LAYERS}; use a base with fewer layers, or the containerd image store"
        );
        Err(Problem::new(Key::Base, message))
    }
}
