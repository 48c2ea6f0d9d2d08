//! Variables in `ARG` and `FROM`, with the quoting and every modifier that the Dockerfile frontend has.

use std::collections::HashMap;

use regex::{NoExpand, Regex};

use crate::limits::{ExpansionBudget, at_most, fits_in_a_value};

const MAX_DEPTH: usize = 64;
const MAX_PATTERN_BYTES: usize = 256;

/// The arguments that are set so far.
pub struct Scope<'a> {
    pub variables: HashMap<&'a str, String>,
    escape: char,
    allowance: ExpansionBudget,
}

impl Scope<'_> {
    pub fn new(escape: char) -> Self {
        Self { variables: HashMap::new(), escape, allowance: ExpansionBudget::default() }
    }

    pub fn expand(&mut self, text: &str) -> Result<String, String> {
        let Self { variables, escape, allowance } = self;
        let mut expander = Expander { rest: text, variables, escape: *escape, allowance, depth: 0 };
        let expanded = expander.spend(text.len()).and_then(|()| expander.until(None, Escapes::Applied));
        expanded.map_err(|reason| format!("cannot expand `{text}`: {reason}"))
    }
}

/// A pattern keeps its escapes, to tell `\*` from `*`.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Applied,
    Kept,
}

struct Expander<'a> {
    rest: &'a str,
    variables: &'a HashMap<&'a str, String>,
    escape: char,
    allowance: &'a mut ExpansionBudget,
    depth: usize,
}

impl<'a> Expander<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).inspect(|rest| self.rest = rest).is_some()
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.allowance.spend(bytes).map_err(|excess| format!("it {excess}"))
    }

    fn until(&mut self, end: Option<char>, escapes: Escapes) -> Result<String, String> {
        let (mut text, mut quote) = (String::new(), None);
        while let Some(c) = self.next() {
            match (quote, c) {
                (None, _) if Some(c) == end => return Ok(text),
                (None, '"' | '\'') => quote = Some(c),
                (Some(open), _) if c == open => quote = None,
                (None | Some('"'), '$') => {
                    let value = self.variable()?;
                    self.spend(value.len())?;
                    text.push_str(&value);
                }
                (None | Some('"'), _) if c == self.escape => {
                    let is_escape = quote.is_none() || self.rest.starts_with(['"', '$', c]);
                    text.extend((!is_escape || escapes == Escapes::Kept).then_some(c));
                    if is_escape {
                        text.extend(self.next());
                    }
                }
                _ => text.push(c),
            }
            fits_in_a_value(text.len()).map_err(|excess| format!("it {excess}"))?;
        }
        quote.or(end).map_or(Ok(text), |missing| Err(format!("a closing `{missing}` is missing")))
    }

    /// After a dollar sign.
    fn variable(&mut self) -> Result<String, String> {
        let is_braced = self.skip('{');
        let name = self.name();
        let value = self.variables.get(name).map(String::as_str);
        match (is_braced, name) {
            (false, "") => return Ok("$".to_owned()),
            (true, "") => return Err("`${` needs a name after it".to_owned()),
            _ if !is_braced || self.skip('}') => return Ok(value.unwrap_or_default().to_owned()),
            _ if self.depth == MAX_DEPTH => {
                return Err(format!("it nests more than {MAX_DEPTH} levels deep"));
            }
            _ => {}
        }
        self.depth += 1;
        let modified = self.modified(name, value);
        self.depth -= 1;
        modified
    }

    /// As in the shell, `$1x` and `$$` are the variables `1` and `$`.
    fn name(&mut self) -> &'a str {
        let run_of = |belongs: fn(char) -> bool| self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
        let length = match self.rest.chars().next() {
            Some('0'..='9') => run_of(|c| c.is_ascii_digit()),
            Some('@' | '*' | '#' | '?' | '-' | '$' | '!') => 1,
            _ => run_of(|c| c.is_alphanumeric() || c == '_'),
        };
        let name;
        (name, self.rest) = self.rest.split_at(length);
        name
    }

    fn modified(&mut self, name: &str, value: Option<&str>) -> Result<String, String> {
        let empty_is_unset = self.skip(':');
        let value = value.filter(|value| !(empty_is_unset && value.is_empty()));
        let text = value.unwrap_or_default();
        match (self.next(), empty_is_unset) {
            (Some(modifier @ ('-' | '+' | '?')), _) => {
                let word = self.until(Some('}'), Escapes::Applied)?;
                match (modifier, value) {
                    ('-', None) | ('+', Some(_)) => Ok(word),
                    ('?', None) => Err(format!("{name} has no value; pass `--build-arg {name}=VALUE`")),
                    _ => Ok(text.to_owned()),
                }
            }
            (Some(side @ ('#' | '%')), false) => {
                let is_longest = self.skip(side);
                let (inside, outside) = if is_longest { (".*", ".*?") } else { (".*?", ".*") };
                let pattern = wildcards(&self.pattern('}', text)?, inside)?;
                let kept =
                    if side == '#' { format!("^{pattern}(.*)") } else { format!("^({outside}){pattern}$") };
                Ok(compile(&kept)?.replace(text, "$1").into_owned())
            }
            (Some('/'), false) => {
                let limit = if self.skip('/') { usize::MAX } else { 1 };
                let pattern = compile(&wildcards(&self.pattern('/', text)?, ".*")?)?;
                let replacement = self.until(Some('}'), Escapes::Kept)?;
                self.spend(pattern.find_iter(text).take(limit).count() * replacement.len())?;
                Ok(pattern.replacen(text, limit, NoExpand(&replacement)).into_owned())
            }
            (None, _) => Err("a closing `}` is missing".to_owned()),
            (Some(_), _) => Err(format!("after `${{{name}` come `}}`, `:-`, `:+`, `:?`, `#`, `%` or `/`")),
        }
    }

    /// Matching costs time even where little comes of it, so it is paid for in advance.
    fn pattern(&mut self, end: char, subject: &str) -> Result<String, String> {
        let pattern = self.until(Some(end), Escapes::Kept)?;
        at_most(MAX_PATTERN_BYTES, pattern.len(), "bytes in a pattern")?;
        self.spend(subject.len().max(MAX_PATTERN_BYTES))?;
        Ok(pattern)
    }
}

