//! Rules that send the requests for one address prefix to another.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use itertools::Itertools;

use super::credentials;
use super::dot_segments::resolved;
use crate::secret::NETRC;

const ARGUMENT: &str = "GPUFILE_MIRROR";
/// Starts the rules in a step's `ftp_proxy`.
const MARK: &str = "gpufile-mirrors:";

/// The first rule that matches counts.
#[derive(Debug, Default)]
pub struct Mirrors(Vec<Rule>);

/// Neither ends in a slash.
#[derive(Debug)]
struct Rule {
    from: String,
    to: String,
}

impl Mirrors {
    pub fn from_build_args(build_args: &BTreeMap<String, String>) -> Result<Self> {
        let rules = build_args.get(ARGUMENT).map_or("", String::as_str);
        let mirrors = rules.parse().and_then(Self::fit_to_record);
        mirrors.with_context(|| format!("cannot use {ARGUMENT}"))
    }

    fn fit_to_record(self) -> Result<Self> {
        for address in self.0.iter().flat_map(|rule| [&rule.from, &rule.to]) {
            if let Some(refusal) = credentials::refusal(address) {
                bail!("a mirror's address {refusal}");
            }
        }
        Ok(self)
    }

    /// Proxy variables are a step's only input that is neither a secret nor part of its cache key.
    /// Nothing here speaks FTP, so that one carries the rules, and a mirror costs no cached layer.
    pub fn as_ftp_proxy(&self) -> String {
        if self.is_empty() { String::new() } else { format!("{MARK}{self}") }
    }

    /// The rules that [`Mirrors::as_ftp_proxy`] wrote, if any.
    pub fn from_ftp_proxy(variable: &str) -> Result<Self> {
        variable.strip_prefix(MARK).unwrap_or_default().parse()
    }

    /// These rules, and then the others.
    pub fn before(mut self, others: Self) -> Self {
        self.0.extend(others.0);
        self
    }

    /// Errors give a rule's number and not its text, which may have a password.
    pub fn new<'a>(pairs: impl Iterator<Item = Option<(&'a str, &'a str)>>) -> Result<Self> {
        let rule = |(pair, number): (Option<(&str, &str)>, usize)| {
            let parse = || {
                let (from, to) = pair.context("it is not FROM=TO")?;
                anyhow::Ok(Rule { from: prefix(from)?, to: prefix(to)? })
            };
            parse().with_context(|| format!("mirror {number}"))
        };
        let mut rules: Vec<Rule> = pairs.zip(1..).map(rule).try_collect()?;
        rules.sort_by_key(|rule| Reverse(rule.from.len()));
        Ok(Self(rules))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rewrite(&self, url: &str) -> Option<String> {
        let url = resolved(url);
        self.0.iter().find_map(|Rule { from, to }| {
            let rest =
                url.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']))?;
            Some(format!("{to}{rest}"))
        })
    }
}

fn prefix(address: &str) -> Result<String> {
    let address = address.trim().trim_end_matches('/');
    ensure!(
        !address.contains('@'),
        "its address cannot hold a user or password, which would be recorded with the build; \
         give them as `--secret id={},src=FILE`",
        NETRC.id
    );
    let is_url = address.parse::<http::Uri>().is_ok_and(|uri| uri.host().is_some_and(|h| !h.is_empty()));
    ensure!(
        is_url && (address.starts_with("https://") || address.starts_with("http://")),
        "both FROM and TO must be addresses that start with `https://` or `http://`"
    );
    Ok(resolved(address).trim_end_matches('/').to_owned())
}

impl FromStr for Mirrors {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text.split(',').filter(|rule| !rule.trim().is_empty()).map(|rule| rule.split_once('=')))
    }
}

impl fmt::Display for Mirrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|Rule { from, to }| format!("{from}={to}")).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_whole_prefix_counts() {
        let mirrors: Mirrors = "https://a/=http://m/all, https://a/b=https://m/b/,".parse().unwrap();
        assert_eq!(mirrors.rewrite("https://a/b/c").unwrap(), "https://m/b/c");
        assert_eq!(mirrors.rewrite("https://a/bc").unwrap(), "http://m/all/bc");
        assert_eq!([mirrors.rewrite("https://a.test/b"), mirrors.rewrite("http://a/b")], [None, None]);
    }

    #[test]
    fn dots_lead_neither_past_a_rule_nor_out_of_its_mirror() {
        let mirrors: Mirrors = "https://a/./b/.=https://m/b".parse().unwrap();
        assert_eq!(mirrors.rewrite("https://a/c/../b/d").unwrap(), "https://m/b/d");
        assert_eq!(mirrors.rewrite("https://a/b/../c"), None);
    }

    #[test]
    fn a_build_argument_has_only_the_place_of_a_token() {
        let read = |to: &str| {
            let argument = (ARGUMENT.to_owned(), format!("https://a={to}"));
            Mirrors::from_build_args(&[argument].into())
        };
        let error = format!("{:#}", read("https://m/hunter2Kq7LmZ9pWb/a").unwrap_err());
        assert!(
            error.contains("write `{token}` in place of part 1") && !error.contains("hunter2"),
            "{error}"
        );
        assert_eq!(read("https://m/{token}").unwrap().rewrite("https://a/b").unwrap(), "https://m/{token}/b");
    }

    #[test]
    fn a_refusal_never_repeats_the_rule() {
        for (rules, reason) in [
            ("https://a=https://me:hunter2@m", "mirror 1: its address cannot hold a user or password"),
            ("https://a=https://m,https://b=https://hunter2@m", "mirror 2: its address cannot hold"),
            ("https://a=https://me:hunter2/x@m", "mirror 1: its address cannot hold"),
            ("https://a=https://me:x,hunter2@m", "mirror "),
            ("https://me:hunter2@m", "mirror 1: it is not FROM=TO"),
            ("a.test=hunter2.test", "mirror 1: both FROM and TO must be addresses"),
        ] {
            let error = format!("{:#}", rules.parse::<Mirrors>().unwrap_err());
            assert!(error.starts_with(reason) && !error.contains("hunter2"), "{error}");
        }
    }
}
