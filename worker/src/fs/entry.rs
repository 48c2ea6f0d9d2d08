//! One file, directory or link, whatever archive it came in.

use std::fmt::Debug;
use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Error, anyhow};
use serde::{Deserialize, Serialize};

pub enum Kind<'a> {
    Directory,
    File(&'a mut dyn Read),
    Symlink(&'a Path),
    /// To an earlier entry, by its name in the package.
    HardLink(&'a Path),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

/// Names other than root's. Only the finished image can say which numbers they have.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub user: Option<String>,
    pub group: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    /// Its numbers hold where the image lacks the owner's names.
    pub access: Access,
    pub owner: Owner,
    /// In seconds since 1970.
    pub modified: i64,
    /// As `setcap` takes them.
    pub capabilities: Option<String>,
}

/// An entry as it was written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub path: String,
    pub role: Role,
    pub attributes: Attributes,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Directory,
    /// A directory that the package does not list, made to hold something that it does.
    Parent,
    File,
    /// A further name of the file at this path.
    HardLink(String),
    Symlink(String),
}

impl Attributes {
    pub fn root(mode: u32) -> Self {
        let access = Access { mode, uid: 0, gid: 0 };
        Self { access, owner: Owner::default(), modified: 0, capabilities: None }
    }

    pub fn of(found: &Metadata) -> Self {
        let access = Access { mode: found.mode() & 0o7777, uid: found.uid(), gid: found.gid() };
        Self { access, modified: found.mtime(), ..Self::root(0) }
    }

    /// A name beats a number, and an empty name is none.
    pub fn owned_by(mut self, user: &str, group: &str) -> Self {
        let (Access { uid, gid, .. }, owner) = (&mut self.access, &mut self.owner);
        for (name, number, kept) in [(user, uid, &mut owner.user), (group, gid, &mut owner.group)] {
            match name {
                "" => {}
                "root" => *number = 0,
                _ => *kept = Some(name.to_owned()),
            }
        }
        self
    }
}

impl Role {
    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory | Self::Parent)
    }
}

/// The refusal of a device, a pipe or the like.
pub fn special_file(name: &Path, kind: impl Debug) -> Error {
    anyhow!("{} is a special file ({kind:?}), which a layer may not hold", name.display())
}

/// Packages write `./usr/bin/`, `usr/bin` or `/usr/bin` for the same thing.
pub fn absolute(name: &Path) -> PathBuf {
    Path::new("/").join(name).components().collect()
}
