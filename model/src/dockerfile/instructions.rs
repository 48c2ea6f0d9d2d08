//! From a Dockerfile's lines to its instructions: directives, comments, continuations and heredocs.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter::Zip;
use std::ops::RangeFrom;
use std::str::Lines;

use strum::{EnumString, VariantNames};

use super::words;
use crate::diagnostic::Diagnostic;
use crate::limits::at_most;
use crate::request_error::suggestion;

/// With its continuations, but without its heredocs.
const MAX_INSTRUCTION_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(ascii_case_insensitive, serialize_all = "UPPERCASE")]
pub enum Keyword {
    Add,
    Arg,
    Cmd,
    Copy,
    Entrypoint,
    Env,
    Expose,
    From,
    Healthcheck,
    Label,
    Maintainer,
    Onbuild,
    Run,
    Shell,
    Stopsignal,
    User,
    Volume,
    Workdir,
}

pub struct Instruction {
    pub keyword: Keyword,
    /// It came after `ONBUILD`.
    pub is_deferred: bool,
    /// Unquoted, and without their dashes.
    flags: Vec<String>,
    pub arguments: String,
    pub line: u32,
}

impl Instruction {
    /// The value of each `--name=VALUE`.
    pub fn flag(&self, name: &str) -> impl Iterator<Item = &str> {
        self.flags.iter().filter_map(move |flag| flag.strip_prefix(name)?.strip_prefix('='))
    }
}

/// The key and value of a line such as `# syntax=gpufile`.
pub fn directive(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.trim_start().strip_prefix('#')?.split_once('=')?;
    Some((key.trim().to_lowercase(), value.trim())).filter(|(_, value)| !value.is_empty())
}

/// One of Docker's own directives. They end at the first line that is anything else.
pub fn docker_directive<'a>(text: &'a str, wanted: &str) -> Option<(&'a str, u32)> {
    let known = |(key, _): &(String, _)| ["syntax", "escape", "check"].contains(&key.as_str());
    let mut directives = text.lines().map_while(|line| directive(line).filter(known)).zip(1..);
    directives.find(|((key, _), _)| key == wanted).map(|((_, value), line)| (value, line))
}

pub fn escape_character(text: &str) -> Result<char, Diagnostic> {
    match docker_directive(text, "escape") {
        None | Some(("\\", _)) => Ok('\\'),
        Some(("`", _)) => Ok('`'),
        Some((_, line)) => Err(Diagnostic::new(line, "the escape character is a backslash or a backtick")),
    }
}

pub fn read(text: &str, escape: char) -> impl Iterator<Item = Result<Instruction, Diagnostic>> {
    let mut reader = Reader { lines: text.lines().zip(1..), escape, last_places: OnceCell::new() };
    std::iter::from_fn(move || {
        let (text, line) = reader.joined_line()?;
        Some(reader.instruction(&text, line).map_err(|message| Diagnostic::new(line, message)))
    })
}

pub fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

struct Reader<'a> {
    lines: Zip<Lines<'a>, RangeFrom<u32>>,
    escape: char,
    /// The number of the last line with each text, so that no search for a heredoc's end is in vain.
    last_places: OnceCell<HashMap<&'a str, u32>>,
}

impl Reader<'_> {
    fn joined_line(&mut self) -> Option<(String, u32)> {
        let (mut joined, mut start) = (String::new(), None);
        for (line, number) in self.lines.by_ref().filter(|(line, _)| !is_blank_or_comment(line)) {
            start.get_or_insert(number);
            let line = line.trim_end_matches('\r');
            let continued = line.trim_end_matches([' ', '\t']).strip_suffix(self.escape);
            let continued = continued.filter(|before| !before.ends_with(self.escape));
            joined.push_str(continued.unwrap_or(line));
            if continued.is_none() {
                break;
            }
        }
        Some((joined, start?))
    }

    fn instruction(&mut self, text: &str, line: u32) -> Result<Instruction, String> {
        at_most(MAX_INSTRUCTION_BYTES, text.len(), "bytes in one instruction")?;
        let (mut keyword, mut rest) = split_keyword(text)?;
        let is_deferred = keyword == Keyword::Onbuild;
        if is_deferred {
            (keyword, rest) = split_keyword(rest)?;
        }
        let mut flags = Vec::new();
        while let Some(flagged) = rest.trim_start().strip_prefix("--") {
            if flagged.starts_with(char::is_whitespace) {
                rest = flagged;
                break;
            }
            let flag;
            (flag, rest) = words::first(flagged, self.escape);
            flags.push(words::unquote(flag, self.escape));
        }
        if matches!(keyword, Keyword::Add | Keyword::Copy | Keyword::Run) {
            self.skip_heredocs(rest)?;
        }
        Ok(Instruction { keyword, is_deferred, flags, arguments: rest.to_owned(), line })
    }

    /// Heredocs follow the shell's quoting, whatever the file's escape character.
    fn skip_heredocs(&mut self, arguments: &str) -> Result<(), String> {
        let mut words = words::split(arguments, '\\').peekable();
        while let Some(word) = words.next() {
            let Some(opener) = word.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("<<")
            else {
                continue;
            };
            let is_spaced = opener.is_empty();
            let (name, indentation) = match opener.strip_prefix('-') {
                Some(name) => (name, ['\t'].as_slice()),
                None if is_spaced => (words.peek().copied().unwrap_or_default(), [].as_slice()),
                None => (opener, [].as_slice()),
            };
            if name.is_empty() || name.contains('<') {
                continue;
            }
            let name = words::unquote(name, '\\');
            // Only newer frontends take `<< WORD` for a heredoc. To older ones, `$((1 << 4))` is a sum.
            if is_spaced && !self.is_ahead(&name) {
                continue;
            }
            if !self
                .lines
                .any(|(line, _)| line.trim_end_matches('\r').trim_start_matches(indentation) == name)
            {
                return Err(format!("this heredoc has no closing line `{name}`"));
            }
        }
        Ok(())
    }

    fn is_ahead(&self, text: &str) -> bool {
        let places =
            || self.lines.clone().map(|(line, number)| (line.trim_end_matches('\r'), number)).collect();
        let last = self.last_places.get_or_init(places).get(text);
        last.zip(self.lines.clone().next()).is_some_and(|(&last, (_, next))| last >= next)
    }
}

fn split_keyword(text: &str) -> Result<(Keyword, &str), String> {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let hint = || suggestion(word, Keyword::VARIANTS.iter().copied());
    Ok((word.parse().map_err(|_| format!("unknown instruction `{word}`; {}", hint()))?, rest))
}
