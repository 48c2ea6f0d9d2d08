use std::sync::Arc;

use super::Options;
use crate::SourceFile;
use crate::gateway::{BuildError, Gateway};
use crate::llb::{FileAction, Local, Source, State, Step};

/// The name that a downloaded context is saved under.
const DOWNLOAD: &str = "context";
const TAR_MAGIC: (usize, &[u8]) = (257, b"ustar");
const ARCHIVE_MAGIC: [(usize, &[u8]); 4] = [(0, b"BZh"), (0, b"\x1f\x8b\x08"), (0, b"\xfd7zXZ\0"), TAR_MAGIC];

/// The file that the user asked to build.
#[derive(Debug, Clone)]
pub struct BuildFile {
    /// Its name and contents.
    pub source: Arc<SourceFile>,
    /// The step that loaded it, which is the one to hang warnings on.
    pub origin: State,
}

impl BuildFile {
    /// Finds the file as the Dockerfile frontend does: in a local folder, a git repository, a
    /// download or the caller's inputs. One of more than `max_bytes` is refused.
    pub async fn load(gateway: &Gateway, options: &Options, max_bytes: usize) -> Result<Self, BuildError> {
        let name = options.get("filename").unwrap_or("Dockerfile");
        let (origin, path) = locate(gateway, options, name).await?;
        let read = async { gateway.read_file(&gateway.solve(&origin).await?, &path, max_bytes + 1).await };
        let data = read.await.map_err(|error| error.context(&format!("cannot read {name}")))?;
        if data.len() > max_bytes {
            return Err(BuildError::new(format!("{name} is larger than the limit of {max_bytes} bytes")));
        }
        Ok(Self { source: Arc::new(SourceFile { name: name.to_owned(), data }), origin })
    }
}

async fn locate(gateway: &Gateway, options: &Options, name: &str) -> Result<(State, String), BuildError> {
    let step = || Step::named(format!("[internal] load build definition from {name}"));
    let local =
        |folder| (Local::new(folder, options.session_for(folder)).only(&[name]).state(step()), name.into());
    if let Some(folder) = options.get("dockerfilekey") {
        return Ok(local(folder));
    }
    match options.get(options.get("contextkey").unwrap_or("context")) {
        Some(url) if is_git(url) => Ok((Source::git(url).state(step()), name.into())),
        Some(url) if is_http(url) => {
            let download =
                Source::http(url, DOWNLOAD, None).state(Step::named("[internal] load remote context"));
            let start = gateway.read_file(&gateway.solve(&download).await?, DOWNLOAD, 1024).await?;
            let has =
                |(offset, magic): (usize, &[u8])| start.get(offset..).is_some_and(|s| s.starts_with(magic));
            Ok(match ARCHIVE_MAGIC.into_iter().any(has) {
                true => (
                    State::scratch().apply([FileAction::extract(&download, DOWNLOAD, "/")], step()),
                    name.into(),
                ),
                false => (download, DOWNLOAD.into()),
            })
        }
        _ => Ok(gateway
            .input("dockerfile")
            .await?
            .map_or_else(|| local("dockerfile"), |input| (input, name.into()))),
    }
}

fn is_http(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

fn is_git(url: &str) -> bool {
    let remote = url.split_once('#').map_or(url, |(remote, _)| remote);
    ["git@", "git://", "ssh://"].iter().any(|start| url.starts_with(start))
        || (is_http(url) && remote.ends_with(".git"))
}
