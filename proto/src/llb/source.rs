//! Operations that bring files into a build.

use std::collections::BTreeMap;

use super::state::{Inputs, State, Step};
use crate::{Digest, Platform, pb};

/// Any source, by BuildKit's own identifier and attributes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Source {
    identifier: String,
    attrs: BTreeMap<String, String>,
    platform: Option<Platform>,
}

impl Source {
    fn new(identifier: String) -> Self {
        Self { identifier, attrs: BTreeMap::new(), platform: None }
    }

    /// A download by the daemon, as a directory that holds the one file `name`.
    pub fn http(url: &str, name: &str, checksum: Option<Digest>) -> Self {
        let source = Self::new(url.to_owned()).attr("http.filename", name);
        match checksum {
            Some(checksum) => source.attr("http.checksum", checksum.to_string()),
            None => source,
        }
    }

    /// A folder of a revision, with the client's credentials where it offers any. Both may be empty.
    pub fn git(remote: &str, revision: &str, folder: &str) -> Self {
        let address =
            remote.split_once("://").map_or_else(|| remote.replacen(':', "/", 1), |(_, rest)| rest.into());
        let (authority, path) = address.split_once('/').unwrap_or((&address, ""));
        let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
        let fragment = match (revision, folder) {
            ("", "") => String::new(),
            (_, "") => format!("#{revision}"),
            _ => format!("#{revision}:{folder}"),
        };
        let source = Self::new(format!("git://{host}/{path}{fragment}"))
            .attr("git.fullurl", remote)
            .attr("git.authheadersecret", "GIT_AUTH_HEADER")
            .attr("git.authtokensecret", "GIT_AUTH_TOKEN");
        let over_ssh = remote.starts_with("ssh://") || !remote.contains("://");
        if over_ssh { source.attr("git.mountsshsock", "default") } else { source }
    }

    /// An image in the layout that the client of `session` offers as `store`. `reference` has its digest.
    pub fn oci_layout(reference: &str, store: &str, session: &str, platform: &Platform) -> Self {
        let source =
            Self { platform: Some(platform.clone()), ..Self::new(format!("oci-layout://{reference}")) };
        source.attr("oci.session", session).attr("oci.store", store)
    }

    /// Sets one attribute.
    pub fn attr(mut self, key: &str, value: impl Into<String>) -> Self {
        self.attrs.insert(key.to_owned(), value.into());
        self
    }

    /// The files.
    pub fn state(self, step: Step) -> State {
        let source = pb::op::Op::Source(pb::SourceOp { identifier: self.identifier, attrs: self.attrs });
        Inputs::default().into_vertex(source, self.platform.as_ref(), step).output(0)
    }
}

/// Whether an image name is looked up in the registry or in the daemon's own store.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ResolveMode {
    /// As the daemon sees fit.
    #[default]
    Default,
    /// Always ask the registry.
    Pull,
    /// Prefer the daemon's store.
    Local,
}

impl ResolveMode {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Pull => "pull",
            Self::Local => "local",
        }
    }
}

/// The filesystem of a container image.
#[derive(Debug, Clone)]
#[must_use]
pub struct Image(Source);

impl Image {
    /// `reference` is fully qualified, as in `docker.io/library/debian:13`.
    pub fn new(reference: &str, platform: &Platform) -> Self {
        Self(Source {
            platform: Some(platform.clone()),
            ..Source::new(format!("docker-image://{reference}"))
        })
    }

    /// Where to look the image up.
    pub fn resolve_mode(self, mode: ResolveMode) -> Self {
        if mode == ResolveMode::Default {
            self
        } else {
            Self(self.0.attr("image.resolvemode", mode.as_str()))
        }
    }

    /// The image's files.
    pub fn state(self, step: Step) -> State {
        self.0.state(step)
    }
}

/// A folder that the client offers.
#[derive(Debug, Clone)]
#[must_use]
pub struct Local(Source);

impl Local {
    /// The folder that the client of `session` calls `name`.
    pub fn new(name: &str, session: &str) -> Self {
        Self(
            Source::new(format!("local://{name}"))
                .attr("local.session", session)
                .attr("local.sharedkeyhint", name),
        )
    }

    /// Transfers just these paths, through symbolic links, and always afresh: an edit that keeps a
    /// small file's size and time would otherwise be missed.
    pub fn only(self, paths: &[&str]) -> Self {
        let paths = serde_json::Value::from(paths).to_string();
        Self(self.0.attr("local.followpaths", paths).attr("local.differ", "none"))
    }

    /// Transfers just these paths, unless there are none. Each such selection keeps its own copy
    /// in the builder, to compare the next transfer with.
    pub fn including(self, paths: &[&str]) -> Self {
        if paths.is_empty() {
            return self;
        }
        let paths = serde_json::Value::from(paths).to_string();
        Self(self.0.attr("local.sharedkeyhint", Digest::of(&paths).hex()).attr("local.followpaths", paths))
    }

    /// The folder's files.
    pub fn state(self, step: Step) -> State {
        self.0.state(step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_identifiers_drop_the_scheme_and_user() {
        for (remote, revision, folder, identifier) in [
            ("https://me@example.com/a/b.git", "v1", "sub", "example.com/a/b.git#v1:sub"),
            ("git@example.com:a/b.git", "", "", "example.com/a/b.git"),
        ] {
            let source = Source::git(remote, revision, folder);
            assert_eq!(source.identifier, format!("git://{identifier}"));
            assert_eq!(source.attrs["git.fullurl"], remote);
        }
    }
}
