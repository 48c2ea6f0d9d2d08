//! As much of a Dockerfile as tells which images it needs. The Dockerfile frontend does the rest.

mod expand;
mod frontend;
mod images;
mod instructions;
mod kind;
mod recipes;
#[cfg(test)]
mod tests;
mod words;

pub use self::frontend::{chosen_frontend, gpufile_syntax};
pub use self::images::{Invocation, Reach, Reference};
use self::instructions::{Instruction, Keyword};
pub use self::kind::Kind;
pub use self::recipes::{RECIPE_FILE, RecipeUse};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS};
use crate::limits::{TooMany, at_most};

/// The most that any daemon passes to its own Dockerfile frontend.
pub const MAX_BYTES: usize = 16 << 20;
const MAX_LINES: usize = 100_000;
const MAX_STAGES: usize = 1000;
/// Arguments before the first `FROM`, and uses of `--from` and `from=`.
const MAX_NAMES: usize = 10_000;

#[derive(Debug)]
pub struct Dockerfile {
    escape: char,
    /// Those before the first `FROM`, which alone can reach one.
    args: Vec<Arg>,
    stages: Vec<Stage>,
    /// Towards [`MAX_NAMES`].
    names: usize,
}

#[derive(Debug)]
struct Arg {
    name: String,
    default: Option<String>,
    line: u32,
}

#[derive(Debug)]
struct Stage {
    /// In lower case.
    name: Option<String>,
    base: String,
    platform: Option<String>,
    line: u32,
    sources: Vec<Source>,
    /// From `ONBUILD`: they count for the stages that start from this one.
    sources_of_children: Vec<Source>,
}

/// The stage or image of a `COPY --from` or `RUN --mount=from`.
#[derive(Debug)]
struct Source {
    name: String,
    /// Only `COPY` takes a stage's number.
    index: Option<usize>,
    line: u32,
}

impl Dockerfile {
    pub fn parse(data: &[u8]) -> Result<Self, Vec<Diagnostic>> {
        let text = decode(data);
        Self::read(&text)
            .map_err(|diagnostics| cause_in_saving(&text).map_or(diagnostics, |cause| vec![cause]))
    }

    fn read(text: &str) -> Result<Self, Vec<Diagnostic>> {
        at_most(MAX_LINES, text.lines().count(), "lines")
            .map_err(|excess| vec![Diagnostic::new(1, excess)])?;
        let escape = instructions::escape_character(text).map_err(|diagnostic| vec![diagnostic])?;
        let mut dockerfile = Self { escape, args: Vec::new(), stages: Vec::new(), names: 0 };
        let mut diagnostics = Vec::new();
        for instruction in instructions::read(text, escape) {
            let added = instruction.and_then(|instruction| {
                dockerfile.add(&instruction)?;
                Ok(instruction.line)
            });
            match added {
                Ok(line) => {
                    dockerfile.check_limits().map_err(|excess| vec![Diagnostic::new(line, excess)])?
                }
                Err(diagnostic) => diagnostics.push(diagnostic),
            }
            if diagnostics.len() == MAX_DIAGNOSTICS {
                break;
            }
        }
        if diagnostics.is_empty() && dockerfile.stages.is_empty() {
            diagnostics.push(Diagnostic::new(1, "a Dockerfile needs a `FROM` line"));
        }
        if diagnostics.is_empty() { Ok(dockerfile) } else { Err(diagnostics) }
    }

    fn check_limits(&self) -> Result<(), TooMany> {
        at_most(MAX_STAGES, self.stages.len(), "stages")?;
        at_most(MAX_NAMES, self.names, "global arguments and uses of `from`")
    }

    pub fn has_stage(&self, name: &str) -> bool {
        self.stage_named(name).is_some()
    }

    /// The last one of that name.
    fn stage_named(&self, name: &str) -> Option<usize> {
        self.stages
            .iter()
            .rposition(|stage| stage.name.as_ref().is_some_and(|n| n.eq_ignore_ascii_case(name)))
    }

    fn add(&mut self, instruction: &Instruction) -> Result<(), Diagnostic> {
        let line = instruction.line;
        match (instruction.keyword, self.stages.last_mut()) {
            (Keyword::From, _) => return self.start_stage(instruction),
            (Keyword::Arg, None) => {
                self.args.extend(words::split(&instruction.arguments, self.escape).map(|word| {
                    let (name, default) = word.split_once('=').unzip();
                    Arg { name: name.unwrap_or(word).to_owned(), default: default.map(str::to_owned), line }
                }));
                self.names = self.args.len();
            }
            (_, None) => return Err(Diagnostic::new(line, "only `ARG` can come before the first `FROM`")),
            (_, Some(stage)) => {
                let sources = sources(instruction)?;
                self.names += sources.len();
                match instruction.is_deferred {
                    true => stage.sources_of_children.extend(sources),
                    false => stage.sources.extend(sources),
                }
            }
        }
        Ok(())
    }

    /// Even a mistaken `FROM` starts a stage, so that the lines after it are not blamed too.
    fn start_stage(&mut self, from: &Instruction) -> Result<(), Diagnostic> {
        let words: Vec<_> = from.arguments.split_whitespace().collect();
        self.stages.push(Stage {
            name: words.get(2).map(|name| name.to_lowercase()),
            base: words.first().copied().unwrap_or_default().to_owned(),
            platform: from.flag("platform").next().filter(|value| !value.is_empty()).map(str::to_owned),
            line: from.line,
            sources: Vec::new(),
            sources_of_children: Vec::new(),
        });
        match words.as_slice() {
            [_] => Ok(()),
            [_, word, _] if word.eq_ignore_ascii_case("as") => Ok(()),
            _ => Err(Diagnostic::new(from.line, "write `FROM IMAGE` or `FROM IMAGE AS NAME`")),
        }
    }
}

/// What would explain all the mistakes of a file at once.
fn cause_in_saving(text: &str) -> Option<Diagnostic> {
    if text.contains('\0') {
        return Some(Diagnostic::of_encoding(1));
    }
    let has_bare_return = |line: &str| line.trim_end().contains('\r');
    Diagnostic::of_merge(text).or_else(|| {
        Diagnostic::first_in(
            text,
            has_bare_return,
            "a line ends in a carriage return alone; save it with LF or CRLF",
        )
    })
}

fn sources(instruction: &Instruction) -> Result<Vec<Source>, Diagnostic> {
    let is_copy = instruction.keyword == Keyword::Copy;
    let names: Vec<_> = match instruction.keyword {
        Keyword::Copy => instruction.flag("from").collect(),
        Keyword::Run => instruction.flag("mount").filter_map(mount_source).collect(),
        _ => Vec::new(),
    };
    let source = |name: &str| match name.contains('$') {
        true => Err(Diagnostic::new(
            instruction.line,
            format!("`from` does not expand `{name}`; add a stage `FROM {name} AS NAME` and use its name"),
        )),
        false => {
            let index = name.parse().ok().filter(|_| is_copy);
            Ok(Source { name: name.to_owned(), index, line: instruction.line })
        }
    };
    names.into_iter().filter(|name| !name.is_empty()).map(source).collect()
}

fn mount_source(mount: &str) -> Option<&str> {
    let mut fields = mount.rsplit(',').filter_map(|field| field.trim_matches('"').split_once('='));
    fields.find(|(key, _)| key.eq_ignore_ascii_case("from")).map(|(_, name)| name)
}

/// The daemon takes any bytes, such as Latin-1 in a comment.
fn decode(data: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data))
}
