//! Which Dockerfile frontend a file asks for.

use super::decode;
use super::instructions::{directive, docker_directive, is_blank_or_comment};

const DIRECTIVE: &str = "gpufile-dockerfile";

/// The image after `# gpufile-dockerfile=` or, unless that is gpufile, after `# syntax=`. None means
/// the daemon's own. `own_image` is the name that this frontend was started by.
pub fn chosen_frontend(data: &[u8], own_image: &str) -> Option<String> {
    let text = decode(data);
    let mut header = text.lines().take_while(|line| is_blank_or_comment(line)).filter_map(directive);
    let ours = header.find(|(key, _)| key == DIRECTIVE).map(|(_, image)| image);
    let after_shebang = text.strip_prefix("#!").and_then(|rest| rest.split_once('\n'));
    let syntax = || docker_directive(after_shebang.map_or(&text, |(_, rest)| rest), "syntax");
    let chosen = ours.or_else(|| syntax().map(|(image, _)| image))?;
    (!is_gpufile(chosen, own_image)).then(|| chosen.to_owned())
}

/// A file that says `# syntax=gpufile` is often built with a copy of gpufile from some registry.
fn is_gpufile(syntax: &str, own_image: &str) -> bool {
    let image = syntax.split(' ').next().unwrap_or_default();
    image == own_image
        || image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()) == Some("gpufile")
}
