//! From a Dockerfile's lines to its instructions: directives, comments, continuations and heredocs.

use std::iter::Zip;
use std::ops::RangeFrom;
use std::str::Lines;

use strum::{EnumString, VariantNames};

use super::words;
use crate::problem::suggestion;
use crate::recipe::Mistake;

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

pub fn escape_character(text: &str) -> Result<char, Mistake> {
    match docker_directive(text, "escape") {
        None | Some(("\\", _)) => Ok('\\'),
        Some(("`", _)) => Ok('`'),
        Some((_, line)) => Err(Mistake::new(line, "the escape character is a backslash or a backtick")),
    }
}

pub fn read(text: &str, escape: char) -> impl Iterator<Item = Result<Instruction, Mistake>> {
    let mut reader = Reader { lines: text.lines().zip(1..), escape };
    std::iter::from_fn(move || {
        let (text, line) = reader.joined_line()?;
        Some(reader.instruction(&text, line).map_err(|message| Mistake::new(line, message)))
    })
}

pub fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

struct Reader<'a> {
    lines: Zip<Lines<'a>, RangeFrom<u32>>,
    escape: char,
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
            let (name, mut after) = (words::unquote(name, '\\'), self.lines.clone());
            let is_closed =
                after.any(|(line, _)| line.trim_end_matches('\r').trim_start_matches(indentation) == name);
            // Only newer frontends take `<< WORD` for a heredoc. To older ones, `$((1 << 4))` is a sum.
            if is_spaced && !is_closed {
                continue;
            }
            self.lines = after;
            if !is_closed {
                return Err(format!("this heredoc has no closing line `{name}`"));
            }
        }
        Ok(())
    }
}

fn split_keyword(text: &str) -> Result<(Keyword, &str), String> {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let hint = || suggestion(word, Keyword::VARIANTS.iter().copied());
    Ok((word.parse().map_err(|_| format!("unknown instruction `{word}`; {}", hint()))?, rest))
}
