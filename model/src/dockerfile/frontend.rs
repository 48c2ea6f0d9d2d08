//! Which Dockerfile frontend a file asks for.

use super::decode;
use super::instructions::{directive, docker_directive, is_blank_or_comment};
use super::kind::Kind;

const DIRECTIVE: &str = "gpufile-dockerfile";

/// The image after `# gpufile-dockerfile=` or, unless that is gpufile, after `# syntax=`. None means
/// the daemon's own. `own_image` is the name that this frontend was started by.
pub fn chosen_frontend(data: &[u8], own_image: &str) -> Option<String> {
    let text = decode(data);
    let mut header = text.lines().take_while(|line| is_blank_or_comment(line)).filter_map(directive);
    let ours = header.find(|(key, _)| key == DIRECTIVE).map(|(_, image)| image);
    let chosen = ours.or_else(|| syntax(&text))?;
    (!is_gpufile(chosen, own_image)).then(|| chosen.to_owned())
}

/// The image after `# syntax=`, if that is gpufile.
pub fn gpufile_syntax(data: &[u8], kind: Kind) -> Option<String> {
    syntax(&decode(data)).filter(|image| kind == Kind::Recipe || is_gpufile(image, "")).map(Into::into)
}

fn syntax(text: &str) -> Option<&str> {
    let after_shebang = text.strip_prefix("#!").and_then(|rest| rest.split_once('\n'));
    docker_directive(after_shebang.map_or(text, |(_, rest)| rest), "syntax").map(|(image, _)| image)
}

/// A file that says `# syntax=gpufile` is often built with a copy of gpufile from some registry.
fn is_gpufile(syntax: &str, own_image: &str) -> bool {
    let image = syntax.split(' ').next().unwrap_or_default();
    image == own_image
        || image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()) == Some("gpufile")
}
