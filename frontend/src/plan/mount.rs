//! Mounts an image that may have many layers.

use gpufile_llb::llb::{CacheKey, FileAction, Mount, State, Step};

use super::planner::Planner;

/// A mount's options must fit in 4 KiB, and name each layer's folder. This many do even in a rootless
/// daemon's long paths.
const ALWAYS_MOUNTABLE: usize = 28;
/// Leads to `/`. Whatever searches an image leaves this folder out.
const LINK_TO_ROOT: &str = "dev/gpufile-root";

/// Mounts an image beside a step's root. It is too large to be worth a checksum.
///
/// Before v0.14, BuildKit leaves such a mount to runc, which cuts long options short. It mounts a
/// selected folder itself, and shortens them, but not if that folder is spelt `/`. The classic
/// store, which cannot merge, mounts everything itself.
pub fn whole_image(planner: &Planner, image: &State, mount: fn(&State) -> Mount) -> Mount {
    let may_be_deep = image.layers().is_none_or(|layers| layers > ALWAYS_MOUNTABLE);
    let mount = if planner.daemon().can_merge && may_be_deep {
        mount(&with_link_to_root(image)).selecting(LINK_TO_ROOT)
    } else {
        mount(image)
    };
    mount.keyed_by(planner.cache_key(CacheKey::Origin))
}

/// Those daemons can make a link only by unpacking one.
fn with_link_to_root(image: &State) -> State {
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
