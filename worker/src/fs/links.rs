//! Follows symbolic links as a process inside an image would.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

const MAX_LINKS: usize = 40;

/// The absolute path without links. `..` stops at the root.
pub fn resolve(path: &Path, read_link: &impl Fn(&Path) -> Option<PathBuf>) -> Result<PathBuf> {
    let (mut resolved, mut remaining, mut followed) = (PathBuf::from("/"), path.to_owned(), 0);
    loop {
        let mut components = remaining.components();
        let Some(first) = components.next() else { return Ok(resolved) };
        let mut rest = components.as_path().to_owned();
        match first {
            Component::RootDir | Component::Prefix(_) => resolved = "/".into(),
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Normal(name) => match read_link(&resolved.join(name)) {
                None => resolved.push(name),
                Some(target) => {
                    followed += 1;
                    ensure!(followed <= MAX_LINKS, "{} is a loop of symbolic links", path.display());
                    rest = target.join(rest);
                }
            },
        }
        remaining = rest;
    }
}

/// Where an image's absolute `path` is when the image is at `root`.
pub fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// An image's filesystem, mounted somewhere other than `/`.
#[derive(Debug, Clone, Copy)]
pub struct Root<'a>(pub &'a Path);

impl Root<'_> {
    /// The path inside the image, without links.
    pub fn resolve(self, path: impl AsRef<Path>) -> Result<PathBuf> {
        resolve(path.as_ref(), &|link| fs::read_link(under(self.0, link)).ok())
    }

    /// Where to open `path`, if it exists.
    pub fn find(self, path: impl AsRef<Path>) -> Option<PathBuf> {
        Some(under(self.0, &self.resolve(path).ok()?)).filter(|found| found.exists())
    }

    pub fn read(self, path: impl AsRef<Path>) -> Result<String> {
        let path = path.as_ref();
        let bytes = fs::read(under(self.0, &self.resolve(path)?));
        Ok(String::from_utf8_lossy(&bytes.with_context(|| format!("cannot read {}", path.display()))?)
            .into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_stay_inside_the_root() {
        let links =
            [("/lib", "usr/lib"), ("/var/run", "/run"), ("/usr/lib/up", "../../../.."), ("/loop", "loop")];
        let read_link =
            |path: &Path| links.iter().find(|(link, _)| Path::new(link) == path).map(|(_, to)| to.into());
        for (path, resolved) in [("lib/a", "/usr/lib/a"), ("/var/run/a", "/run/a"), ("/lib/up/etc", "/etc")] {
            assert_eq!(resolve(Path::new(path), &read_link).unwrap(), Path::new(resolved));
        }
        assert!(resolve(Path::new("/loop/a"), &read_link).is_err());
    }
}
