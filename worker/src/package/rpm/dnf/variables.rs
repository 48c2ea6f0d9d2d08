//! dnf's variables, in the syntax of its newest releases.

use std::collections::BTreeMap;

use serde::Serialize;

/// As dnf's own limit.
const MAX_NESTING: usize = 32;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// `releasever` also sets its two parts.
    pub fn set(&mut self, name: &str, value: &str) {
        if name == "releasever" {
            let (major, minor) = value.split_once('.').unwrap_or((value, ""));
            self.set("releasever_major", major);
            self.set("releasever_minor", minor);
        }
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// Fills in `$NAME`, `${NAME}`, `${NAME:-DEFAULT}` and `${NAME:+ALTERNATIVE}`. All else stays as it
    /// is written, an unknown variable included.
    pub fn expand(&self, text: &str) -> String {
        self.expand_at(text, 0)
    }

    fn expand_at(&self, mut text: &str, depth: usize) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            let (before, found) = match before.strip_suffix('\\') {
                Some(before_escape) => (before_escape, None),
                None => (before, self.expression(after, depth)),
            };
            let (value, rest) = found.unwrap_or_else(|| ("$".to_owned(), after));
            expanded.extend([before, &value]);
            text = rest;
        }
        expanded + text
    }

    /// The value of what follows a `$`, and the text after it.
    fn expression<'a>(&self, text: &'a str, depth: usize) -> Option<(String, &'a str)> {
        let Some(braced) = text.strip_prefix('{') else {
            let (name, rest) = split_name(text);
            return Some((self.0.get(name)?.clone(), rest));
        };
        let (inside, rest) = split_at_closing_brace(braced).filter(|_| depth < MAX_NESTING)?;
        let (name, modifier) = split_name(inside);
        if modifier.is_empty() {
            return Some((self.0.get(name)?.clone(), rest));
        }
        let value = self.0.get(name).filter(|value| !value.is_empty());
        let value = match (modifier.split_at_checked(2)?, value) {
            ((":-", _), Some(value)) => value.clone(),
            ((":-", word), None) | ((":+", word), Some(_)) => self.expand_at(word, depth + 1),
            ((":+", _), None) => String::new(),
            _ => return None,
        };
        Some((value, rest))
    }
}

/// The name of the first variable that is left in an expanded text.
pub fn first_unknown(text: &str) -> Option<&str> {
    let (_, after) = text.split_once('$')?;
    Some(split_name(after.trim_start_matches('{')).0).filter(|name| !name.is_empty())
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut open = 0;
    for (at, brace) in text.match_indices(['{', '}']) {
        match brace {
            "{" => open += 1,
            _ if open > 0 => open -= 1,
            _ => return Some((&text[..at], &text[at + 1..])),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(pairs: &[(&str, &str)]) -> Variables {
        let mut variables = Variables::default();
        pairs.iter().for_each(|(name, value)| variables.set(name, value));
        variables
    }

    #[test]
    fn the_distros_own_addresses_come_out_right() {
        let epel = "repo=epel${releasever_minor:+-z}-$releasever KEY-EPEL-$releasever_major";
        let rocky = "repo=BaseOS-$releasever$rltype";
        let oracle = "https://yum$ociregion.$ocidomain/";
        for (variables, text, expanded) in [
            (&[("releasever", "10")][..], epel, "repo=epel-10 KEY-EPEL-10"),
            (&[("releasever", "10.1")], epel, "repo=epel-z-10.1 KEY-EPEL-10"),
            (&[("releasever", "10"), ("releasever_minor", "1")], epel, "repo=epel-z-10 KEY-EPEL-10"),
            (&[("releasever", "9"), ("rltype", "")], rocky, "repo=BaseOS-9"),
            (&[("ociregion", ""), ("ocidomain", "oracle.com")], oracle, "https://yum.oracle.com/"),
            (&[("stream", "9-stream")], "centos-baseos-$stream&arch", "centos-baseos-9-stream&arch"),
        ] {
            assert_eq!(with(variables).expand(text), expanded);
        }
    }

    #[test]
    fn defaults_nest_and_what_is_not_known_stays() {
        let variables = with(&[("a", "$b"), ("b", "2"), ("empty", "")]);
        assert_eq!(variables.expand("${a} ${a:-x} ${empty:-x} ${no:-${b:+<$b>}}${no:+x}"), "$b $b x <2>");
        assert_eq!(variables.expand(r"\$b a\b"), r"$b a\b");
        for odd in ["$bb", "${no}", "${b", "${b:?x}", "${b:é}", "$", "p$2"] {
            assert_eq!(variables.expand(odd), odd);
        }
        assert_eq!(first_unknown("https://a/${region}/b"), Some("region"));
        let deep = "${no:-".repeat(1000) + &"}".repeat(1000);
        assert!(variables.expand(&deep).starts_with("${no:-"));
    }
}
