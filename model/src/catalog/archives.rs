//! Distros whose repositories have closed.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Where a distro's packages went when its repositories closed. In new text, `{altarch/}` is that
/// folder on all platforms but amd64, and `{section}` is `centos` there and `altarch` elsewhere.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DistroArchive {
    pub id: String,
    pub versions: Vec<String>,
    /// Patterns for the files in which to `replace`, or to make `moves`.
    pub files: Vec<String>,
    /// If given, the files have `[sections]`, and `replace` changes those with one of these lines.
    #[serde(default)]
    pub stock_sections: Vec<String>,
    #[serde(default)]
    pub replace: Vec<(String, String)>,
    /// For apt's sources. The first that fits an entry applies.
    #[serde(default)]
    pub moves: Vec<SuiteMove>,
    /// A regular expression for the whole of `ADDRESS SUITE`, where the `Release` file has an end date.
    pub expired: Option<String>,
    #[serde(default)]
    pub add: BTreeMap<String, String>,
}

/// Where some suites of an apt archive went. Addresses have neither a scheme nor a final slash.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteMove {
    /// A regular expression for the whole address.
    pub from: String,
    /// A regular expression for the suite's whole name.
    pub suites: String,
    /// Not given for suites that nobody kept.
    pub to: Option<String>,
}