/// The regular expression for a pattern with `?` and `*`.
fn wildcards(pattern: &str, star: &str) -> Result<String, String> {
    let (mut expression, mut characters) = (String::new(), pattern.chars());
    while let Some(c) = characters.next() {
        match c {
            '*' => expression.push_str(star),
            '?' => expression.push('.'),
            '\\' => match characters.next() {
                Some(c @ ('*' | '?' | '\\' | '}' | '/')) => {
                    expression.push_str(&regex::escape(&c.to_string()))
                }
                _ => return Err(format!("the pattern `{pattern}` escapes an ordinary character")),
            },
            c => expression.push_str(&regex::escape(&c.to_string())),
        }
    }
    Ok(expression)
}

fn compile(expression: &str) -> Result<Regex, String> {
    Regex::new(expression).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Result<String, String> {
        let variables = [("V", "11.8.0"), ("EMPTY", ""), ("PATH_1", "a/*/$V")];
        let variables = variables.map(|(name, value)| (name, value.to_owned())).into();
        Scope { variables, ..Scope::new('\\') }.expand(text)
    }

    #[test]
    fn every_form_expands_as_the_daemon_does() {
        for (text, expected) in [
            ("$V-${V}x$Vx$PATH_1", "11.8.0-11.8.0xa/*/$V"),
            (r#"'$V' "$V's" \$V "\$V\n" $ $$V $1x"#, r"$V 11.8.0's $V $V\n $ V x"),
            ("${V:-a}|${EMPTY:-a}|${EMPTY-a}|${NONE-a}", "11.8.0|a||a"),
            ("${V:+a}|${EMPTY:+a}|${EMPTY+a}|${NONE+a}", "a||a|"),
            ("${V:?}${EMPTY?}", "11.8.0"),
            (r#"${NONE:-${EMPTY:-"}$V"}}"#, "}11.8.0"),
            ("${V#*.}|${V##*.}|${V%.*}|${V%%.*}|${V#?}|${V%x}", "8.0|0|11.8|11|1.8.0|11.8.0"),
            ("${V/./-}|${V//./}|${V/.*/x}|${NONE/a/b}", "11-8.0|1180|11x|"),
            (r"${PATH_1#a\/\*}|${PATH_1//\//_}", "/$V|a_*_$V"),
        ] {
            assert_eq!(expanded(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn what_cannot_be_expanded_says_why() {
        for (text, reason) in [
            ("${V", "closing `}`"),
            ("${V:-a", "closing `}`"),
            ("it's", "closing `'`"),
            ("${}", "needs a name"),
            ("${V:1:2}", "after `${V` come"),
            ("${EMPTY:?}", "`--build-arg EMPTY=VALUE`"),
            (&"${V:-".repeat(100), "levels deep"),
            (&"$V".repeat(20_000), "longer than 64 KiB"),
        ] {
            assert!(expanded(text).unwrap_err().contains(reason), "{reason}");
        }
    }
}
