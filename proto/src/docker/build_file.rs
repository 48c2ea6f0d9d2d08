use std::path::Path;
use std::sync::Arc;

use super::Options;
use super::git_url::{self, is_http};
use crate::SourceFile;
use crate::gateway::{BuildError, Gateway};
use crate::llb::{FileAction, Local, Source, State, Step};

const DEFAULT_NAME: &str = "Dockerfile";
/// The name that a downloaded context is saved under.
const DOWNLOAD: &str = "context";
const TAR_MAGIC: (usize, &[u8]) = (257, b"ustar");
const ARCHIVE_MAGIC: [(usize, &[u8]); 4] = [(0, b"BZh"), (0, b"\x1f\x8b\x08"), (0, b"\xfd7zXZ\0"), TAR_MAGIC];

/// The file that the user asked to build, or one beside it.
#[derive(Debug, Clone)]
pub struct BuildFile {
    /// Its name and contents.
    pub source: Arc<SourceFile>,
    /// The step that loaded it, which is the one to hang warnings on.
    pub origin: State,
    /// It may have come from standard input or a URL, so its name says nothing about it.
    pub is_anonymous: bool,
    folder: Folder,
}

#[derive(Debug, Clone)]
enum Folder {
    /// One that the client offers under this name.
    Local(String),
    Tree(State),
    /// The context is the build file itself.
    Download(State),
}

impl BuildFile {
    /// Finds the file as the Dockerfile frontend does: in a local folder, a git repository, a
    /// download or the caller's inputs. One of more than `max_bytes` is refused.
    pub async fn load(gateway: &Gateway, options: &Options, max_bytes: usize) -> Result<Self, BuildError> {
        let name = options.get("filename").unwrap_or(DEFAULT_NAME);
        let folder = Folder::find(gateway, options).await?;
        let is_anonymous = matches!(folder, Folder::Download(_))
            || (name == DEFAULT_NAME && options.get("dockerfilekey").is_some());
        let lower_case = Path::new(name).ends_with(DEFAULT_NAME).then(|| sibling(name, "dockerfile"));
        // Asking for the very paths that the Dockerfile frontend asks for shares one transfer with it.
        let ignore_file = format!("{name}.dockerignore");
        let paths: Vec<_> = [name, &ignore_file].into_iter().chain(lower_case.as_deref()).collect();
        let origin = folder.state(gateway, options, &paths);
        let path = if let Folder::Download(_) = folder { DOWNLOAD } else { name };
        let mut data = read(gateway, &origin, path, max_bytes).await;
        if let (Err(_), Some(lower_case)) = (&data, &lower_case) {
            data = read(gateway, &origin, lower_case, max_bytes).await.or(data);
        }
        let source = Arc::new(SourceFile { name: name.to_owned(), data: data? });
        Ok(Self { source, origin, is_anonymous, folder })
    }

    /// Those of these files that are in the same folder.
    pub async fn siblings(
        &self,
        gateway: &Gateway,
        options: &Options,
        names: &[String],
    ) -> Result<Siblings, BuildError> {
        let paths: Vec<_> = names.iter().map(|name| sibling(&self.source.name, name)).collect();
        let origin =
            self.folder.state(gateway, options, &paths.iter().map(String::as_str).collect::<Vec<_>>());
        let mut present = Vec::new();
        if !matches!(self.folder, Folder::Download(_)) {
            let folder = Path::new(&self.source.name).parent().and_then(Path::to_str).unwrap_or_default();
            let solved = gateway.solve(&origin).await?;
            // A local folder arrives without the subfolders in which nothing was found.
            let mut walked = String::from("/");
            present = gateway.read_directory(&solved, &walked).await?;
            for part in folder.split('/').filter(|part| !matches!(*part, "" | ".")) {
                walked = format!("{walked}{part}/");
                let exists = part == ".." || present.iter().any(|name| name == part);
                present = if exists { gateway.read_directory(&solved, &walked).await? } else { Vec::new() };
            }
        }
        Ok(Siblings { of: Self { origin, ..self.clone() }, present })
    }
}

