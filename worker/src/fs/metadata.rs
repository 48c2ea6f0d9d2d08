//! Gives what is on disk its owner, mode, capabilities and time.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use capctl::{CapState, FileCaps};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::entry::{Access, Attributes, Role};

pub fn apply(path: &Path, role: &Role, attributes: &Attributes) -> Result<()> {
    let Access { mode, uid, gid } = attributes.access;
    // First, because a change of owner clears set-id bits and capabilities.
    if (uid, gid) != (0, 0) {
        lchown(path, Some(uid), Some(gid)).with_context(|| format!("cannot give it to {uid}:{gid}"))?;
    }
    if !matches!(role, Role::Symlink(_)) {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    if let Some(text) = &attributes.capabilities {
        set_capabilities(path, text).with_context(|| format!("cannot give it the capabilities `{text}`"))?;
    }
    set_time(path, attributes.modified)
}

fn set_capabilities(path: &Path, text: &str) -> Result<()> {
    let CapState { effective, permitted, inheritable } = text.parse()?;
    let is_effective = !effective.is_empty();
    ensure!(
        !is_effective || effective.issuperset(permitted | inheritable),
        "a file's capabilities are either all effective or none"
    );
    let mut capabilities = FileCaps::empty();
    capabilities.effective = is_effective;
    capabilities.permitted = permitted;
    capabilities.inheritable = inheritable;
    Ok(capabilities.set_for_file(path)?)
}

/// Dates a file, a directory or a link itself, in seconds since 1970.
pub fn set_time(path: &Path, seconds: i64) -> Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
        .with_context(|| format!("cannot set the time of {}", path.display()))
}