/// Files beside a [`BuildFile`].
#[derive(Debug, Clone)]
pub struct Siblings {
    of: BuildFile,
    present: Vec<String>,
}

impl Siblings {
    /// None if there is no such file. One of more than `max_bytes` is refused.
    pub async fn read(
        &self,
        gateway: &Gateway,
        name: &str,
        max_bytes: usize,
    ) -> Result<Option<BuildFile>, BuildError> {
        if !self.present.iter().any(|present| present == name) {
            return Ok(None);
        }
        let name = sibling(&self.of.source.name, name);
        let data = read(gateway, &self.of.origin, &name, max_bytes).await?;
        Ok(Some(BuildFile { source: Arc::new(SourceFile { name, data }), ..self.of.clone() }))
    }
}

impl Folder {
    async fn find(gateway: &Gateway, options: &Options) -> Result<Self, BuildError> {
        if let Some(folder) = options.get("dockerfilekey") {
            return Ok(Self::Local(folder.to_owned()));
        }
        let step = || Step::named("[internal] load remote build context");
        let context = options.get(options.get("contextkey").unwrap_or("context")).unwrap_or_default();
        if let Some(mut source) = git_url::source(context)? {
            if options.switch("build-arg:BUILDKIT_CONTEXT_KEEP_GIT_DIR") == Some(true) {
                source = source.attr("git.keepgitdir", "true");
            }
            return Ok(Self::Tree(shared(gateway, source.state(step()))));
        }
        if !is_http(context) {
            return Ok(gateway
                .inputs
                .get("dockerfile")?
                .map_or(Self::Local("dockerfile".into()), Self::Tree));
        }
        let download = shared(gateway, Source::http(context, DOWNLOAD, None).state(step()));
        let start = gateway.read_file(&gateway.solve(&download).await?, DOWNLOAD, 1024).await?;
        let has = |(offset, magic): (usize, &[u8])| start.get(offset..).is_some_and(|s| s.starts_with(magic));
        Ok(match ARCHIVE_MAGIC.into_iter().any(has) {
            true => {
                Self::Tree(State::scratch().apply([FileAction::extract(&download, DOWNLOAD, "/")], step()))
            }
            false => Self::Download(download),
        })
    }

    /// A state that has at least those of `paths` that exist.
    fn state(&self, gateway: &Gateway, options: &Options, paths: &[&str]) -> State {
        match self {
            Self::Local(folder) => {
                let step = Step::named(format!("[internal] load build definition from {}", paths[0]));
                shared(gateway, Local::new(folder, options.session_for(folder)).only(paths).state(step))
            }
            Self::Tree(state) | Self::Download(state) => state.clone(),
        }
    }
}

/// A source with the digest that the Dockerfile frontend gave it, so that it is not loaded again.
/// An archive from standard input cannot be.
fn shared(gateway: &Gateway, source: State) -> State {
    /// It came with the release that changed the daemon's encoder.
    const NEW_ENCODER: &str = "exec.validexitcode";
    if gateway.supports(NEW_ENCODER) { source } else { source.in_field_order() }
}

async fn read(
    gateway: &Gateway,
    folder: &State,
    path: &str,
    max_bytes: usize,
) -> Result<Vec<u8>, BuildError> {
    let read = async { gateway.read_file(&gateway.solve(folder).await?, path, max_bytes + 1).await };
    let data = read.await.map_err(|error| error.context(&format!("cannot read {path}")))?;
    if data.len() > max_bytes {
        return Err(BuildError::new(format!("{path} is larger than the limit of {max_bytes} bytes")));
    }
    Ok(data)
}

fn sibling(path: &str, name: &str) -> String {
    Path::new(path).with_file_name(name).to_string_lossy().into_owned()
}
